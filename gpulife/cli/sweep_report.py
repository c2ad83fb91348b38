"""A sweep's results on the terminal, as JSON and as a plot."""

import json
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulife.analysis.sweeps.results import CLASSES, COLUMNS, Sweep
from gpulife.cli import tables
from gpulife.text import counted, printable, rate_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 50
_MOST_CURVES = 8
_MOST_POINTS = 300_000


def every_row(result: Sweep) -> tables.Table:
    return tables.Table(COLUMNS, result.rows())


def print_json(result: Sweep) -> None:
    head = {
        "backend": result.backend,
        "universes": len(result),
        "seconds": result.seconds,
        "cell_updates_per_second": result.cell_updates / result.seconds,
    }
    sys.stdout.write(json.dumps(head).removesuffix("}") + ', "rows": ')
    tables.write_json_rows(every_row(result), sys.stdout)
    print("}")


def show(result: Sweep, is_saved: bool) -> None:
    """Every row if they are few, or else a summary."""
    has_few = len(result) <= _MOST_LINES
    tables.show(_listing(result) if has_few else _summary(result))
    universes = counted(len(result), "universe")
    print(
        f"\n{universes} of {result.size} to generation {result.generations:,}, in {result.seconds:,.2f} s on "
        f"{result.backend}: {rate_text(result.cell_updates / result.seconds)} cell updates/s"
    )
    if unsettled := np.count_nonzero(result.period == 0):
        print(f"{unsettled:,} had not repeated by then, and so have no lifespan")
    if has_few:
        print(f"replay the first: {printable(result.command(0))}")
    elif not is_saved:
        print("--output rows.csv saves a row for each")


def _listing(result: Sweep) -> tables.Table:
    columns = [name for name in COLUMNS if name not in ("size", "generations", "population")]
    # As text, what replays a row is neither rounded nor broken by commas.
    rows = [
        [str(row[name]) if name in ("density", "seed") else row[name] for name in columns] for row in result
    ]
    return tables.Table([name.replace("_", " ") for name in columns], rows)


def _mean_lifespan(result: Sweep, axes: tuple[int, ...]) -> np.ndarray:
    """Of the universes that have one."""
    settled = np.count_nonzero(result.period, axis=axes, keepdims=True)
    return result.outcomes.lifespan.sum(axes, keepdims=True) / np.where(settled, settled, np.nan)


def _summary(result: Sweep) -> tables.Table:
    """A line for each rule and density, pooling either or both where that would take too many."""
    rules, densities, _ = result.shape
    by_rule = rules <= _MOST_LINES
    by_density = densities * (rules if by_rule else 1) <= 2 * _MOST_LINES + 1
    axes = (*[0] * (not by_rule), *[1] * (not by_density), 2)
    counts = [np.sum(result.class_numbers == number, axes, keepdims=True) for number in range(len(CLASSES))]
    means = [each.mean(axes, keepdims=True) for each in (result.final_density, result.activity)]
    lifespans = _mean_lifespan(result, axes)
    rows = [
        [
            result.rules[place[0]] if by_rule else f"{rules:,} rules",
            str(result.densities[place[1]]) if by_density else f"{densities:,} densities",
            *(int(each[place]) for each in counts),
            None if np.isnan(lifespans[place]) else float(lifespans[place]),
            *(float(each[place]) for each in means),
        ]
        for place in np.ndindex(lifespans.shape)
    ]
    return tables.Table(["rule", "density", *CLASSES, "mean lifespan", "final density", "activity"], rows)


def draw(result: Sweep, figure: "Figure") -> None:
    """Against density if that varies, else a map of the rules if they do, else the lifespans' spread."""
    rules, densities, seeds = result.shape
    subject = printable(result.rules[0]) if rules == 1 else f"{rules:,} rules"
    soups = f", {seeds:,} seeds" if seeds > 1 else ""
    figure.suptitle(f"{subject} on {result.size}{soups}, to generation {result.generations:,}")
    (_draw_densities if densities > 1 else _draw_rules if rules > 1 else _draw_lifespans)(result, figure)


def _draw_densities(result: Sweep, figure: "Figure") -> None:
    by_rule, order = len(result.rules) <= _MOST_CURVES, np.argsort(result.densities)
    pooled = (2,) if by_rule else (0, 2)
    curves = {
        "mean lifespan of the settled": _mean_lifespan(result, pooled),
        "mean final density": result.final_density.mean(pooled, keepdims=True),
    }
    for axes, (name, values) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        lines = axes.plot(result.densities[order], values[:, order, 0].T, marker=".")
        axes.set(xlabel="starting density", ylabel=name, ylim=(0, None))
    if len(lines) > 1:
        figure.legend(lines, map(printable, result.rules), loc="outside lower center", ncols=4, frameon=False)


def _draw_rules(result: Sweep, figure: "Figure") -> None:
    axes = figure.subplots()
    drawn = np.random.default_rng(0).choice(len(result), min(len(result), _MOST_POINTS), replace=False)
    x, y, classes = (
        each.ravel()[drawn] for each in (result.final_density, result.activity, result.class_numbers)
    )
    size = float(np.clip(300 / np.sqrt(len(drawn)), 1, 6))
    # The commonest first, so that it hides no other.
    counts = np.bincount(result.class_numbers.ravel())
    for number in np.argsort(-counts)[: np.count_nonzero(counts)]:
        style: dict[str, Any] = {
            "color": f"C{number}",
            "markersize": size,
            "markeredgewidth": 0,
            "rasterized": True,
        }
        label = f"{CLASSES[number]} ({counts[number]:,})"
        axes.plot(x[classes == number], y[classes == number], "o", label=label, **style)
    axes.set(xlabel="final density", ylabel="activity")
    figure.legend(loc="outside right center", frameon=False, markerscale=6 / size)


def _draw_lifespans(result: Sweep, figure: "Figure") -> None:
    axes, lifespans = figure.subplots(), result.outcomes.lifespan[result.period > 0]
    longest = int(lifespans.max(initial=0))
    width = 1 + longest // 60
    axes.hist(lifespans, range(0, longest + width + 1, width))
    unsettled = len(result) - len(lifespans)
    axes.set(
        xlabel=f"lifespan ({unsettled:,} had not settled)" if unsettled else "lifespan", ylabel="universes"
    )
