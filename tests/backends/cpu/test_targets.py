"""The vector code for other processors than this one."""

from dataclasses import replace

import numpy as np
import pytest
from llvmlite import binding as llvm

from gpulife import Universe, parse_rule
from gpulife.backends.cpu.circuit import CircuitStepper
from gpulife.backends.cpu.grid import CpuGrid
from gpulife.backends.cpu.machine import Processor, this_processor
from gpulife.circuit.ir.gates import TWO_INPUT
from gpulife.rules import Topology


@pytest.mark.parametrize("lanes", [4, 8, 16])
@pytest.mark.parametrize("width", [70, 1024, 9001])
def test_every_vector_width_gives_the_same_cells(monkeypatch, lanes, width):
    processor = replace(this_processor(), gates=TWO_INPUT, lanes=lanes)
    monkeypatch.setattr("gpulife.backends.cpu.backend.this_processor", lambda: processor)
    monkeypatch.setattr(CpuGrid, "fewest_cells_to_track", 0)
    monkeypatch.setattr(CpuGrid, "may_rest", False)
    cells = np.random.default_rng(1).integers(0, 2, (100, width))
    cells[30:, 20:-20] = 0  # so that tiles sleep, beside awake ends of rows
    fast, reference = (Universe.from_array(cells, backend=backend) for backend in ("cpu", "numpy"))
    for generations in (*[1] * 8, 53):
        fast.step(generations)
        reference.step(generations)
        np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())
    assert fast.space.grid.known.period == 12


@pytest.mark.parametrize("size", [(70, 100), (33, 7, 21)])
def test_a_grid_folds_into_the_widest_vectors(monkeypatch, size):
    processor = replace(this_processor(), gates=TWO_INPUT, lanes=16)
    monkeypatch.setattr("gpulife.backends.cpu.backend.this_processor", lambda: processor)
    monkeypatch.setattr("gpulife.backends.cpu.grid.CpuGrid.worth_folding", -np.inf)
    rule = "Life" if len(size) == 2 else "3D4..9/5..7"
    fast, reference = (Universe.soup(*size, rule=rule, seed=1, backend=each) for each in ("cpu", "numpy"))
    fast.step(30)
    reference.step(30)
    np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())


@pytest.mark.parametrize(
    ("triple", "features", "instruction"),
    [
        ("x86_64-unknown-linux-gnu", "+avx2,+avx512f", "vpternlogd"),
        ("x86_64-unknown-linux-gnu", "+avx2", "%ymm"),
        ("aarch64-unknown-linux-gnu", "+neon", "bsl"),
        ("aarch64-unknown-linux-gnu", "+neon,+sha3", "eor3"),
    ],
)
def test_each_target_gets_its_own_instructions(triple, features, instruction):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    processor = Processor.with_features(triple, "generic", features)
    source = CircuitStepper(
        processor, parse_rule("B3/S23"), Topology("torus", 4096, 64), range(64)
    ).source_code()
    assert instruction in processor.target_machine().emit_assembly(processor.optimise(source))
