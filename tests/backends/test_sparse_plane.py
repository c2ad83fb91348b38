from dataclasses import replace

import numpy as np
import pytest

import gpulife
from gpulife.backends import sparse_plane
from gpulife.backends.cpu.machine import this_processor
from gpulife.backends.cuda import sparse_planes
from gpulife.backends.cuda.emulator import emulator
from gpulife.backends.head_starts import STEADINESS
from gpulife.circuit.ir.gates import TWO_INPUT
from gpulife.rules import parse_rule


@pytest.mark.parametrize("lanes", [4, 8, 16])
@pytest.mark.parametrize("rule", ["Life", "B2/S", "B026/S1", "345/2/4"])
def test_every_width_of_vector_steps_as_the_reference_does(rule, lanes):
    rule = parse_rule(rule)
    plane = sparse_plane._blank_plane(replace(this_processor(), lanes=lanes, gates=TWO_INPUT), rule)
    assert sparse_plane.agrees_with_reference(plane, rule)
    assert not sparse_plane.agrees_with_reference(plane, parse_rule("B36/S125"))


def head_starts(rule, soups, most_rounds, steadiness=(3, 8, 32, 100, 2**20)):
    starter = sparse_planes.SparsePlanes(emulator(), rule, 1, most_rounds)
    return starter(soups, np.array([steadiness], STEADINESS))


def windows(*names):
    cells = [gpulife.load(name, backend="numpy").to_numpy() for name in names]
    return sparse_plane.as_windows(np.array([np.pad(c, [(0, 32 - n) for n in c.shape]) for c in cells]))


@pytest.mark.parametrize(
    ("rule", "names", "steadiness", "rounds"),
    [
        ("Life", ["xs4_33", "xp15_4r4z4r4", "diehard"], (3, 8, 32, 100, 2**20), [10, 32, 43]),
        ("Life", ["xq4_6frc"], (3, 2**20, 32, 0, 2**20), None),  # to the rim
        ("B1/S012345678", ["xs1_1"], (3, 8, 32, 100, 2**20), None),  # until there are no more slots
        ("B1/S012345678", ["xs1_1"], (3, 8, 32, 100, 50), [2]),
    ],
)
def test_a_head_start_ends_in_time_with_the_right_cells(rule, names, steadiness, rounds, need_emulator):
    need_emulator()
    rule, soups = parse_rule(rule), windows(*names)
    found, plane = head_starts(rule, soups, 3000, steadiness), sparse_plane.sparse_plane(rule)
    taken = found.entries[:, 1].tolist()
    assert taken == rounds if rounds else 50 < taken[0] < 3000
    assert all(sparse_plane.is_head_start_of(plane, soup, found, n) for n, soup in enumerate(soups))
    assert not sparse_plane.is_head_start_of(plane, windows("acorn")[0], found, 0)


def test_patterns_that_there_is_no_room_for_get_no_head_start(monkeypatch, need_emulator):
    need_emulator()
    monkeypatch.setattr(sparse_planes, "_MOST_WORDS", 100)
    rule, soups = parse_rule("Life"), windows(*["xs4_33"] * 20)
    found, plane = head_starts(rule, soups, 50), sparse_plane.sparse_plane(rule)
    (given,) = np.nonzero(found.entries.any(axis=1))
    assert len(given) == 2
    assert all(sparse_plane.is_head_start_of(plane, soups[n], found, n) for n in given)
