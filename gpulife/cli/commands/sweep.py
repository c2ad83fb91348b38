"""gpulife sweep"""

import contextlib
import re
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gpulife.cli import mpi, options, provenance, tables
from gpulife.cli.delivery import deliver
from gpulife.errors import GpulifeError, InputError
from gpulife.runs.progress import Progress
from gpulife.text import counted

_MOST_DENSITIES = 10**6


def sweep(
    rule: Annotated[
        list[str] | None,
        options.rule(
            help="A rule, a range such as B3/S23..B38/S238, or all: every Life-like rule. "
            "May be repeated. Default: Life."
        ),
    ] = None,
    size: Annotated[
        list[str] | None,
        options.size(
            help="Each universe: a torus, unless the rule says otherwise. May be repeated. Default: 64x64."
        ),
    ] = None,
    density: Annotated[
        list[str] | None,
        options.density(
            help="A density, a list such as 0.3,0.5, or FIRST:LAST:STEP. May be repeated. Default: 0.5."
        ),
    ] = None,
    update_probability: Annotated[
        list[str] | None,
        options.update_probability(
            help="The chance that a cell follows the rule, or several, as for --density."
        ),
    ] = None,
    noise: Annotated[
        list[str] | None, options.noise(help="The chance that a cell is then flipped, or several.")
    ] = None,
    probability: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=P", help="Any other of the rule's, such as infection=0.1:0.5:0.05."),
    ] = None,
    seeds: Annotated[int, options.number("--seeds", "-n", help="Soups for each rule and density.")] = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="The first seed; the others follow it.")] = 0,
    generations: Annotated[int, options.generations(help="How far to step.")] = 1000,
    backend: options.Backend = "auto",
    gpu: options.Gpu = None,
    output: Annotated[
        Path | None,
        options.output(
            help="Save every row as .csv or .json. If it is interrupted, the same command goes on."
        ),
    ] = None,
    stats: Annotated[
        Path | None, options.file(help="Save the mean density and activity over time as .csv or .json.")
    ] = None,
    stats_every: Annotated[
        str | None,
        options.stats_every(help="Sample each universe so often: a number, log, or such as log:20."),
    ] = None,
    plot: options.Plot = None,
    log_axes: options.LogAxes = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Step many small soups, over rules, probabilities, densities and seeds, and say what became of each."""
    densities = _listed(density or ["0.5"], "density", "densities")
    given = {"update": update_probability or [], "noise": noise or []}
    for setting in probability or []:
        name, has_values, values = setting.partition("=")
        if not has_values:
            raise InputError(f"--probability takes NAME=P, such as infection=0.1:0.5:0.05, not {setting!r}")
        given.setdefault(name.strip().lower(), []).append(values)
    axes = {name: _listed(texts, "probability", "probabilities") for name, texts in given.items() if texts}
    if seeds < 1:
        raise InputError(f"--seeds must be 1 or more, not {seeds}")
    ranks = mpi.ranks()
    from gpulife.analysis.sweeps.running import blank_sweeps, fill
    from gpulife.backends import shared_backend
    from gpulife.cli import sweep_report
    from gpulife.cli.sweep_file import SweepFile, facts_of

    chosen = shared_backend(options.choose_backend(backend, gpu), ranks)
    every = 100 if stats and stats_every is None else stats_every
    seed_range = range(seed, seed + seeds)
    results = blank_sweeps(
        rule or "B3/S23", size or [None], densities, seed_range, generations, chosen.name, every, axes
    )
    file = SweepFile(output, results, ranks) if output else None

    def show() -> None:
        if ranks.rank or not any(result.finished.any() for result in results):
            return
        if as_json:
            sweep_report.print_json(results)
        else:
            sweep_report.show(results, is_saved=output is not None)

    def save_means(path: Path) -> None:
        tables.save(sweep_report.means_over_time(results), path)
        provenance.record(path, **facts_of(results))

    def report(done: int, total: int, cell_updates_per_second: float) -> None:
        progress.update(done, cell_updates_per_second)

    try:
        with (
            contextlib.closing(Progress(quiet, unit="universe")) as progress,
            file.growing() if file else contextlib.nullcontext(),
        ):
            if file and file.resumed:
                progress.say(f"resuming from {counted(file.resumed, 'row')} in {file.earlier[-1]}")
            progress.start(file.resumed if file else 0, sum(map(len, results)))
            fill(results, chosen, ranks, report, file.add if file else lambda result, numbers: None)
    except (KeyboardInterrupt, GpulifeError, MemoryError):
        with contextlib.suppress(OSError):
            show()
        raise
    if not ranks.rank:
        deliver(
            file.finish if file else None,
            show,
            partial(save_means, stats) if stats else None,
            partial(results.plot, plot, log_axes=log_axes) if plot else None,
        )


def _listed(texts: list[str], one: str, many: str) -> list[float]:
    return [value for text in texts for part in text.split(",") for value in _shares(part, one, many)]


def _shares(text: str, one: str, many: str) -> list[float]:
    """Decimal steps, so that 0.1:0.3:0.1 gives the 0.3 that one would type to replay a row."""
    parts = [part.strip() for part in text.split(":")]
    if len(parts) not in (1, 3) or not all(
        re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE]-?\d{1,3})?", p) for p in parts
    ):
        raise InputError(f"a {one} is a number from 0 to 1, or FIRST:LAST:STEP, not {text!r}")
    if len(parts) == 1:
        return [float(text)]
    first, last, step = map(Decimal, parts)
    if step <= 0 or last < first:
        raise InputError(f"the {many} {text} must rise from FIRST to LAST, by a STEP above 0")
    if last - first > step * _MOST_DENSITIES:
        raise InputError(f"the {many} {text} are more than {_MOST_DENSITIES:,}")
    return [float(first + number * step) for number in range(int((last - first) // step) + 1)]
