"""Huge cellular-automaton grids under any rule, on CUDA or every CPU core."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpulife.errors import GpulifeError as GpulifeError
    from gpulife.rules import Rule as Rule
    from gpulife.rules import parse_rule as parse_rule
    from gpulife.universe import Universe as Universe

# Names load on first use, so that `gpulife --help` does not wait for NumPy.
_HOMES = {
    "GpulifeError": "errors",
    "Rule": "rules",
    "parse_rule": "rules",
    "Universe": "universe",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpulife' has no attribute {name!r}")
    return getattr(import_module(f"gpulife.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
