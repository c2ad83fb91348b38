import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.strategies import integers, sampled_from
from PIL import Image, ImageOps

from gpulife.cli import execute
from gpulife.errors import FormatError, GpulifeError, GridTooLarge, InputError, RuleError
from gpulife.formats import Pattern
from gpulife.universe import load

GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
GLIDERS = {
    "rle": "#N Glider\n#C by Guy\nx = 3, y = 3, rule = B3/S23\nbo$2bo$\n3o!\n",
    "bare rle": "bo$2bo$3o",
    "wrong header": "x=100,y=1\nbob$bbo$ooo$! trailing 3o$ text",
    "old header": "X = 3, Y = 3, Rule = 23/3, h = 0, v = 0\nbo$2\nbo$\n#C between\n3o!",
    "stray letters": "x = 3, y = 3\nb\nx$2.A$yzo!",
    "one line": "x = 3, y = 3, rule = Life bo$2bo$3o!",
    "forum post": "Look at this!\nCode: Select all\n[code]x = 3, y = 3\nbo$2bo$3o![/code]",
    "plaintext": "!Name: Glider\n!\n.O\n..O\nOOO\n",
    "stars": ".*.\n..*\n***",
    "hash signs": ".#.\n..#\n###\n",
    "hash signs after comments": "!Name: Glider\n#C by Guy\n.#.\n..#\n###",
    "spaced hash signs": "- # -\n- - #\n# # #\n",
    "plan 9": ".x\n..x\nxxx\n",
    "b and o": "bo\nbbo\nooo\n",
    "state letters": ".A.\n..A\nAAA\n",
    "zeros for cells": ".0.\n..0\n000\n",
    "underscores": "_X_\n__X\nXXX\n",
    "spaced": ". O .\n. . O\nO O O\n",
    "bits": "010\n001\n111\n",
    "bits and commas": "0,1,0\n0,0,1\n1,1,1\n",
    "nested lists": "[[0, 1, 0],\n [0, 0, 1],\n [1, 1, 1]]\n",
    "printed floats": "[[0. 1. 0.]\n [0. 0. 1.]\n [1. 1. 1.]]\n",
    "dblife": '! "Glider"\n! by Guy\n.O\n2.O\n3O\n',
    "bare dblife": ".*\n2.*\n3*\n",
    "mcell": "#MCell 4.20\n#D Glider\n#L .A$..A\n#L $3A\n",
    "life 1.05": "#Life 1.05\n#D Glider\n#N\n#P 1 0\n*\n.*\n#P 0 2\n***\n",
    "life 1.06": "#Life 1.06\n2 1\n1 0\n0 2\n1 2\n2 2\n2 2\n",
    "macrocell": "[M2] (golly 3.3)\n#R B3/S23\n$$$$$$$.*$\n..*$***$\n4 0 1 0 2\n",
}


