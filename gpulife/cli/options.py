"""The options that several commands share."""

import contextlib
import re
from decimal import Decimal
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from gpulife.cli import mpi
from gpulife.errors import InputError

if TYPE_CHECKING:
    from gpulife.runs.source import Source
    from gpulife.universe import Universe


def count(text: str) -> int:
    """A parser for options that takes 1e6, 10^6, 2^20 and 1,000,000 as well as 1000000."""
    if power := re.fullmatch(r"([0-9]{1,4})(?:\^|\*\*)([0-9]{1,3})", str(text)):
        return int(power[1]) ** int(power[2])
    if re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+", str(text)):  # a default comes as a number
        text = text.replace(",", "")
    try:
        return int(text)
    except ValueError:
        with contextlib.suppress(ValueError):
            # The float only rules out what is vast. It would round 1e30.
            if float(text).is_integer() and Decimal(text) == int(Decimal(text)):
                return int(Decimal(text))
    raise typer.BadParameter(f"{text!r} is not a whole number")


def sampling(text: str) -> int | str:
    """A count, or text such as log:20 that the analysis checks."""
    return text if text.startswith("log") or text in ("auto", "off") else count(text)


def log_axes(text: str) -> str:
    if text not in ("x", "y", "xy"):
        raise typer.BadParameter(f"{text!r} is not x, y or xy")
    return text


def amount_of_memory(text: str) -> int:
    if match := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]*)?) ?([KMGT])(i?)B?", text.strip(), re.IGNORECASE):
        return int(float(match[1]) * (1024 if match[3] else 1000) ** " KMGT".index(match[2].upper()))
    raise typer.BadParameter(f"{text!r} is not an amount of memory such as 500M or 16G")


def scale(text: str) -> float:
    with contextlib.suppress(ValueError, ArithmeticError):
        return float(Fraction(text) if "/" in text else text)
    raise typer.BadParameter(f"{text!r} is not a number such as 4, 0.5 or 1/16")


# Each of these makes an option of one kind. A command gives the help, which may differ between commands.
flag = partial(typer.Option, metavar="")  # Without this, the help shows "<bool>", as if it took a value.
file = partial(typer.Option, metavar="FILE")
number = partial(typer.Option, metavar="N", parser=count)
output = partial(file, "--output", "-o")
generations = partial(number, "--generations", "-g")
stats_every = partial(typer.Option, "--stats-every", metavar="N|auto|log|off", parser=sampling)
rule = partial(typer.Option, "--rule", "-r", metavar="RULE")
size = partial(typer.Option, "--size", "-s", metavar="WxH[xD]")
density = partial(typer.Option, "--density", "-d", metavar="P")
update_probability = partial(typer.Option, "--update-probability", metavar="A")
noise = partial(typer.Option, "--noise", metavar="P")
backend = partial(typer.Option, "--backend", "-b", metavar="NAME")
serve = partial(typer.Option, metavar="PORT")
picture = partial(typer.Option, rich_help_panel="Picture")
picture_flag = partial(flag, rich_help_panel="Picture")

PATTERN_HELP = "A pattern file, a checkpoint, a name such as glider, an apgcode, or - for standard input."
CENSUS_HELP = "Save the census as .csv, .json, .png, .svg or .pdf."

RuleText = Annotated[
    str | None,
    rule(
        help="Such as B36/S23, WireWorld, B3/S23:P100,100 or a .rule file. Default: the pattern's, or Life."
    ),
]
Size = Annotated[str | None, size(help="The grid: a torus, unless the rule says otherwise.")]
Density = Annotated[
    str | None,
    density(help="A soup's share of live cells, or one for each state, such as 0.1,0.3. Default: 0.5."),
]
UpdateProbability = Annotated[
    float | None,
    update_probability(help="The chance that a cell follows the rule, rather than staying as it is."),
]
Noise = Annotated[
    float | None, noise(help="The chance that a cell is then flipped: 0 becomes 1, and any other state 0.")
]
Backend = Annotated[
    str, backend(help="auto (a working GPU, else the CPU), cuda, cpu, numpy or cuda-emulated.")
]
Gpu = Annotated[int | None, typer.Option(metavar="N", min=0, help="Run on this GPU, counting from 0.")]
Plot = Annotated[Path | None, file(help="Draw the results as .png, .svg or .pdf.")]
LogAxes = Annotated[
    str | None, typer.Option(metavar="x|y|xy", parser=log_axes, help="Make these axes of --plot logarithmic.")
]
Quiet = Annotated[bool, flag("--quiet", "-q", help="Show no progress.")]
Json = Annotated[bool, flag("--json", help="Print the result as one JSON object.")]


