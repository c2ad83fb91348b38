"""The scalar observables by name, and their course over time."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpulife.analysis.checks import require_universe
from gpulife.analysis.observables.clusters import cluster_sizes
from gpulife.analysis.observables.statistics import block_entropy, correlation, state_counts
from gpulife.analysis.sampling import Sampling
from gpulife.arguments import whole_number
from gpulife.backends.memory import require_result_room
from gpulife.errors import InputError
from gpulife.results import Result, Table
from gpulife.text import counted
from gpulife.universe import Universe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALWAYS = ("generation", "population", "density", "activity")
_MOST_LABELS = 12
_BYTES_A_VALUE = 64  # while it is a Python object


def _states(universe: Universe) -> dict[str, Any]:
    return {f"state_{state}": count for state, count in enumerate(state_counts(universe).tolist())}


def _entropy(universe: Universe, block: str = "2") -> dict[str, Any]:
    return {"entropy" if block == "2" else f"entropy_{block}": block_entropy(universe, block)}


def _correlation(universe: Universe, r_max: str = "1") -> dict[str, Any]:
    if not universe.bounded:
        raise InputError("the correlation over time needs a bounded grid: give a size")
    values = correlation(universe, int(r_max)).tolist()
    return {f"correlation_{r}": value for r, value in enumerate(values) if r}


def _clusters(universe: Universe) -> dict[str, Any]:
    found = cluster_sizes(universe)
    return {"clusters": found.total, "largest_cluster": found.largest}


class _Scalar(NamedTuple):
    measure: Callable[..., dict[str, Any]]  # gives a value for each of its columns
    argument: str = ""  # a pattern for what may follow its name


_SCALARS = {
    "states": _Scalar(_states),
    "entropy": _Scalar(_entropy, r"(?::([0-9]{1,2}(?:x[0-9]{1,2})?))?"),
    "correlation": _Scalar(_correlation, r"(?::([1-9][0-9]{0,8}))?"),
    "clusters": _Scalar(_clusters),
}


def _measure_for(name: str) -> Callable[[Universe], dict[str, Any]]:
    for known, (measure, argument) in _SCALARS.items():
        if found := re.fullmatch(known + argument, str(name)):
            return lambda universe: measure(universe, *filter(None, found.groups()))
    raise InputError(f"cannot observe {name!r}: choose from states, entropy[:WxH], correlation[:R], clusters")


def sample(universe: Universe, population: int, changed: int, names: Sequence[str] = ()) -> dict[str, Any]:
    """A row of statistics: the columns of ALWAYS, and those of each observable that is named."""
    cells = universe.space.box.area
    values = universe.generation, population, population / max(cells, 1), changed / max(cells, changed, 1)
    row: dict[str, Any] = dict(zip(ALWAYS, values, strict=True))
    for measure in [_measure_for(name) for name in names]:
        row |= measure(universe)
    return row


@dataclass(frozen=True, repr=False)
class TimeSeries(Result):
    """`series["density"]` is a column's array, with an entry for each sample."""

    columns: dict[str, np.ndarray]
    title: str = ""

    def __getitem__(self, column: str) -> np.ndarray:
        return self.columns[column]

    def table(self) -> Table:
        return Table.of(**self.columns)

    def draw(self, figure: "Figure") -> None:
        from matplotlib.ticker import EngFormatter

        panels = {"population": ["population"], "share of cells": ["density", "activity"]}
        for name in list(self.columns)[len(ALWAYS) :]:
            panels.setdefault(re.sub(r"_\d.*", "", name).replace("_", " "), []).append(name)
        figure.set_size_inches(7, 1 + 2 * len(panels))
        generation, all_axes = self["generation"].astype(float), figure.subplots(len(panels), sharex=True)
        for axes, (label, names) in zip(all_axes, panels.items(), strict=True):
            for name in names:
                # No step leads to the first row, so its activity is no measurement.
                shown = slice(name == "activity", None)
                axes.plot(
                    generation[shown], self[name][shown], marker="." * (len(generation) <= 50), label=name
                )
            axes.set(ylabel="cells" if label == "state" else label)
            axes.grid(alpha=0.3)
            if 1 < len(names) <= _MOST_LABELS:
                axes.legend(frameon=False, ncols=1 + len(names) // 5)
        counts, shares, *_ = all_axes
        counts.set(title=self.title, ylim=(0, None))
        counts.yaxis.set_major_formatter(EngFormatter())
        if self["density"].all() and self["activity"][1:].all():
            shares.set_yscale("log")
        all_axes[-1].set(xlabel="generation")

    def __repr__(self) -> str:
        generation, names = self["generation"], list(self.columns)[1:]
        listed = ", ".join(names if len(names) <= 6 else [*names[:5], "..."])
        return (
            f"<TimeSeries of {listed}: {counted(len(generation), 'sample')} to generation {generation[-1]:,}>"
        )


def time_series(
    universe: Universe, generations: int, every: int | str = 100, observe: str | Iterable[str] = ()
) -> TimeSeries:
    """Step a universe, and sample it as `run --stats` does. `every` is as for `--stats-every`.

    `observe` adds any of `states`, `entropy[:WxH]`, `correlation[:R]` and `clusters`.
    """
    require_universe("time_series", universe)
    generations = whole_number("generations", generations, below=universe.space.longest_step)
    sampling = Sampling.of(every, start=universe.generation)
    names = [observe] if isinstance(observe, str) else list(observe)
    with universe.lock:
        span = universe.generation, universe.generation + generations
        rows = [sample(universe, universe.population, 0, names)]
        needed = _BYTES_A_VALUE * len(rows[0]) * sampling.most_between(*span)
        universe.space.ranks.each(partial(require_result_room, needed, "take fewer samples"))
        for generation in islice(sampling.between(*span), 1, None):
            universe.step(generation - 1 - universe.generation)
            rows.append(sample(universe, *universe.step_counting(), names))
    return TimeSeries({name: np.array([row[name] for row in rows]) for name in rows[0]})
