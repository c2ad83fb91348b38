"""The options that the commands share, most of which say what to simulate and where."""

import contextlib
import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpulife.cli import job
from gpulife.errors import InputError

if TYPE_CHECKING:
    from gpulife.runs.source import Source
    from gpulife.universe import Universe

Pattern = Annotated[
    str | None,
    typer.Argument(
        metavar="PATTERN",
        help="A pattern file, a checkpoint, a name such as glider, an apgcode, or - for standard input. "
        "Without one, a random soup.",
        show_default=False,
    ),
]
RuleText = Annotated[
    str | None,
    typer.Option(
        "--rule",
        "-r",
        metavar="RULE",
        help="Such as B36/S23, WireWorld, B3/S23:P100,100 or a .rule file. Default: the pattern's, or Life.",
    ),
]
Size = Annotated[
    str | None,
    typer.Option(
        "--size", "-s", metavar="WxH[xD]", help="The grid: a torus, unless the rule says otherwise."
    ),
]
Density = Annotated[
    float | None,
    typer.Option("--density", "-d", metavar="P", help="A soup's share of live cells, 0 to 1. Default: 0.5."),
]
Seed = Annotated[
    int | None,
    typer.Option("--seed", metavar="N", help="A soup's seed. Default: drawn at random, and reported."),
]
Backend = Annotated[
    str,
    typer.Option(
        "--backend",
        "-b",
        metavar="NAME",
        help="auto (a working GPU, else the CPU), cuda, cpu, numpy or cuda-emulated.",
    ),
]
Gpu = Annotated[
    int | None, typer.Option("--gpu", metavar="N", min=0, help="Run on this GPU, counting from 0.")
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def count(text: str) -> int:
    """A parser for options that takes 1e6 and 1,000,000, as results show it, as well as 1000000."""
    if re.fullmatch(r"[0-9]{1,3}(,[0-9]{3})+", str(text)):  # a default comes as a number
        text = text.replace(",", "")
    try:
        return int(text)
    except ValueError:
        with contextlib.suppress(ValueError):
            if float(text).is_integer():
                return int(float(text))
    raise typer.BadParameter(f"{text!r} is not a whole number")


def generations(meaning: str) -> Any:
    """The option, whose help and default differ between commands."""
    return typer.Option("--generations", "-g", metavar="N", parser=count, help=meaning)


def choose_backend(backend: str, gpu: int | None) -> str:
    """The backend to ask for, having selected the GPU. Naming a GPU rules out the fall-back to the CPU."""
    if gpu is None:
        return backend
    if job.ranks().size > 1:
        raise InputError(
            "each rank takes a GPU by its local rank: limit them with CUDA_VISIBLE_DEVICES, not --gpu"
        )
    if backend not in ("auto", "cuda"):
        raise InputError(f"--gpu cannot go with --backend {backend}")
    from gpulife import backends

    backends.select_gpu(gpu)
    return "cuda"


def source_of(
    pattern: str | None, rule: str | None, size: str | None, density: float | None, seed: int | None
) -> "Source":
    from gpulife.runs.source import Source

    return Source(pattern, rule, size, density, seed, job.ranks())


def open_universe(
    pattern: str | None = None,
    rule: str | None = None,
    size: str | None = None,
    density: float | None = None,
    seed: int | None = None,
    backend: str = "auto",
    gpu: int | None = None,
    *,
    default_size: int | tuple[int, ...] | None = None,
) -> "Universe":
    """The universe that these options describe. `default_size` serves a soup with no size given."""
    return source_of(pattern, rule, size, density, seed).open(choose_backend(backend, gpu), default_size)
