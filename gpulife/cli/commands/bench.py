"""gpulife bench"""

import contextlib
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gpulife.cli import mpi, options
from gpulife.cli.delivery import deliver
from gpulife.errors import BackendError, GpulifeError, InputError
from gpulife.files import partial_path
from gpulife.runs.durations import parse_duration
from gpulife.runs.progress import Progress

_Texts = list[str] | None


def bench(
    saved: Annotated[
        _Texts,
        typer.Argument(
            metavar="SAVED.json",
            help="Compare these results, and time nothing. --rule, --size and so on pick among them.",
        ),
    ] = None,
    rules: Annotated[_Texts, options.rule(help="Time this rule. May be repeated.")] = None,
    families: Annotated[
        _Texts,
        typer.Option(
            "--family", metavar="NAME", help="Time this family, such as Life or Sparse. Default: all of them."
        ),
    ] = None,
    sizes: Annotated[_Texts, options.size(metavar="WxH", help="Use this size. May be repeated.")] = None,
    backends: Annotated[
        _Texts, options.backend(help="cuda, cpu, numpy or bgolly. Default: all that work.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The engine that speed-ups are over. Default: bgolly, or else the slowest."
        ),
    ] = None,
    gpu: options.Gpu = None,
    time: Annotated[
        str, typer.Option(metavar="TIME", help="About how long to step for each figure.")
    ] = "0.3s",
    effective: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Also time N generations with settled tiles skipped."),
    ] = None,
    patterns: Annotated[
        _Texts, options.file("--pattern", help="Time this pattern on the unbounded plane. May be repeated.")
    ] = None,
    generations: Annotated[
        int | None, options.generations(help="How far to take a sparse pattern. Default: 2^20 for a file.")
    ] = None,
    output: Annotated[Path | None, options.output(help="Save the results as .json or .csv.")] = None,
    plot: options.Plot = None,
    as_json: options.Json = False,
) -> None:
    """Time every backend, and Golly, on the same soups, and check that they agree."""
    from gpulife.bench.comparison import check_baseline
    from gpulife.cli.bench_report import BenchFile, open_saved, report

    choice = rules or [], families or [], sizes or [], backends or []
    if saved:
        if output or as_json or effective or patterns or generations or gpu is not None:
            raise InputError(
                "saved results go only with --rule, --family, --size, --backend, --baseline and --plot"
            )
        machines = open_saved(saved, *choice)
        check_baseline(baseline, sorted({timing.engine for each in machines for timing in each.timings}))
        report(machines, baseline, plot)
    else:
        seconds, ranks = parse_duration(time), mpi.ranks()
        options.choose_backend("auto", gpu)
        from gpulife.bench.measure import benchmark, blank_results

        results = blank_results(backends or [], ranks)
        check_baseline(baseline, list(results.hardware))
        machines, file = [results], BenchFile(results, None if ranks.rank else output)
        say = Progress().say
        try:
            for _ in benchmark(results, *choice, seconds, say, ranks, effective, patterns or [], generations):
                file.keep()
        except (KeyboardInterrupt, GpulifeError, MemoryError, OSError) as error:
            if file.kept:
                error.add_note(f"the finished figures are in {file.kept}")
            with contextlib.suppress(GpulifeError, OSError):
                report(machines, baseline, partial_path(plot) if plot and plot.is_file() else plot, as_json)
            raise
        deliver(file.finish, partial(report, machines, baseline, plot, as_json))
    if wrong := next(filter(None, (machine.disagreement() for machine in machines)), None):
        raise BackendError(wrong)