@pytest.mark.parametrize("name", GLIDERS)
@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").replace("Glider", "Gl\xe9iter").encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: ("\n \n    " + text.replace("\n", " \n    ")).encode(),
        lambda text: ("\xa0\xa0" + text.replace("\n", "\n\xa0\xa0")).encode(),
        lambda text: ("\x1b[1;32m" + text.replace("\n", "\x1b[0m\n")).encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_people_save_them(opened, name, save):
    universe = opened(save(GLIDERS[name]))
    assert (universe.to_numpy().tolist(), universe.origin) == (GLIDER, (0, 0))
    assert (str(universe.rule), universe.bounded) == ("B3/S23", False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no pattern"),
        ("#C nothing\n", "holds no pattern"),
        ("Dear reader,\n", "line 1: unexpected character 'e'"),
        ("x = 3, y = 3\r\nbo$\r\n2b?$3o!", r"line 3: unexpected character '\?'"),
        ("x = 3, y = 3\nbo$2bo$3", "line 2: .*cut short"),
        ("0o!", "line 1: .*starts with 0"),
        ("\n" + "9" * 30 + "o!", "line 2: a run is longer"),
        ("yP!", "'yP' is past the last state"),
        ("!Name\n.O\n!\n.O?", r"line 4: unexpected character '\?'"),
        ("#Life 1.05\n#P 1\n*", "line 2: #P takes two"),
        ("#Life 1.06\n1 2\n3\n", "line 3: expected two whole numbers"),
        ("[M2]\n*$\n4 1 2 0 0", "line 3: node 2 is used before"),
        ("[M2]\n*$\n5 1 0 0 0", "line 3: node 1 has level 3"),
        ("[M2]\n*********$", "line 2: a leaf's row"),
        ("[M2]\n1 0 0 256 0", "line 2: state 256"),
        ("[M2]\n4 0 0", "line 2: a node is"),
        ("3D version=2 size=9\no!", "line 1: version=2"),
        ("#CXRLE Pos=0," + "9" * 30 + "\no!", "position"),
        ("#CXRLE Gen=" + "9" * 5000 + "\no!", "more than 4,000 digits"),
        ("wow!", "line 1: 'wow!' is neither RLE nor a row"),
        (".AB\n.BA", "line 1: '.AB' is neither RLE nor a row"),
        ("oXo\nooX\nXXX", "line 1: it is not clear which of 'X o' is a dead cell"),
        ("...ooo$$$ooo", r"line 1: .*'\.\.\.ooo\$"),
        (".x\n..x\nxxx!", "line 3: unexpected character '!'"),
        ("0 1 0\n0 2 1", "line 2: unexpected character '2'"),
        ("0.0 1.0 0.0\n0.0 0.1 1.0", "only 0 and 1"),
        ("Rule: B36/S23\nbo$2bo$3o!", "line 1"),
        ("!\n.O\n2.O\n3", "line 4"),
        ("xs4_33y", "ends with y"),
        ("yl144_1_16_afb5f3db909e60548f086e22ee3353ac", "holds no cells"),
        ("xp6_31ac_04", "open a soup that leaves"),
        (b"BZh9\0\0", "not a pattern file"),
        (gzip.compress(b"bo$2bo$3o!", mtime=0)[:-9], "gzip data is damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0", "PNG is damaged"),
        (b"\x93NUMPY\1\0\5\0{'de", "header is damaged"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(opened, content, cause):
    with pytest.raises(FormatError, match=f"pattern: .*{cause}"):
        opened(content)


@settings(max_examples=400)
@given(
    sampled_from(list(GLIDERS.values())),
    integers(0, 70),
    integers(0, 3),
    sampled_from("\n\r 09-#!$.*oxP[=,\0é"),
)
def test_damage_never_gives_a_traceback(text, at, length, character):
    try:
        pattern = Pattern.from_text(text[:at] + character + text[at + length :])
    except GpulifeError as error:
        assert "\n" not in str(error)
    else:
        assert pattern.to_numpy().shape == pattern.shape


def test_blanks_in_plaintext(opened):
    for text in " O\n  O\nOOO", ".O\n    ..O\n    OOO":
        assert opened(text).to_numpy().tolist() == GLIDER
    assert opened("O\n\nO").to_numpy().tolist() == [[1], [0], [1]]


def test_a_checkpoint_opens_like_any_file(tmp_path):
    assert execute(["run", "glider", "-g", "400", "-b", "numpy", "--checkpoint", str(tmp_path / "run")]) == 0
    universe = load(tmp_path / "run", "HighLife", backend="numpy")
    assert (universe.to_numpy().tolist(), universe.origin, universe.generation) == (GLIDER, (100, 100), 400)
    assert (str(universe.rule), universe.bounded) == ("B36/S23", False)
    with pytest.raises(InputError, match="keeps its own grid"):
        load(tmp_path / "run", size=64, backend="numpy")


def test_states_position_and_generation(opened):
    universe = opened("#CXRLE Pos=-7,3 Gen=12\nx = 4, y = 3, rule = /2/256\n$.A2X$pA2.yO!")
    assert universe.to_numpy().tolist() == [[0, 1, 24, 24], [25, 0, 0, 255]]
    assert (universe.origin, universe.generation) == ((-7, 4), 12)


@pytest.mark.parametrize(
    ("content", "rule"),
    [
        ("#r 23/36\nx = 1, y = 1\no!", "B36/S23"),
        ("#r 23/36\no!", "B36/S23"),
        ("#R B36/S23\nx = 1, y = 1\no!", "B36/S23"),
        ("#R -1 -1\nx = 1, y = 1\no!", "B3/S23"),
        ("x = 1, y = 1,\nrule = B36/S23\no!", "B36/S23"),
        ("x = 0, y = 0, rule = B3/S23\n#C again\nx = 1, y = 1, rule = B36/S23\no!", "B36/S23"),
        ("x = 1, y = 1, rule = B36/S23\nx = 1, y = 1\no!", "B36/S23"),
        ("x = 99, y = 2, rule = B36/S23 " + "ob" * 34 + " o$o!", "B36/S23"),
        ("#Life 1.05\n#R 23/36\n#P 0 0\n*", "B36/S23"),
        ("x = 1, y = 1, rule = Day & Night\no!", "B3678/S34678"),
        ("x = 1, y = 1, rule = R2,C0,S5-9,12,B7-8:P9,8,\no!", "R2,C0,S5-9,12,B7-8:P9,8"),
    ],
)
def test_where_a_rule_is_found(opened, content, rule):
    assert str(opened(content).rule) == rule


TABLE = "@RULE Fade\n@TABLE\nn_states:3\nneighborhood:vonNeumann\nsymmetries:none\n1,0,0,0,0,2\n"


def test_rule_files_are_found_beside_or_inside_but_never_by_path(opened, tmp_path):
    assert opened(f"x = 1, y = 1, rule = Fade\nA!\n\n{TABLE}").rule.states == 3
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "Fade.rule").write_text(TABLE)
    with pytest.raises(RuleError):
        opened(f"x = 1, y = 1, rule = {tmp_path}/other/Fade.rule\nA!")
    (tmp_path / "Fade.rule").write_text(TABLE)
    assert opened("x = 1, y = 1, rule = Fade\nA!").rule.states == 3


@pytest.mark.parametrize(
    ("header", "options", "topology", "corner"),
    [
        ("x = 3, y = 3, rule = B3/S23:T10,9", {}, ":T10,9", (4, 3)),
        ("x = 7, y = 3, rule = B3/S23:T10,9", {}, ":T10,9", (2, 3)),
        ("x = 0, y = 0, rule = B3/S23:T10,9", {}, ":T10,9", (0, 0)),
        ("x = 0, y = 0", {"size": "10x9"}, ":T10,9", (4, 3)),
        ("x = 99, y = 1", {"size": (10, 9)}, ":T10,9", (4, 3)),
        ("#CXRLE Pos=-5,1\nx = 3, y = 3", {"size": (10, 9)}, ":T10,9", (0, 5)),
        ("#CXRLE Pos=500,500\nx = 3, y = 3", {"size": 3}, ":T3,3", (0, 0)),
        ("x = 3, y = 3, rule = B3/S23:K4*,4", {"size": (10, 9)}, ":K10*,9", (4, 3)),
        ("x = 3, y = 3, rule = Unknown:P10,9", {"rule": "B36/S23"}, ":P10,9", (4, 3)),
        ("x = 3, y = 3, rule = B3/S23:P4,4", {"rule": "B36/S23:T10,9"}, ":T10,9", (4, 3)),
        ("x = 3, y = 3, rule = B3/S23:P4,4", {"rule": "B36/S23:T0,0"}, ":T0,0", (0, 0)),
        ("x = 3, y = 3, rule = B3/S23:T0,9", {}, ":T0,9", (0, 3)),
    ],
)
def test_the_grid_and_the_place_on_it(opened, header, options, topology, corner):
    universe, (x, y) = opened(f"{header}\nbo$2bo$3o!", **options), corner
    assert (str(universe.topology), universe.population) == (topology, 5)
    assert universe[y : y + 3, x : x + 3].tolist() == GLIDER


def test_a_pattern_is_never_clipped(opened):
    with pytest.raises(InputError, match="36x9, but the grid is 35x100"):
        load("gosper-gun", size=(35, 100))
    with pytest.raises(InputError, match="9x1, but the grid is 8x8"):
        opened("x = 2, y = 1, rule = B3/S23:T8,8\n9o!")
    with pytest.raises(InputError, match="state 2"):
        opened("AB!")


def test_b0_files_hold_the_difference_from_the_background(opened):
    for rule, generation, background in ("B0/S8", 0, 1), ("B0/S", 2, 0), ("B0/S", 3, 1):
        universe = opened(f"#CXRLE Pos=-2,0 Gen={generation}\nx = 4, y = 1, rule = {rule}:T4,1\nbo!")
        assert (universe.to_numpy() ^ background).tolist() == [[0, 1, 0, 0]]


def test_rle3(opened):
    universe = opened("3D version=1 size=6 pos=1,2,3 gen=4\n#C note\nx=2 y=2 z=3 rule=3D4/4F\no$bo//oo!")
    assert np.argwhere(universe.to_numpy()).tolist() == [[3, 2, 1], [3, 3, 2], [5, 2, 1], [5, 2, 2]]
    assert (str(universe.rule), universe.shape, universe.generation) == ("3D4/4F", (6, 6, 6), 4)


def test_apgcodes(opened):
    assert load("xq4_153", backend="numpy").to_numpy().tolist() == [[1, 1, 1], [0, 0, 1], [0, 1, 0]]
    cells = opened("xp2_1w1x1y11zzg\n").to_numpy()
    assert np.argwhere(cells).tolist() == [[0, 0], [0, 3], [0, 7], [0, 13], [14, 0]]


@pytest.mark.parametrize(
    "dress", [np.asfortranarray, lambda cells: cells.astype(">f4"), lambda cells: cells > 0]
)
def test_an_npy_file_is_a_torus(opened, dress):
    cells, file = np.pad(GLIDER, ((1, 0), (0, 70))), io.BytesIO()
    np.save(file, dress(cells))
    assert np.array_equal(opened(file.getvalue()), cells)
    with pytest.raises(FormatError, match="too short"):
        opened(file.getvalue()[:-1])


def test_an_npy_file_is_never_unpickled(opened):
    np.save(file := io.BytesIO(), np.array([[{}]]))
    with pytest.raises(FormatError, match="numbers"):
        opened(file.getvalue())


@pytest.mark.parametrize(
    "dress",
    [
        lambda image: image,
        ImageOps.invert,
        lambda image: image.point(lambda level: level // 255),
        lambda image: image.convert("1"),
        lambda image: image.convert("RGB").convert("P"),
        lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 200 + 300),
        lambda image: Image.merge("LA", (Image.new("L", image.size), image)),
    ],
)
def test_anyones_picture(opened, dress):
    cells, file = np.pad(GLIDER, 1).astype(np.uint8), io.BytesIO()
    dress(Image.fromarray(255 * cells)).save(file, "PNG")
    assert np.array_equal(opened(file.getvalue()), cells)


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"bo$2bo$3o!"))))
    assert load("-", backend="numpy").to_numpy().tolist() == GLIDER


