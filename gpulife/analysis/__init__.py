"""Measurements: when a grid settles, what it holds, what a pattern is, and how damage spreads."""

from typing import TYPE_CHECKING

from gpulife import lazy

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

_MODULES = {
    "counting": ("Census", "Place", "census", "require_census"),
    "settling": ("GENERATION_LIMIT", "Settled", "SettlingWatch", "settle"),
    "identification": ("Identity", "identify"),
    "sweeps": ("Sweep", "sweep"),
    "twins": ("Damage", "damage"),
}

__all__, __getattr__, __dir__ = lazy.exports(__name__, _MODULES)
