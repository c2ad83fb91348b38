"""Head starts for many sparse planes at once (backends/head_starts.py), by kernels/sparse_plane.cu."""

import numpy as np

from gpulife.backends.cuda.batch import column_schedule
from gpulife.backends.cuda.device import Device
from gpulife.backends.cuda.records import BLOCK_THREADS
from gpulife.backends.head_starts import SIDE, STEADINESS, HeadStarts
from gpulife.backends.sparse_plane import ROUND, TILE, WINDOW, as_windows, is_head_start_of, sparse_plane
from gpulife.circuit.emit.cuda import declaration, emit_schedule
from gpulife.circuit.ir.gates import LUT3
from gpulife.circuit.synthesis import synthesize
from gpulife.rules import Rule

_SLOTS = 512  # the lists of so many fill a multiprocessor's shared memory only by half
_MOST_ROUNDS = SIDE // 2 * TILE  # by then a glider has reached the rim
_MOST_WORDS = 1 << 23  # more than a core can take over in a batch's time
_BLOCKS_A_MULTIPROCESSOR = 4  # more would take memory, and the host could not keep up with them


def plane_variant(rule: Rule) -> str:
    stencil = synthesize(rule, LUT3)
    assert stencil
    constants = {
        "BACKGROUND": rule.background(0),
        "TILE": TILE,
        "ROUND": ROUND,
        "SIDE": SIDE,
        "SLOTS": _SLOTS,
    }
    return f"{declaration(constants)}\n{emit_schedule(column_schedule(stencil))}"


class SparsePlanes:
    """A plane for each warp of one of so many threads, which share the device. Use it only on that thread."""

    def __init__(self, machine: Device, rule: Rule, threads: int, most_rounds: int = _MOST_ROUNDS) -> None:
        self._kernel = machine.kernel("sparse_plane.cu", "step_until_steady", plane_variant(rule))
        self._machine, self._most_rounds = machine, most_rounds
        warps, block = machine.resident_warps(self._kernel, _BLOCKS_A_MULTIPROCESSOR), BLOCK_THREADS // 32
        self._warps = -(-warps // (threads * block)) * block
        sizes = SIDE**2 // 2, _SLOTS * 2 * rule.planes * TILE, most_rounds + 1
        directories, *others = (machine.allocate(self._warps * size) for size in sizes)
        self._planes, self._words = (directories.view(np.uint16), *others), machine.allocate(_MOST_WORDS)

    def __call__(self, windows: np.ndarray, steadiness: np.ndarray) -> HeadStarts:
        machine, xp, patterns = self._machine, self._machine.xp, len(windows)
        counters, entries = xp.zeros(2, np.uint64), xp.zeros((patterns, 3), np.uint32)
        inputs = xp.asarray(np.ascontiguousarray(windows)), patterns, steadiness, self._most_rounds
        outputs = counters, entries, self._words, len(self._words)
        machine.run([self._kernel.bind(32 * self._warps, *inputs, *self._planes, *outputs)])
        machine.sleep_until_idle()
        used = int(machine.to_host(counters)[1])
        return HeadStarts(machine.to_host(entries), machine.to_host(self._words[:used]))


def agrees_with_cpu(machine: Device, rule: Rule) -> bool:
    soups = as_windows(np.random.default_rng(0).integers(0, 2, (12, WINDOW, WINDOW), np.uint8))
    starter = SparsePlanes(machine, rule, threads=2**20, most_rounds=16)
    found, plane = starter(soups, np.array([(3, 8, 32, 0, 2**20)], STEADINESS)), sparse_plane(rule)
    return all(is_head_start_of(plane, soup, found, number) for number, soup in enumerate(soups))