@pytest.mark.parametrize("name", ["rle", "plaintext", "life 1.05", "life 1.06", "macrocell"])
def test_a_file_too_long_to_hold_is_mapped(opened, monkeypatch, name):
    monkeypatch.setattr("gpulife.formats.file_bytes._IN_MEMORY", 16)
    monkeypatch.setattr("gpulife.formats.file_bytes._CHUNK", 5)
    for content in (
        GLIDERS[name].encode(),
        GLIDERS[name].encode("utf-8-sig"),
        gzip.compress(GLIDERS[name].encode()),
    ):
        assert opened(content).to_numpy().tolist() == GLIDER


def doubling(levels):
    return "[M2]\n*$\n" + "".join(
        f"{level + 3} {level} {level} {level} {level}\n" for level in range(1, levels)
    )


@pytest.mark.parametrize("backend", ["numpy", "cpu"])
@pytest.mark.parametrize(
    "content",
    [
        "o999999999999$999999999999o!",
        "9999999999999o!",
        "x = 1, y = 1, rule = B3/S23:T99999999999999,99999999999999\no!",
        "3D size=999999999999999999999999\no!",
        "3D size=9999999\no!",
        doubling(40).replace("*$", "#R R2,C0,M1,S6..11,B7..9,NM\n*$"),
        doubling(900).replace("*$", "#R R2,C0,M1,S6..11,B7..9,NM\n*$"),
    ],
)
def test_an_impossible_grid_is_refused_before_it_is_expanded(opened, content, backend):
    with pytest.raises((GridTooLarge, InputError), match=r"largest that fits|2\^6"):
        opened(content, backend=backend)


