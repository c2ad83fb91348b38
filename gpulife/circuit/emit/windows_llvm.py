"""LLVM functions over a batch of windows, which lie side by side in the lanes of vectors.

A row of a batch is a vector for each phase of each plane. A lane is a whole row of its window, so nothing is
shifted in from beside it.
"""

from collections.abc import Sequence
from functools import partial, reduce
from operator import or_
from typing import Any

from llvmlite import ir

from gpulife.circuit.emit.llvm import Function, Value, emit_turn, unrolling
from gpulife.circuit.ir.gates import GateSet
from gpulife.circuit.ir.program import Carried, Funnel, Step, Turn, Word


def emit_window_sweep(schedules: Sequence[Turn], lanes: int, gates: GateSet, phases: int, bits: int) -> str:
    """`sweep(source, target, row_pairs, ahead, pitch)`: a generation, for lanes of so many `bits`.

    Meanwhile it prefetches the first word of as many strings as it steps, `pitch` bytes apart from `ahead`.
    """
    code = Function(ir.Module(), "sweep", 5, lanes)
    first_source, first_target, pairs, ahead, pitch = code.arguments
    words, row = ir.VectorType(ir.IntType(bits), 32 * lanes // bits), 4 * lanes * phases * schedules[0].planes

    def place(plane: int, y: int, phase: int) -> int:
        return y * row + 4 * lanes * (plane * phases + phase)

    def supply(source: Value, carried: Sequence[Value], step: Step, inputs: list[Value]) -> Any:
        match step:
            case Word():
                return (source + place(step.plane, step.y, step.phase)).load(code.vector)
            case Funnel(_, 1):
                return (inputs[0].cast(words) >> 1).cast(code.vector)
            case Funnel():
                return (inputs[1].cast(words) << 1).cast(code.vector)
            case Carried(slot):
                return carried[slot]

    for turn in schedules:
        source = first_source.pointer()
        values = emit_turn(turn.only(turn.carries), code.ones, gates, partial(supply, source + -row, ()))
        state = [source + row, first_target.pointer(), ahead, *(values[value] for value in turn.carries)]
        for _ in code.loop(pairs * -1, 0, 1, state, unrolling(turn)):
            source, target, ahead, *carried = state
            for _ in range(2 * phases // len(schedules)):
                ahead.prefetch()
                ahead += pitch
            values = emit_turn(turn, code.ones, gates, partial(supply, source, carried))
            for output, value in turn.outputs.items():
                (target + place(*output)).store(values[value])
            state[:] = source + 2 * row, target + 2 * row, ahead, *(values[v] for v in turn.carries)
        ahead = state[2]
    return code.finish()


def emit_comparison(lanes: int, vectors: int) -> str:
    """`compare(new, old, differences, tiles)`: the bits that differ in any of each tile's vectors."""
    code = Function(ir.Module(), "compare", 4, lanes)
    *arrays, tiles = code.arguments
    new, old, differences = (address.pointer(code.vector) for address in arrays)
    for tile in code.loop(0, tiles, 1, []):
        places = (tile * vectors + number for number in range(vectors))
        differing = ((new + place).load(code.vector) ^ (old + place).load(code.vector) for place in places)
        (differences + tile).store(reduce(or_, differing))
    return code.finish()
