"""gpulife sweep"""

import re
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gpulife.cli import job, sources, tables
from gpulife.errors import InputError
from gpulife.runs.progress import Progress

_MOST_DENSITIES = 10**6


def sweep(
    rule: Annotated[
        list[str] | None,
        typer.Option(
            "--rule",
            "-r",
            metavar="RULE",
            help="A rule, a range such as B3/S23..B38/S238, or all: every Life-like rule. "
            "May be repeated. Default: Life.",
        ),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(
            "--size",
            "-s",
            metavar="WxH[xD]",
            help="Each universe: a torus, unless the rule says otherwise. Default: 64x64.",
        ),
    ] = None,
    density: Annotated[
        list[str] | None,
        typer.Option(
            "--density",
            "-d",
            metavar="P",
            help="A density, a list such as 0.3,0.5, or FIRST:LAST:STEP. May be repeated. Default: 0.5.",
        ),
    ] = None,
    seeds: Annotated[
        int,
        typer.Option(
            "--seeds", "-n", metavar="N", parser=sources.count, help="Soups for each rule and density."
        ),
    ] = 1,
    seed: Annotated[
        int, typer.Option("--seed", metavar="N", help="The first seed; the others follow it.")
    ] = 0,
    generations: Annotated[int, sources.generations("How far to step.")] = 1000,
    backend: sources.Backend = "auto",
    gpu: sources.Gpu = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save every row as .csv or .json.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the results as .png, .svg or .pdf.")
    ] = None,
    as_json: sources.Json = False,
    quiet: sources.Quiet = False,
) -> None:
    """Step many small soups, over rules, densities and seeds, and say what became of each."""
    densities = [
        value for text in density or ["0.5"] for part in text.split(",") for value in _densities(part)
    ]
    if seeds < 1:
        raise InputError(f"--seeds must be 1 or more, not {seeds}")
    ranks = job.ranks()
    ranks.first(partial(tables.check_table_path, output))
    ranks.first(partial(tables.check_plot_path, plot))
    from gpulife.analysis import sweeps
    from gpulife.cli import sweep_report

    progress = Progress(quiet, unit="universe")
    try:
        result = sweeps.sweep(
            rule or "B3/S23",
            size,
            densities=densities,
            seeds=range(seed, seed + seeds),
            generations=generations,
            backend=sources.choose_backend(backend, gpu),
            comm=ranks,
            progress=partial(_show_progress, progress),
        )
    finally:
        progress.close()
    if ranks.rank:
        return
    if output:
        tables.save(sweep_report.every_row(result), output)
    if plot:
        tables.save_plot(plot, partial(sweep_report.draw, result))
    if as_json:
        sweep_report.print_json(result)
    else:
        sweep_report.show(result, is_saved=output is not None)


def _show_progress(progress: Progress, done: int, total: int, cell_updates_per_second: float) -> None:
    if not cell_updates_per_second:
        progress.start(0, total)
    progress.update(done, cell_updates_per_second)


def _densities(text: str) -> list[float]:
    """Decimal steps, so that 0.1:0.3:0.1 gives the 0.3 that one would type to replay a row."""
    parts = [part.strip() for part in text.split(":")]
    if len(parts) not in (1, 3) or not all(
        re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE]-?\d{1,3})?", p) for p in parts
    ):
        raise InputError(f"a density is a number from 0 to 1, or FIRST:LAST:STEP, not {text!r}")
    if len(parts) == 1:
        return [float(text)]
    first, last, step = map(Decimal, parts)
    if step <= 0 or last < first:
        raise InputError(f"the densities {text} must rise from FIRST to LAST, by a STEP above 0")
    if last - first > step * _MOST_DENSITIES:
        raise InputError(f"the densities {text} are more than {_MOST_DENSITIES:,}")
    return [float(first + number * step) for number in range(int((last - first) // step) + 1)]