@pytest.mark.parametrize(
    ("content", "population", "shape"),
    [
        ("o9999999999999$o!", 2, (10**13, 1)),
        ("#Life 1.06\n-99999999999 0\n99999999999 99999999999", 2, (10**11, 2 * 10**11 - 1)),
        (doubling(40), 4**39, (2**42 - 7,) * 2),
        (doubling(998), 4**997, (2**1000 - 7,) * 2),
    ],
)
def test_a_vast_sparse_or_regular_pattern_opens_as_a_tree(opened, content, population, shape):
    universe = opened(content)
    assert (universe.storage, universe.population, universe.shape) == ("tree", population, shape)


def test_a_gzip_bomb_is_refused(opened):
    with pytest.raises(FormatError, match="gzip bomb"):
        opened(gzip.compress(b"b" * 2**22) * 1000)


def test_paths_that_cannot_be_read(tmp_path):
    for path, cause in (
        (tmp_path, "is a folder"),
        (tmp_path / "lost.rle", "no such file"),
        ("x" * 5000, "long"),
    ):
        with pytest.raises(InputError, match=cause):
            load(path)
    with pytest.raises(InputError, match="from_text"):
        load("x = 3, y = 3\nbo$2bo$3o!")


def test_a_row_that_starts_with_a_hash_sign_is_no_comment(opened):
    assert opened("###\n#..\n.#.\n").to_numpy().tolist() == [[1, 1, 1], [1, 0, 0], [0, 1, 0]]


