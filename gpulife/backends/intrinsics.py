"""Machine operations that Numba lacks."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gpulife.circuit.emit.llvm import I32, I64, Value

VECTOR_WORDS = 4  # uint32 in the vector that every processor has
_VECTOR = ir.VectorType(I32, VECTOR_WORDS)


def operation(signature: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function of `Value`s callable in kernels. `signature` is given its arguments' Numba types.

    The function takes the builder first. An array arrives as a pointer to its data, and a tuple as a list.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, build: Any, chosen: Any, arguments: Any) -> Any:
            def unpacked(kind: Any, raw: Any) -> Any:
                if isinstance(kind, types.UniTuple):
                    return [Value(build, build.extract_value(raw, index)) for index in range(len(kind))]
                is_array = isinstance(kind, types.Array)
                return Value(build, context.make_array(kind)(context, build, raw).data if is_array else raw)

            result = emit(build, *map(unpacked, chosen.args, arguments))
            if isinstance(result, list):
                return context.make_tuple(build, chosen.return_type, [each.raw for each in result])
            return result and result.raw

        return intrinsic(wraps(emit)(lambda _, *given: (signature(*given), generate)))

    return decorate


@operation(lambda array, _: types.CPointer(array.dtype)(array, types.int64))
def pointer(_: Any, array: Value, offset: Value) -> Value:
    """A C pointer into an array, or past another. Indexing it has no wrap-around test to stop vectorising."""
    return array + offset


@operation(lambda array, _: types.int64(array, types.int64))
def address_of(_: Any, array: Value, offset: Value) -> Value:
    return (array + offset).cast(I64, "ptrtoint")


@operation(lambda address, example: types.CPointer(example)(address, example))
def recast(_: Any, address: Value, example: Value) -> Value:
    """A pointer as one to numbers like the example, such as np.uint16(0)."""
    return address.pointer(example.type)


@intrinsic
def on_stack(_: Any, count: Any, example: Any) -> Any:
    """A few kilobytes of numbers like the example, until the kernel returns. Never call it in a loop.

    It compiles in no time, where `np.empty` takes a tenth of a second.
    """

    def generate(context: Any, build: Any, chosen: Any, arguments: Any) -> Any:
        from numba.np.arrayobj import populate_array  # slow to import, and only compiling needs it

        array, kind = context.make_array(chosen.return_type)(context, build), arguments[1].type
        size = I64(context.get_abi_sizeof(kind))
        data = build.alloca(kind, arguments[0])
        populate_array(array, data, arguments[:1], [size], size, None)
        return array._getvalue()

    return types.Array(example, 1, "C")(types.int64, example), generate


def _shuffled(words: list[Value], backwards: bool) -> list[Value]:
    # Bits are swapped between narrow words, not within a wide one, so that a vector holds many at once.
    count, bits = len(words), words[0].type.width
    for stage in sorted(range(bits.bit_length() - 1), reverse=backwards):
        apart, distance = 1 << stage % (count.bit_length() - 1), 1 << stage
        mask = sum(1 << bit for bit in range(bits) if not bit & distance)
        for low in (low for low in range(count) if not low & apart):
            moved = (words[low] >> distance ^ words[low + apart]) & mask
            words[low] ^= moved << distance
            words[low + apart] ^= moved
    return words


# `interleaved` takes two uint32 or four uint16, and gives the parts of the word that has a bit of each in
# turn. `separated` undoes that.
interleaved = operation(lambda parts: parts(parts))(lambda _, parts: _shuffled(parts, backwards=False))
separated = operation(lambda parts: parts(parts))(lambda _, parts: _shuffled(parts, backwards=True))


@operation(lambda _, values: types.void(types.int64, types.UniTuple(types.int64, len(values))))
def call(build: Any, address: Value, values: list[Value]) -> None:
    """Call the void function at an address with a tuple of int64."""
    function = address.pointer(ir.FunctionType(ir.VoidType(), [I64] * len(values)))
    build.call(function.raw, [each.raw for each in values])


# These two exist because Numba leaves loops over a few words scalar, or spends most of their time on checks.
@operation(lambda *given: types.void(*given[:2], types.int64))
def copy_vector(_: Any, target: Value, source: Value, offset: Value) -> None:
    (target + offset).store((source + offset).load(_VECTOR))


@operation(lambda *given: types.void(*given[:3], types.int64))
def add_differences(_: Any, total: Value, first: Value, second: Value, offset: Value) -> None:
    """total |= first ^ second, for a vector of words."""
    earlier, new, old = ((each + offset).load(_VECTOR) for each in (total, first, second))
    (total + offset).store(earlier | new ^ old)


_same_type = operation(lambda value: value(value))
popcount = _same_type(lambda _, value: value.apply("ctpop", value))
# The number of 0 bits below the lowest 1, and above the highest.
trailing_zeros = _same_type(lambda _, value: value.apply("cttz", value, ir.IntType(1)(0)))
leading_zeros = _same_type(lambda _, value: value.apply("ctlz", value, ir.IntType(1)(0)))


prefetch = operation(lambda _: types.void(types.int64))(lambda _, address: address.prefetch())
# A uint64 at any address, aligned or not.
load_bits = operation(lambda _: types.uint64(types.int64))(lambda _, address: address.load(I64))
store_bits = operation(lambda *_: types.void(types.int64, types.uint64))(lambda _, at, bits: at.store(bits))


# These are for words that threads share with no lock.
@operation(lambda address: types.int64(address))
def load_shared(build: Any, address: Value) -> Value:
    # Whatever is then read is found through this value, and every processor keeps such reads in order.
    return Value(build, build.zext(build.load_atomic(address.raw, "monotonic", 4, typ=I32), I64))


@operation(lambda address, _: types.void(address, types.uint32))
def store_shared(build: Any, address: Value, value: Value) -> None:
    build.store_atomic(value.raw, address.raw, "monotonic", 4)


@operation(lambda address, _: types.void(address, address.dtype))
def or_shared(build: Any, address: Value, value: Value) -> None:
    build.atomic_rmw("or", address.raw, value.raw, "monotonic")


@operation(lambda address, _: types.boolean(address, types.uint32))
def store_if_zero(build: Any, address: Value, value: Value) -> Value:
    """Says whether this thread was the one to store."""
    return Value(build, build.extract_value(build.cmpxchg(address.raw, I32(0), value.raw, "seq_cst"), 1))
