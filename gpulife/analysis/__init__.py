"""Measurements: when a grid settles, what it holds, what a pattern is, and how damage spreads."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpulife.analysis.counting import Census as Census
    from gpulife.analysis.counting import Place as Place
    from gpulife.analysis.counting import census as census
    from gpulife.analysis.counting import require_census as require_census
    from gpulife.analysis.identification import Identity as Identity
    from gpulife.analysis.identification import identify as identify
    from gpulife.analysis.settling import GENERATION_LIMIT as GENERATION_LIMIT
    from gpulife.analysis.settling import Settled as Settled
    from gpulife.analysis.settling import SettlingWatch as SettlingWatch
    from gpulife.analysis.settling import settle as settle
    from gpulife.analysis.sweeps import Sweep as Sweep
    from gpulife.analysis.sweeps import sweep as sweep
    from gpulife.analysis.twins import Damage as Damage
    from gpulife.analysis.twins import damage as damage

# Names load on first use. No module may share a name with one of them: importing it would hide the name.
_HOMES = {
    "Census": "counting",
    "Place": "counting",
    "census": "counting",
    "require_census": "counting",
    "GENERATION_LIMIT": "settling",
    "Settled": "settling",
    "SettlingWatch": "settling",
    "settle": "settling",
    "Identity": "identification",
    "identify": "identification",
    "Sweep": "sweeps",
    "sweep": "sweeps",
    "Damage": "twins",
    "damage": "twins",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpulife.analysis' has no attribute {name!r}")
    return getattr(import_module(f"gpulife.analysis.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
