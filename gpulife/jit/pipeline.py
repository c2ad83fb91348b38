"""Numba's compiler, less the work that kernels do not need. That halves the wait for a first use.

Numba has no public way to leave any of it out, which is why pyproject.toml limits its version.
"""

import contextlib
import gc
from collections.abc import Iterator
from functools import cache
from types import CodeType
from typing import Any

from llvmlite import binding as llvm
from numba.core import ir, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.extending import _Intrinsic

from gpulife.jit.lowering import KernelLower


class _KernelLibrary(JITCodeLibrary):
    """Optimised once, with all its parts inlined. Numba would optimise every function three times."""

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # it only unpacks the arguments
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager(opt=2)
        passes.run(self._final_module, builder)


class _PartLibrary(_KernelLibrary):
    """A function that is only ever linked into others, and so needs no machine code of its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Only a function that Python calls has a use for an environment."""


def _makes_arrays(state: Any) -> bool:
    """Whether a call or an operator gives an array, or one is copied or returned. Views do not count."""

    def is_call(operation: Any) -> bool:
        """Intrinsics make arrays only on the stack."""
        if getattr(operation, "op", "") != "call":
            return False
        return not isinstance(getattr(state.typemap[operation.func.name], "typing_key", None), _Intrinsic)

    made = [state.return_type]
    for operation, signature in state.calltypes.items():
        if isinstance(operation, ir.SetItem | ir.StaticSetItem):
            made.append(signature.args[-1])
        elif getattr(operation, "op", "") in ("binop", "inplace_binop", "unary") or is_call(operation):
            made.append(signature.return_type)
    return any(state.targetctx.data_model_manager[kind].contains_nrt_meminfo() for kind in set(made))


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "gpulife_lowering"
    lowering_class = KernelLower

    def run_pass(self, state: Any) -> bool:
        if not _makes_arrays(state):
            # The caller keeps the arguments alive, so there are no references to count.
            state.targetctx = state.targetctx.subtarget(enable_nrt=False)
        else:
            typed_passes.IRLegalization().run_pass(state)  # marks where each reference is dropped
        return super().run_pass(state)


@contextlib.contextmanager
def _overridden(owner: Any, name: str, value: Any) -> Iterator[None]:
    earlier = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, earlier)


def loading(context: Any) -> contextlib.AbstractContextManager[None]:
    """A cached kernel is no mere part, even if it is loaded for another that is being compiled."""
    return _overridden(context.codegen(), "_library_class", JITCodeLibrary)


@contextlib.contextmanager
def _shortcuts(state: Any) -> Iterator[None]:
    """For one kernel and all that it calls. Numba's lock keeps anyone else from compiling meanwhile."""
    typing, collects = state.typingctx, gc.isenabled()
    gc.disable()  # Numba makes millions of objects, and keeps most of them.
    try:
        with (
            _overridden(state.targetctx.codegen(), "_library_class", _PartLibrary),
            _overridden(types.Function, "get_call_type", _call_type),
            _overridden(typing, "resolve_getattr", cache(typing.resolve_getattr)),
        ):
            yield
    finally:
        if collects:
            gc.enable()


_call_types: dict[tuple[Any, ...], Any] = {}


def _call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Numba would try every form of an operator again, several times for each use of it."""
    key = function, *arguments, *dict(keywords).items()
    if key not in _call_types:
        _call_types[key] = super(types.Function, function).get_call_type(context, arguments, keywords)
    return _call_types[key]


class Pipeline(CompilerBase):
    def _compile_core(self) -> Any:
        is_nested = self.state.targetctx.codegen()._library_class is _PartLibrary
        with contextlib.nullcontext() if is_nested else _shortcuts(self.state):
            return super()._compile_core()

    def define_pipelines(self) -> list[Any]:
        state = self.state
        if not state.flags.no_cpython_wrapper:
            state.library = _KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
            state.library.enable_object_caching()
        idle = {untyped_passes.WithLifting, typed_passes.NopythonRewrites, typed_passes.IRLegalization}
        if not any(isinstance(each, CodeType) for each in state.func_id.code.co_consts):
            idle.add(untyped_passes.InlineClosureLikes)
        manager = DefaultPassBuilder.define_nopython_pipeline(state)
        manager.passes = [
            (_Lowering if each is typed_passes.NativeLowering else each, description)
            for each, description in manager.passes
            if each not in idle
        ]
        manager.finalize()
        return [manager]