def test_a_generation_may_have_commas_as_golly_shows_it(opened):
    assert opened("#CXRLE Gen=1,001, Pos=0,0\n3o!").generation == 1001


def test_an_empty_path_is_named():
    with pytest.raises(InputError, match="path is empty"):
        load("")


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("kind", ["GIF", "BMP", "TIFF"])
def test_the_other_pictures_that_golly_reads(opened, kind):
    cells, file = np.pad(GLIDER, 1).astype(np.uint8), io.BytesIO()
    Image.fromarray(255 - 255 * cells).save(file, kind)
    assert np.array_equal(opened(file.getvalue()), cells)
    with pytest.raises(FormatError, match=f"{kind} is damaged"):
        opened(file.getvalue()[:30])


@pytest.mark.parametrize(
    "text",
    [" #\n  #\n###", "\u25a1\u25a0\u25a1\n\u25a1\u25a1\u25a0\n\u25a0\u25a0\u25a0", "#C a NUL\0\nbo$2bo$3o!"],
)
def test_more_gliders(opened, text):
    assert opened(text).to_numpy().tolist() == GLIDER


def test_a_matrix_as_numpy_saves_it(opened):
    np.savetxt(file := io.BytesIO(), GLIDER)
    assert opened(file.getvalue()).to_numpy().tolist() == GLIDER


