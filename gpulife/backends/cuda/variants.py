"""The shapes that kernels/step.cu can take for a rule, and how a grid is cut up for each."""

from dataclasses import dataclass
from typing import NamedTuple

from gpulife.circuit.emit.cuda import declaration, emit_schedule
from gpulife.circuit.emit.schedule import schedule
from gpulife.circuit.ir.gates import LUT3
from gpulife.circuit.ir.program import Turn
from gpulife.circuit.synthesis import gates_per_cell, synthesize
from gpulife.rules import Rule

KEPT_LANES = 30
DEPTHS = (16, 12, 10, 8, 6, 4, 3, 2, 1)
_CARRYING_REGISTERS = 160  # of 255; the rest hold addresses, rows in flight and the gates' values
_LONGEST_TURN = 1000  # instructions: two turns stay in a multiprocessor's 32 KB instruction cache


class Variant(NamedTuple):
    depth: int
    waves: float = 1  # how many times over the warps fill the device
    multiplies: bool = False


def band_rows(rows: int, bundles: int, warps: int, depth: int) -> int:
    """The height of the bands that cut the rows into at most so many warps."""
    bands = max(1, warps * KEPT_LANES // (bundles + 2))
    # Each band first steps 2 * depth rows that it throws away, so a much shorter one would gain no time.
    pairs = max(-(-rows // (2 * bands)), depth // 4)
    return 2 * min(pairs, -(-rows // 2), 2**30)


def warps_for(rows: int, bundles: int, band: int) -> int:
    bands = -(-rows // band)
    return -(-bands * (bundles + 2) // KEPT_LANES)


@dataclass(frozen=True)
class Circuit:
    rule: Rule
    dead_edges: bool
    schedule: Turn
    gates: float

    @classmethod
    def of(cls, rule: Rule, dead_edges: bool) -> "Circuit":
        stencil = synthesize(rule, LUT3)
        assert stencil
        return cls(rule, dead_edges, schedule(stencil, range(2)), gates_per_cell(stencil))

    def depths(self, tracked: bool = False) -> list[int]:
        """Those that are likely to fit the registers and the instruction cache, deepest first."""
        planes = self.rule.planes + self.rule.region_planes
        registers = _CARRYING_REGISTERS - 20 * min(planes - 1 + tracked, 2)
        deepest = min(
            registers // max(1, len(self.schedule.carries)), _LONGEST_TURN // max(1, self.schedule.operations)
        )
        return [depth for depth in DEPTHS if depth <= max(1, deepest)]

    def text(self, variant: Variant) -> str:
        """The file "variant.cuh"."""
        constants = {
            "DEPTH": variant.depth,
            "DEAD_EDGES": self.rule.planes * self.dead_edges,
            "BACKGROUNDS": self.dead_edges and self.rule.background(1),
            "MULTIPLIES": variant.multiplies,
        }
        return f"{declaration(constants)}\n{emit_schedule(self.schedule)}"