def choose_backend(backend: str, gpu: int | None) -> str:
    """The backend to ask for, having selected the GPU. Naming a GPU rules out the fall-back to the CPU."""
    if gpu is None:
        return backend
    if mpi.ranks().size > 1:
        raise InputError(
            "each rank takes a GPU by its local rank: limit them with CUDA_VISIBLE_DEVICES, not --gpu"
        )
    if backend not in ("auto", "cuda"):
        raise InputError(f"--gpu cannot go with --backend {backend}")
    from gpulife import backends

    backends.select_gpu(gpu)
    return "cuda"


def _shares(text: str | None) -> float | list[float] | None:
    if text is None:
        return None
    try:
        return [float(part) for part in text.split(",")] if "," in text else float(text)
    except ValueError:
        raise InputError(f"--density is a number from 0 to 1, or one for each state, not {text!r}") from None


class Start(NamedTuple):
    """The options that say what to simulate, and on which backend."""

    pattern: Annotated[
        str | None, typer.Argument(metavar="PATTERN", help=f"{PATTERN_HELP} Without one, a random soup.")
    ] = None
    rule: RuleText = None
    size: Size = None
    density: Density = None
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="The seed of a soup, and of chance. Default: drawn, and reported."),
    ] = None
    update_probability: UpdateProbability = None
    noise: Noise = None
    backend: Backend = "auto"
    gpu: Gpu = None
    storage: Annotated[
        str, typer.Option(metavar="KIND", help="For the unbounded plane: dense, tree (HashLife) or auto.")
    ] = "auto"
    tree_memory: Annotated[
        int | None,
        typer.Option(
            metavar="SIZE",
            parser=amount_of_memory,
            help="The most for a tree, such as 8G. Default: half of what is free.",
        ),
    ] = None

    def source(self) -> "Source":
        from gpulife.runs.source import Source
        from gpulife.space import Storing

        storing = Storing(self.storage, self.tree_memory)
        given = {"update": self.update_probability, "noise": self.noise}
        chances = {name: value for name, value in given.items() if value is not None}
        return Source(
            self.pattern,
            self.rule,
            self.size,
            _shares(self.density),
            self.seed,
            mpi.ranks(),
            storing,
            chances,
        )

    def open(self, default_size: tuple[int, ...] | None = None) -> "Universe":
        return self.source().open(choose_backend(self.backend, self.gpu), default_size)

    def open_to_show(self) -> "Universe":
        """As `open`, but a soup with no size has about a million cells."""
        from gpulife.render.scene import million_cells
        from gpulife.rules import parse_rule

        return self.open(million_cells(parse_rule(self.rule or "Life")) if self.pattern is None else None)


class Appearance(NamedTuple):
    """The options that say how `view` and `render` draw the cells."""

    region: Annotated[
        str | None, picture(metavar="X,Y,W,H", help="The cells to show. Default: all of them.")
    ] = None
    palette: Annotated[
        str | None,
        picture(
            metavar="NAME", help="aurora, ember, mono or paper. Default: the rule's own colours, or aurora."
        ),
    ] = None
    activity: Annotated[
        bool, picture_flag("--activity", help="Colour recent change, so that it stands out from ash.")
    ] = False
    true_states: Annotated[
        bool, picture_flag("--true-states", help="Show a B0 rule's background, even if it strobes.")
    ] = False
    slice: Annotated[
        int | None, picture(metavar="Z", help="One slice of a 3D grid. Default: a projection of them all.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The same, as the functions `view` and `render` take them."""
        try:
            region = None if self.region is None else [int(part) for part in self.region.split(",")]
        except ValueError:
            raise InputError(f"a region is X,Y,WIDTH,HEIGHT in whole numbers, not {self.region!r}") from None
        return self._asdict() | {"region": region}


# A command that has a parameter of one of these types takes all of its fields as options.
GROUPS = (Start, Appearance)
