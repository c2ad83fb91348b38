import pytest

from gpulife.analysis.sweeps.rulesets import RuleSet
from gpulife.errors import InputError
from gpulife.rules import parse_rule


def test_all_is_every_lifelike_rule_once():
    rules = RuleSet("all", None)
    assert len(rules) == len(set(rules.masks.tolist())) == 262_144
    assert rules[:2] + rules[-1:] == ["B/S", "B/S0", "B012345678/S012345678"]
    for index in range(0, len(rules), 9973):
        assert parse_rule(rules[index]) == rules.rule(index) == rules[index]


@pytest.mark.parametrize(
    ("given", "texts"),
    [
        ("B3/S23..B38/S238", ["B3/S23", "B3/S238", "B38/S23", "B38/S238"]),
        ("Life .. HighLife", ["B3/S23", "B36/S23"]),
        ("B2/S..B2/S0", ["B2/S", "B2/S0"]),
        ("B2/S3H..B2/S34H:P9,8", ["B2/S3H:P9,8", "B2/S34H:P9,8"]),
        (["23/3", parse_rule("B2/S")], ["B3/S23", "B2/S"]),
        ("R2,C0,M1,S5..9,B7..8,NM", [str(parse_rule("R2,C0,M1,S5..9,B7..8,NM"))]),
        ("3D5..7/6", [str(parse_rule("3D5..7/6"))]),
    ],
)
def test_ranges_and_rules_with_dots_of_their_own(given, texts):
    assert list(RuleSet(given, None)) == texts


def test_one_suffix_gives_every_rule_its_size():
    assert str(RuleSet(["B2/S", "B3/S23:T30,20"], None).topology) == ":T30,20"
    assert RuleSet("ALL:P9,9", None)[0] == "B/S:P9,9"


def test_a_rule_from_a_file_keeps_its_path(tmp_path, monkeypatch):
    (tmp_path / "Fade.rule").write_text(
        "@RULE Fade\n@TABLE\nn_states:3\nneighborhood:vonNeumann\nsymmetries:none\n1,0,0,0,0,2\n"
    )
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    assert list(RuleSet("../Fade.rule", None)) == ["../Fade.rule"]


@pytest.mark.parametrize(
    ("given", "size", "message"),
    [
        ([], None, "at least one rule"),
        ("B36/S23..B3/S23", None, "is empty"),
        ("B2/S..B2/SH", None, "different neighbourhoods"),
        ("B2a/S..B2/S", None, "must be Life-like"),
        (["B3/S23", "B3/S23:P64,64"], None, "share one grid"),
        ("B3/S23:T0,20", None, "bounded"),
        ("B3/S23:T20,20", "30x30", "conflicts"),
    ],
)
def test_bad_rules_are_named(given, size, message):
    with pytest.raises(InputError, match=message):
        RuleSet(given, size)