def test_a_dblife_command_is_an_empty_row_as_in_golly(opened):
    universe = opened("! ship\n5k10h@!\n10.2O\n.\n! more\n11.O\n")
    assert (universe.to_numpy().tolist(), universe.origin) == ([[1, 1], [0, 0], [0, 1]], (10, 1))


@pytest.mark.parametrize("name", [name for name in GLIDERS if name != "forum post"])
@pytest.mark.parametrize(
    "paste",
    [
        "wow!\n{}",
        "LWSS\n\n{}",
        "Found in\n1970\n{}",
        "Here it is:\n```text\n{}\n```\nIsn't it nice?",
        "```{}```",
        "Look: [code]{}[/code] wow",
        "<pre><code>{}</code></pre>",
    ],
)
def test_what_is_copied_with_a_pattern(opened, name, paste):
    assert opened(paste.format(GLIDERS[name])).to_numpy().tolist() == GLIDER


@pytest.mark.parametrize(
    "text",
    [
        "Guy wrote:\n> #CXRLE Pos=4,5\n> x = 3, y = 3, rule = B36/S23\n> bo$2bo$\n> 3o!\nThanks",
        "Code: Select all#CXRLE Pos=4,5\nx = 3, y = 3, rule = B36/S23\nbo$2bo$3o!",
        "#CXRLE Pos=4,5\nTry `x = 3, y = 3, rule = B36/S23 bo$2bo$3o!` for $5",
        "```sh\nls\n```\nwith x = 9, y = 9 or\n```\n#CXRLE Pos=4,5\n#r 23/36\nx = 3, y = 3\nbo$2bo$3o\n```",
        "...\n#CXRLE Pos=4,5\nx = 3, y = 3, rule = B36/S23\nbo$2bo$3o!\nx = 1, y = 1\no!",
    ],
)
def test_a_paste_keeps_its_rule_and_position(opened, text):
    universe = opened(text)
    assert (universe.to_numpy().tolist(), str(universe.rule), universe.origin) == (GLIDER, "B36/S23", (4, 5))


def test_a_paste_keeps_its_line_numbers_and_its_rule_file(opened):
    with pytest.raises(FormatError, match="line 5: unexpected character"):
        opened("Title\n\n```\nx = 3, y = 3\nbo$?o!")
    pattern, table = "[code]x = 1, y = 1, rule = Fade\nA![/code]", f"[code]{TABLE}[/code]"
    for post in f"{pattern}\nunder\n{table}\nBye", f"Rule:\n{table}\n{pattern}":
        assert opened(post).rule.states == 3


def test_of_two_patterns_the_first_is_read(opened):
    assert opened("bo$2bo$3o!\nx = 1, y = 1\no!").to_numpy().tolist() == GLIDER


@pytest.mark.parametrize("rule", ["LifeHistory", "B36/S23history:T9,9", "LifeSuper"])
def test_a_rule_of_two_states_takes_the_live_cells_of_a_history(opened, rule):
    text = f"x = 5, y = 4, rule = {rule}\n.A2B$2BCB$EACB$2B2DF!"
    for universe in opened(text, rule="Life:T0,0"), load("block", backend="numpy"):
        universe.place(Pattern.from_text(text), 0, 0, mode="copy")
        assert (universe.to_numpy().tolist(), str(universe.rule)) == (GLIDER, "B3/S23")
    assert opened(text, rule="Life").population == 5
    assert opened(text, rule="B36/S23History").population == 16
    with pytest.raises(InputError, match="state 2"):
        opened("x = 2, y = 1, rule = /2/3\nAB!", rule="Life")
