import numpy as np

from gpulife.cli import execute
from gpulife.universe import load


def test_a_pattern_survives_a_chain_of_formats(tmp_path):
    source = "gosper-gun"
    for name in "a.mc.gz", "b.png", "c.cells", "d.rle", "e.npy":
        assert execute(["convert", source, str(tmp_path / name)]) == 0
        source = str(tmp_path / name)
    assert np.array_equal(np.load(source), load("gosper-gun", backend="numpy"))


def test_standard_output_with_a_new_rule_and_size(capsys):
    assert execute(["convert", "blinker", "-", "--format", "cells", "--rule", "23/36", "--size", "5x3"]) == 0
    assert capsys.readouterr().out == "!gpulife Pos=-2,-1 Rule=B36/S23:T5,3\n.....\n.OOO.\n.....\n"


def test_a_refusal_is_one_line_and_writes_nothing(tmp_path, capsys):
    assert execute(["convert", "glider", str(tmp_path / "out.cells"), "--rule", "/2/3"]) == 1
    assert capsys.readouterr().err.count("\n") == 1
    assert not list(tmp_path.iterdir())
