import json
import re
from pathlib import Path

import pytest

from gpulife.cli import execute

RELEASED = Path(__file__).with_name("saved_by_0_1.json")


@pytest.fixture
def card(tmp_path):
    """Made-up results from a GPU: 100 times Golly's rate on the grid that they share."""
    record = json.loads(RELEASED.read_text())
    small = record["results"][2] | {"backend": "cuda", "generations": 57200, "agrees_with": "numpy"}
    large = small | {"rule": "B3/S23:T2048,2048", "size": "2048x2048", "cells": 2048**2}
    record |= {"hardware": {"cuda": "Card $9$, 1 multiprocessor"}, "results": [small, large], "sparse": []}
    (tmp_path / "card.json").write_text(json.dumps(record))
    return tmp_path / "card.json"


def compare(*arguments):
    return execute(["bench", *map(str, arguments)])


def rows(capsys):
    lines = capsys.readouterr().out.splitlines()
    return [re.split(r"\s{2,}", line)[1:-1] for line in lines if line.startswith("Life")]


def test_machines_share_one_baseline_and_only_on_the_same_grid(card, tmp_path, capsys):
    assert compare(RELEASED, card, "--plot", tmp_path / "b.svg") == 0
    assert [row[:5] for row in rows(capsys)] == [
        ["1024x1024", "cuda", "Card $9$", "99.1 G", "100x"],
        ["1024x1024", "cpu", "cortex-a78, 2 threads", "86.2 G", "87x"],
        ["1024x1024", "numpy", "cortex-a78, 1 thread", "344 M", "0.35x"],
        ["1024x1024", "bgolly", "cortex-a78, 1 thread", "991 M", "1x"],
        ["2048x2048", "cuda", "Card $9$", "396 G"],
    ]
    drawn = (tmp_path / "b.svg").read_text()
    labels = "Life: B3/S23", "2048 x 2048", "Card $9$", "99.1 G  (100x)", "over Golly on cortex-a78"
    assert [label for label in labels if label not in drawn] == []


def test_options_pick_among_saved_results(card, capsys):
    assert compare(RELEASED, card, "-rLife", "-s1024", "-bcuda", "-bcpu", "--baseline=cuda") == 0
    assert [(row[1], row[4]) for row in rows(capsys)] == [("cuda", "1x"), ("cpu", "0.87x")]


def test_the_baseline_is_on_the_machine_that_stepped_the_most_soups(card, capsys):
    record = json.loads(card.read_text())
    other = card.with_stem("other")
    other.write_text(json.dumps(record | {"hardware": {"cuda": "Other"}, "results": record["results"][:1]}))
    assert compare(other, card) == 0
    assert [row[4] for row in rows(capsys)] == ["1x"] * 3


def test_two_files_from_one_machine_are_told_apart(card, capsys):
    again = card.with_stem("again")
    again.write_text(card.read_text())
    assert compare(card, again, "-s", 1024) == 0
    assert [row[2] for row in rows(capsys)] == [f"Card $9$ ({card})", f"Card $9$ ({again})"]


def test_saved_races_are_drawn(tmp_path):
    assert compare(RELEASED, "--family", "Sparse", "--plot", tmp_path / "b.svg") == 0
    assert "2.16 ms  (0.14x)" in (tmp_path / "b.svg").read_text()


def test_a_saved_disagreement_is_still_shown(card, tmp_path):
    card.write_text(card.read_text().replace('"differs_from": ""', '"differs_from": "cpu"'))
    assert compare(card, "--plot", tmp_path / "b.svg") == 1
    assert "WRONG CELLS" in (tmp_path / "b.svg").read_text()


@pytest.mark.parametrize(
    ("old", "new", "options", "cause"),
    [
        ("{", "[", "", "is not the JSON"),
        ("57200", "0", "", "is not the JSON"),
        ('"backend": "cuda"', '"backend": "tpu"', "", "is not the JSON"),
        ("", "", "-s 77", "no such rule"),
        ("", "", "--baseline cpu", "one of the engines"),
        ("", "", "--json", "go only with"),
    ],
)
def test_refusals(old, new, options, cause, card, capsys):
    card.write_text(card.read_text().replace(old, new))
    assert compare(card, *options.split()) == 1
    assert cause in capsys.readouterr().err
