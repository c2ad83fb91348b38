"""The options that `view` and `render` share."""

import contextlib
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from gpulife.cli import sources
from gpulife.errors import InputError

if TYPE_CHECKING:
    from gpulife.universe import Universe

option = partial(typer.Option, rich_help_panel="Picture")

Region = Annotated[str | None, option(metavar="X,Y,W,H", help="The cells to show. Default: all of them.")]
Palette = Annotated[
    str | None,
    option(metavar="NAME", help="aurora, ember, mono or paper. Default: the rule's own colours, or aurora."),
]
Activity = Annotated[bool, option("--activity", help="Colour recent change, so that it stands out from ash.")]
TrueStates = Annotated[bool, option("--true-states", help="Show a B0 rule's background, even if it strobes.")]
Slice = Annotated[
    int | None,
    option("--slice", metavar="Z", help="One slice of a 3D grid. Default: a projection of them all."),
]


def scale(text: str) -> float:
    with contextlib.suppress(ValueError, ArithmeticError):
        return float(Fraction(text) if "/" in text else text)
    raise typer.BadParameter(f"{text!r} is not a number such as 4, 0.5 or 1/16")


def region(text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"a region is X,Y,WIDTH,HEIGHT in whole numbers, not {text!r}") from None


def open_universe(
    pattern: str | None,
    rule: str | None,
    size: str | None,
    density: float | None,
    seed: int | None,
    backend: str,
    gpu: int | None,
) -> "Universe":
    """As `run` opens it, but a soup with no size has about a million cells."""
    from gpulife.render.scene import million_cells
    from gpulife.rules import parse_rule

    default_size = million_cells(parse_rule(rule or "Life")) if pattern is None else None
    return sources.open_universe(pattern, rule, size, density, seed, backend, gpu, default_size=default_size)
