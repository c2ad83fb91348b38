"""gpulife search"""

import contextlib
import json
from functools import partial, reduce
from operator import add as added
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpulife.cli import mpi, options, provenance, tables
from gpulife.cli.delivery import deliver
from gpulife.errors import GpulifeError, InputError
from gpulife.runs.progress import Progress

if TYPE_CHECKING:
    from gpulife.analysis import Search


def search(
    soups: Annotated[int | None, options.number("--soups", "-n", help="How many soups to run.")] = None,
    rule: Annotated[str | None, options.rule(help="Any rule that has a census. Default: Life.")] = None,
    symmetry: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as C1, C4_4, D2_+1 or D8_1. Default: C1.")
    ] = None,
    seed: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="The soups' seed. Default: drawn at random, and reported."),
    ] = None,
    add: Annotated[
        list[Path] | None, options.file(help="Add the JSON of an earlier search. May be repeated.")
    ] = None,
    checkpoint: Annotated[
        str | None, options.file(help="Save progress as JSON. If it is stopped, the same command goes on.")
    ] = None,
    output: Annotated[
        Path | None, options.output(help="Save everything as .json, or the census as .csv.")
    ] = None,
    plot: Annotated[Path | None, options.file(help="Draw the rarest finds as .png, .svg or .pdf.")] = None,
    backend: Annotated[
        str, options.backend(help="auto takes the GPU, beside the cores, for a search that is long enough.")
    ] = "auto",
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Run many of apgsearch's soups on the open plane, and count what they leave."""
    if soups is None and (not add or seed is not None or checkpoint):
        raise InputError("say how many soups to run, such as --soups 100000")
    from gpulife import analysis
    from gpulife.cli import search_report
    from gpulife.rules import parse_rule

    ranks = mpi.ranks()
    earlier = ranks.first(lambda: reduce(added, map(analysis.Search.read, add))) if add else None
    rule = rule or (earlier.rule if earlier else "Life")
    symmetry = symmetry or (earlier.symmetry if earlier else "C1")
    latest: Search | None = None

    def whole(found: "Search") -> "Search":
        return earlier + found if earlier else found

    def show(found: "Search") -> None:
        if as_json:
            print(json.dumps(found.record()))
        else:
            search_report.show(found)

    def report(found: "Search") -> None:
        nonlocal latest
        if latest is None:
            whole(found)  # which refuses a search that could not be added, before it starts
            progress.start(found.soups, soups)
        for line in search_report.news(latest, found):
            progress.say(line)
        progress.update_count(found.soups)
        latest = found

    try:
        with contextlib.closing(Progress(quiet, unit="soup")) as progress:
            found = (
                analysis.Search(parse_rule(rule).text, symmetry, {})
                if soups is None
                else analysis.search(
                    soups,
                    rule,
                    symmetry=symmetry,
                    seed=seed,
                    checkpoint=checkpoint,
                    progress=report,
                    backend=backend,
                    comm=ranks,
                )
            )
    except (KeyboardInterrupt, GpulifeError, MemoryError):
        if latest and latest.soups and not ranks.rank:
            with contextlib.suppress(OSError):
                show(whole(latest))
        raise
    if soups and found.soups < soups:
        Progress().say(
            f"gpulife: stopped after {found.soups} soups, since nearly all explode or never settle"
        )
    found = whole(found)
    if not ranks.rank:
        deliver(
            partial(_save, found, output) if output else None,
            partial(show, found),
            partial(found.plot, plot) if plot else None,
        )


def _save(found: "Search", path: Path) -> None:
    if path.suffix.lower() == ".json":
        found.save(path)
    else:
        tables.save(found.table(), path)
        provenance.record(path, rule=found.rule, symmetry=found.symmetry, seeds=found.seeds)
