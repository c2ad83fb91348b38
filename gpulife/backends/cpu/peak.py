"""Measuring how fast one core can issue vector instructions: no processor reports that."""

import ctypes
import time

from llvmlite import ir

from gpulife.backends.cpu.machine import Processor, function_address

_CHAINS = 12  # independent enough to fill every pipe, and few enough for sixteen registers
_ROUNDS = 8
_TURNS = 100_000


def _busy_loop(lanes: int) -> str:
    count, vector = ir.IntType(64), ir.VectorType(ir.IntType(32), lanes)
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [vector.as_pointer(), count]), "busy")
    entry, loop, done = (function.append_basic_block() for _ in range(3))
    build = ir.IRBuilder(entry)
    places = [build.gep(function.args[0], [count(chain)]) for chain in range(_CHAINS)]
    initial = [function.args[1], *(build.load(place, align=4) for place in places)]
    operand = build.load(build.gep(function.args[0], [count(_CHAINS)]), align=4)
    build.branch(loop)
    build.position_at_end(loop)
    phis = [build.phi(value.type) for value in initial]
    values = phis[1:]
    for number in range(_ROUNDS):
        for chain in range(_CHAINS):
            # Additions alternate with exclusive ors, so that the compiler can merge no two of them.
            values[chain] = (build.add if number % 2 else build.xor)(values[chain], operand)
    following = [build.sub(phis[0], count(1)), *values]
    for phi, first, later in zip(phis, initial, following, strict=True):
        phi.add_incoming(first, entry)
        phi.add_incoming(later, loop)
    build.cbranch(build.icmp_signed(">", following[0], count(0)), loop, done)
    build.position_at_end(done)
    for value, place in zip(values, places, strict=True):
        build.store(value, place, align=4)
    build.ret_void()
    return str(module)


def vector_rate(processor: Processor) -> float:
    """Vector instructions a second."""
    address = function_address(processor, "busy", "", lambda: _busy_loop(processor.lanes))
    busy = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(address)
    memory = (ctypes.c_uint32 * ((_CHAINS + 1) * processor.lanes))()

    def seconds() -> float:
        start = time.perf_counter()
        busy(memory, _TURNS)
        return time.perf_counter() - start

    return _TURNS * _ROUNDS * _CHAINS / min(seconds() for _ in range(20))
