"""What `gpulife bench` prints, and the files that it reads and writes."""

import contextlib
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from gpulife.bench.comparison import Comparison, Contender, chosen, times_text
from gpulife.bench.results import Race, Results, Timing
from gpulife.cli import mpi, provenance, tables
from gpulife.cli.delivery import deliver
from gpulife.errors import InputError
from gpulife.files import is_stream, partial_path, user_path
from gpulife.runs.durations import duration_text
from gpulife.text import rate_text


class BenchFile:
    """Saved after each figure, so that any stop keeps it. Only a whole benchmark replaces an older file."""

    def __init__(self, results: Results, path: Path | None) -> None:
        self.results, self.path = results, path
        self.kept: Path | None = None

    def keep(self) -> None:
        if self.path and not is_stream(self.path):
            place = self.kept or (partial_path(self.path) if self.path.exists() else self.path)
            with contextlib.suppress(InputError):  # `finish` reports it, and the table is still printed
                self._save(place)
                self.kept = place

    def finish(self) -> None:
        if self.path:
            self._save(self.path)
            if self.kept and self.kept != self.path:
                self.kept.unlink(missing_ok=True)
                provenance.path_for(self.kept).unlink(missing_ok=True)

    def _save(self, path: Path) -> None:
        record = self.results.record()
        rows = record["results"] or record["sparse"]
        if path.suffix.lower() == ".json":
            tables.save_json(record, path)
        else:
            tables.save(tables.Table(list(rows[0]), [list(row.values()) for row in rows]), path)
        provenance.record(path, rule=list(dict.fromkeys(row["rule"] for row in rows)), seed=record["seed"])


def open_saved(names: Sequence[str], *choice: Sequence[str]) -> list[Results]:
    """The figures in these files for a choice of rules, families, sizes and engines."""
    machines = [chosen(Results.load(user_path(name)), *choice) for name in dict.fromkeys(names)]
    if not any(machine.timings or machine.races for machine in machines):
        raise InputError("the saved results have no such rule, family, size or backend")
    return machines


def report(machines: list[Results], baseline: str | None, plot: Path | None, as_json: bool = False) -> None:
    """Print the figures, if there are any, and draw them."""
    comparison = Comparison(machines, baseline)
    if mpi.ranks().rank or not (comparison.soups or comparison.races):
        return
    deliver(
        partial(print, json.dumps(machines[0].record())) if as_json else partial(_show, comparison),
        partial(_draw, comparison, plot) if plot else None,
    )


def _draw(comparison: Comparison, path: Path) -> None:
    from gpulife.bench.plot import draw_bench

    tables.save_plot(path, partial(draw_bench, comparison=comparison))


def _show(comparison: Comparison) -> None:
    is_several = len(comparison.machines) > 1
    if not is_several:
        print(*(f"{engine}: {name}" for engine, name in comparison.machines[0].hardware.items()), sep="\n")
    if comparison.baseline:
        print(f"baseline: {comparison.baseline}, where it stepped the same rule and size")
    soups = [
        _soup_row(comparison, contender, soup[contender])
        for soup in comparison.soups.values()
        for contender in comparison.contenders
        if contender in soup
    ]
    races = [_race_row(*entry) for group in comparison.races.values() for entry in group.items()]
    for rows in filter(None, (soups, races)):
        columns = [name for name in rows[0] if any(row[name] for row in rows)]
        columns = [name for name in columns if is_several or name != "hardware"]
        print()
        tables.show(tables.Table(columns, [[row[name] for name in columns] for row in rows]))


def _soup_row(comparison: Comparison, contender: Contender, timing: Timing) -> dict[str, str]:
    wrong, speed_up = timing.compared(agreed=False), comparison.speed_up(timing)
    over = f"over {comparison.baseline.engine}" if comparison.baseline else ""
    return {
        "rule": timing.name[:30],
        "size": timing.size,
        "backend": timing.engine,
        "hardware": contender.device,
        "updates/s": rate_text(timing.rate).rjust(9),
        over: times_text(speed_up).rjust(len(over)) if speed_up else "",
        "of limit": "" if timing.share is None else f"{timing.share:8.0%}",
        "effective, skipping": rate_text(timing.effective_rate).rjust(9) if timing.effective_rate else "",
        "halo wait": "" if timing.halo_share is None else f"{timing.halo_share:9.1%}",
        "agrees with": f"NO: differs from {wrong}"
        if wrong
        else timing.compared(agreed=True) or "(not compared)",
    }


def _race_row(device: str, race: Race) -> dict[str, str]:
    return {
        "pattern": race.name[-30:],
        "generations": f"{race.generations:,}",
        "hardware": device,
        "storage": race.storage,
        "gpulife": duration_text(race.seconds),
        "bgolly": duration_text(race.golly_seconds) if race.golly_seconds else "",
        "over bgolly": times_text(race.golly_seconds / race.seconds) if race.golly_seconds else "",
        "same cells": "(not compared)" if race.agrees is None else "yes" if race.agrees else "NO",
    }
