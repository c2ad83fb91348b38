import numpy as np
import pytest
from PIL import Image

from gpulife.errors import RuleError
from gpulife.rules import Topology, mixed_rule, parse_rule, rule_from_function

MASK = np.array([[0, 0, 1, 1], [0, 2, 2, 1], [0, 2, 2, 0]], np.uint8)


def test_rectangles_in_text_and_in_python():
    rule = parse_rule("23/3; 35/3@2,0,9,2; Seeds @ 1,1,1,2@2,1,1,2 :T4,3")
    assert str(rule) == "B3/S23;B3/S35@2,0,9,2;B2/S@1,1,1,2@2,1,1,2:T4,3"
    assert rule.on(None) == mixed_rule(
        ["Life", "35/3", "/2"], {2: [(1, 1, 1, 2), (2, 1, 1, 2)], 1: (2, 0, 9, 2)}
    )
    assert np.array_equal(rule.regions(range(3), range(4)), MASK)
    assert np.array_equal(rule.regions(range(2, 3), range(2, 4)), MASK[2:, 2:])


def test_members_may_differ_in_states_and_reach():
    members = [parse_rule(text) for text in ("Life", "Star Wars", "R2,C0,S2,B3,N@891891")]
    random = np.random.default_rng(1)
    mask, cells = random.integers(0, 3, (20, 21)), random.integers(0, 4, (24, 25), np.uint8)
    live = (cells == 1).astype(np.uint8)
    seen = live[1:-1, 1:-1], cells[1:-1, 1:-1], live
    expected = np.choose(mask, [member.next_cells(view) for member, view in zip(members, seen, strict=True)])
    assert np.array_equal(mixed_rule(members, mask).next_cells(cells), expected)


def test_masks_from_arrays_and_pictures(tmp_path):
    np.save(tmp_path / "mask.npy", MASK.astype(float))
    shades = np.array([(0, 0, 0, 255), (255, 0, 0, 255), (0, 0, 0, 0)], np.uint8)
    Image.fromarray(shades[MASK]).save(tmp_path / "mask.png")
    for name in "mask.npy", "mask.png":
        rule = parse_rule(f"23/3;35/3;/2;mask={tmp_path / name}")
        assert rule == mixed_rule(["23/3", "35/3", "/2"], MASK)
        assert rule.topology == Topology("torus", 4, 3)
    with pytest.raises(RuleError, match="needs 2 shades"):
        parse_rule(f"23/3;35/3;mask={tmp_path / 'mask.png'}")
    with pytest.raises(RuleError, match="not in the pattern file"):
        parse_rule(f"23/3;35/3;/2;mask={tmp_path / 'mask.npy'}", trusted=False)


@pytest.mark.parametrize("regions", [MASK, {1: (0, 0, 2, 2), 2: (1, 1, 2, 2)}])
def test_the_text_and_the_rule_file_restore_a_world(regions):
    spread = rule_from_function(lambda cell, around: max(around), 3, "von_neumann")
    rule = mixed_rule(["WireWorld", "R2,C0,S2,B3,N@891891", spread], regions).on(Topology("plane", 4, 3))
    restored = parse_rule(str(rule), embedded=rule.rule_file, trusted=False)
    assert (restored, restored.colours) == (rule, rule.colours)
    assert np.array_equal(restored.regions(range(3), range(4)), rule.regions(range(3), range(4)))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: parse_rule("23/3;35/3"), "rectangle"),
        (lambda: parse_rule("23/3;35/3@1,2"), "'@1,2'"),
        (lambda: parse_rule("23/3;35/3@1,2,0,4"), "a rectangle is"),
        (lambda: parse_rule("23/3;35/3@9,0,1,1:T9,9"), "outside the 9x9 grid"),
        (lambda: parse_rule("23/3;3D5/6@0,0,1,1"), "does not support '3D5/6'"),
        (lambda: parse_rule("23/3;35/3;mask=missing.npy"), "cannot read the mask"),
        (lambda: parse_rule("23/3;35/3;mask=M", embedded="@RULE M\n@MASK\n2 2\nAAAA"), "damaged"),
        (lambda: mixed_rule(["23/3", "35/3"], MASK), "holds 2"),
        (lambda: mixed_rule(["23/3", "35/3"], MASK / 2), "whole numbers"),
        (lambda: mixed_rule(["23/3", "35/3:T4,3"], MASK > 0), "grid suffix"),
        (lambda: mixed_rule(["23/3"] * 17, MASK), "2 to 16"),
        (lambda: mixed_rule(["23/3"] * 3, MASK).on(Topology("torus", 3, 4)), "the mask is 4x3"),
    ],
)
def test_bad_worlds(make, cause):
    with pytest.raises(RuleError, match=cause):
        make()


def test_overlapping_rectangles_in_any_window():
    rule, expected = parse_rule("B3/S23;B36/S23@2,1,5,6@9,0,9,2;B2/S@4,3,9,99"), np.zeros((12, 20))
    expected[1:7, 2:7] = expected[:2, 9:18] = 1
    expected[3:, 4:13] = 2
    for top in range(12):
        for bottom in range(top, 13):
            assert np.array_equal(rule.regions(range(top, bottom), range(3, 20)), expected[top:bottom, 3:])
