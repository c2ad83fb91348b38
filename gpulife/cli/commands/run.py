"""gpulife run"""

import json
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from gpulife.cli import fail, mpi, options, provenance, tables
from gpulife.cli.census_report import save_census, show_census
from gpulife.cli.delivery import deliver
from gpulife.errors import InputError
from gpulife.runs.durations import parse_duration

if TYPE_CHECKING:
    from gpulife.runs.audience import Audience
    from gpulife.runs.report import Report

UNFINISHED = 75  # EX_TEMPFAIL: try again later
_STANDARD_OUTPUT = ("-", "/dev/stdout")

_measurement_flag = partial(options.flag, rich_help_panel="Measurements")
_measurement_file = partial(options.file, rich_help_panel="Measurements")
_long_runs = partial(typer.Option, rich_help_panel="Long runs")


def run(
    start: options.Start,
    generations: Annotated[int | None, options.generations(help="How far to step. Default: 1000.")] = None,
    output: Annotated[str | None, options.output(help="Save the last generation, such as ash.rle.")] = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    until_settled: Annotated[
        bool,
        _measurement_flag("--until-settled", help="Stop once the grid is periodic, or at --generations."),
    ] = False,
    census: Annotated[bool, _measurement_flag("--census", help="Count the objects that are left.")] = False,
    census_output: Annotated[Path | None, _measurement_file(help=options.CENSUS_HELP)] = None,
    stats: Annotated[
        Path | None, _measurement_file(help="Stream population, density and activity to a CSV file.")
    ] = None,
    stats_every: Annotated[
        str | None,
        options.stats_every(
            help="Generations between samples; log for ten a decade, or such as log:20; or off. "
            "Default: auto, which is 100 at first and grows with the run.",
            rich_help_panel="Measurements",
        ),
    ] = None,
    observe: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Record too: states, entropy[:WxH], correlation[:R] or clusters. May be repeated.",
            rich_help_panel="Measurements",
        ),
    ] = None,
    plot: Annotated[Path | None, _measurement_file(help="Draw the statistics as .png, .svg or .pdf.")] = None,
    log_axes: options.LogAxes = None,
    checkpoint: Annotated[
        str | None, _long_runs(metavar="PATH", help="Save to this folder, and resume from it if it exists.")
    ] = None,
    checkpoint_every: Annotated[
        str | None, _long_runs(metavar="TIME", help="Time between checkpoints. Default: 10m.")
    ] = None,
    time_limit: Annotated[
        str | None, _long_runs(metavar="TIME", help="Stop stepping after this long, such as 11h30m.")
    ] = None,
    serve: Annotated[
        str | None,
        options.serve(
            help="Let browsers watch, on PORT or HOST:PORT. 0 picks a port.", rich_help_panel="Watching"
        ),
    ] = None,
    movie: Annotated[
        Path | None,
        options.file(help="Film a time-lapse: .mp4, .gif or f%04d.png.", rich_help_panel="Watching"),
    ] = None,
    frame_every: Annotated[
        int | None, options.number(help="Generations a frame. Default: 100.", rich_help_panel="Watching")
    ] = None,
) -> int:
    """Step a random soup or a pattern, with no window."""
    if "" in (checkpoint, output):  # as an unset shell variable leaves it
        raise InputError(f"the path for {'--output' if output == '' else '--checkpoint'} is empty")
    if "-" in (checkpoint, str(stats)):
        raise InputError("--checkpoint and --stats take a path, not -; for statistics, /dev/stdout will do")
    if checkpoint_every is not None and checkpoint is None:
        raise InputError("--checkpoint-every needs --checkpoint PATH")
    if observe and not (stats or plot or checkpoint):
        raise InputError("--observe needs --stats FILE or --plot FILE")
    if frame_every is not None and movie is None:
        raise InputError("--frame-every needs --movie FILE")
    census = census or census_output is not None
    if (as_json or census) and output in _STANDARD_OUTPUT:
        raise InputError(f"--output {output} cannot share standard output with --json or --census")
    from gpulife.runs.loop import carry_out, how_to_go_on
    from gpulife.runs.plan import Plan

    interval = Plan.checkpoint_every if checkpoint_every is None else parse_duration(checkpoint_every)
    plan = Plan(
        start.source(),
        backend=options.choose_backend(start.backend, start.gpu),
        generations=generations,
        time_limit=None if time_limit is None else parse_duration(time_limit),
        until_settled=until_settled,
        census=census,
        output=output,
        checkpoint=Path(checkpoint) if checkpoint else None,
        checkpoint_every=interval,
        stats=stats,
        stats_every=stats_every,
        observe=[name for text in observe or () for name in text.split(",")],
        plot=plot,
        movie=movie,
        frame_every=frame_every,
        quiet=quiet,
    )
    with mpi.ranks().own(partial(_audience, serve, plan.checkpoint)) as audience:
        report = carry_out(plan, partial(provenance.record_universe, stats), audience)
    deliver(
        partial(_show, report, as_json, sys.stderr if output in _STANDARD_OUTPUT else sys.stdout),
        partial(mpi.ranks().first, partial(_save_census, report, census_output)),
        partial(mpi.ranks().first, partial(_save_plot, report, plot, log_axes)),
        earlier=report.failures,
    )
    if not report.unfinished:
        return 0
    reached = f"the time limit came at generation {report.universe.generation:,}"
    return fail(f"{reached}; {how_to_go_on(plan)}", UNFINISHED)


def _audience(place: str | None, checkpoint: Path | None) -> "AbstractContextManager[Audience | None]":
    if place is None or mpi.ranks().rank:
        return nullcontext()
    from gpulife.web.live_run import LiveRun

    return LiveRun(place, checkpoint)


def _save_plot(report: "Report", path: Path | None, log_axes: str | None) -> None:
    if path and report.stats is not None:
        report.stats.plot(path, log_axes=log_axes)


def _save_census(report: "Report", path: Path | None) -> None:
    if path and report.census is not None:
        save_census(report.census, path, report.universe)


def _show(report: "Report", as_json: bool, stream: TextIO) -> None:
    if as_json:
        print(json.dumps(report.record()))
    elif not any(isinstance(failure, BrokenPipeError) for failure in report.failures):
        tables.show_fields(report.summary(), stream)
        if report.census is not None:
            print()
            show_census(report.census)
