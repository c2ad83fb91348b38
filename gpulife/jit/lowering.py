"""Shorter LLVM for what kernels do most: loops over ranges, indexing and division.

Numba writes about 40 instructions for each, which LLVM then spends its time removing. The results are the
same, but a range with a step of 0 raises no error.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.lowering import Lower

from gpulife.circuit.emit.llvm import I64, Value

_QUOTIENTS = operator.floordiv, operator.ifloordiv
_REMAINDERS = operator.mod, operator.imod


class KernelLower(Lower):
    def delvar(self, name: str) -> None:
        # Numba would blank every variable after its last use, even those that hold no reference.
        if self.context.enable_nrt and self._model(self.typeof(name)).contains_nrt_meminfo():
            super().delvar(name)

    def alloca_lltype(self, name: str, kind: Any, datamodel: Any = None) -> Any:
        return cgutils.alloca_once(self.builder, kind, name=name)  # with nothing for a debugger

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        shorter = getattr(self, f"_short_{expression.op}", None)
        lowered = shorter and shorter(kind, expression)
        return super().lower_expr(kind, expression) if lowered is None else lowered

    def _model(self, kind: Any) -> Any:
        return self.context.data_model_manager[kind]

    def _as(self, kind: Any, variable: Any) -> Any:
        return self.context.cast(self.builder, self.loadvar(variable.name), self.typeof(variable.name), kind)

    def _struct(self, kind: Any, *fields: Any) -> Any:
        struct = self.context.get_value_type(kind)(None)
        for place, field in enumerate(fields):
            struct = self.builder.insert_value(struct, field, place)
        return struct

    def _fields(self, variable: Any, *places: Any) -> list[Value]:
        struct = self.loadvar(variable.name)
        return [Value(self.builder, self.builder.extract_value(struct, place)) for place in places]

    # Loops

    def _short_call(self, kind: Any, call: Any) -> Any:
        function = getattr(self.typeof(call.func.name), "typing_key", None)
        if call.kws or call.vararg:
            return None
        if function is range and kind == types.range_state64_type:
            given = [self._as(types.int64, each) for each in call.args]
            return self._struct(kind, *([I64(0)] * (len(given) == 1) + given + [I64(1)])[:3])
        return None

    def _short_getiter(self, kind: Any, expression: Any) -> Any:
        if self.typeof(expression.value.name) != types.range_state64_type:
            return None
        start, stop, step = (each.raw for each in self._fields(expression.value, 0, 1, 2))
        return self._struct(kind, cgutils.alloca_once_value(self.builder, start), stop, step)

    def _short_iternext(self, kind: Any, expression: Any) -> Any:
        if self.typeof(expression.value.name) != types.range_iter64_type or kind.first_type != types.int64:
            return None
        counter, stop, step = self._fields(expression.value, 0, 1, 2)
        index = counter.apply("load", counter)
        counter.apply("store", index.apply("add", index, step, flags=["nsw"]), counter)
        return self._struct(kind, index.raw, (step < 1).select(stop < index, index < stop).raw)

    def _short_pair_first(self, kind: Any, expression: Any) -> Any:
        is_index = self.typeof(expression.value.name).first_type == kind == types.int64
        return self._fields(expression.value, 0)[0].raw if is_index else None

    def _short_pair_second(self, kind: Any, expression: Any) -> Any:
        return self._fields(expression.value, 1)[0].raw if kind == types.boolean else None

    # Indexing

    def _address(self, array: Any, index: Any) -> Any:
        """Of one number in a contiguous array, or else None."""
        kind, indices = self.typeof(array.name), self.typeof(index.name)
        each = list(indices) if isinstance(indices, types.BaseTuple) else [indices]
        if not (
            isinstance(kind, types.Array)
            and (kind.layout, kind.ndim, kind.aligned) == ("C", len(each), True)
            and all(isinstance(one, types.Integer) for one in (kind.dtype, *each))
        ):
            return None
        model, given = self._model(kind), self.loadvar(index.name)
        data, *shape = self._fields(
            array,
            model.get_field_position("data"),
            *([model.get_field_position("shape"), n] for n in range(kind.ndim)),
        )
        offset = shape[0].like(0)
        for axis, (one, size) in enumerate(zip(each, shape, strict=True)):
            raw = given if one is indices else self.builder.extract_value(given, axis)
            place = Value(self.builder, self.context.cast(self.builder, raw, one, types.int64))
            if one.signed:
                place = (place < 0).select(place + size, place)
            offset = offset * size + place
        return (data + offset).raw

    def _short_getitem(self, kind: Any, expression: Any) -> Any:
        address = self._address(expression.value, expression.index)
        if address is None:
            return None
        dtype = self.typeof(expression.value.name).dtype
        return self.context.cast(self.builder, self.builder.load(address), dtype, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        address = self._address(array, index) if isinstance(signature.args[2], types.Integer) else None
        if address is None:
            return super().lower_setitem(array, index, value, signature)
        return self.builder.store(self._as(self.typeof(array.name).dtype, value), address)

    # Division

    def _short_binop(self, kind: Any, expression: Any) -> Any:
        if expression.fn not in _QUOTIENTS + _REMAINDERS or kind != types.int64:
            return None
        if self.fndesc.calltypes[expression].args != (kind, kind):
            return None
        number, given = (
            Value(self.builder, self._as(kind, each)) for each in (expression.lhs, expression.rhs)
        )
        divisor = given.differs(0).select(given, 1)  # as in NumPy, dividing by 0 gives 0
        rest = number.apply("srem", number, divisor)
        is_rounded_up = rest.differs(0) & ((rest ^ divisor) < 0)
        if expression.fn in _REMAINDERS:
            return is_rounded_up.select(rest + divisor, rest).raw
        quotient = number.apply("sdiv", number, divisor) - is_rounded_up.cast(I64, "zext")
        return given.differs(0).select(quotient, 0).raw

    _short_inplace_binop = _short_binop
