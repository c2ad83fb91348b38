"""The benchmark's plot: a panel for each rule and size, with a bar for each engine and machine."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from gpulife.bench.comparison import Comparison, Contender, times_text
from gpulife.bench.results import GOLLY, Timing
from gpulife.runs.durations import duration_text
from gpulife.text import rate_text

_COLOURS = {"cuda": "#009e73", "cpu": "#0072b2", "gpulife": "#0072b2", "numpy": "#e69f00", GOLLY: "#8c8c8c"}
_NAMES = {"cuda": "gpulife cuda", "cpu": "gpulife cpu", "numpy": "NumPy reference", GOLLY: "Golly"}
_MOST_PANELS = 9  # with more, each rule is shown once
_GREY = "0.35"

_Soup = dict[Contender, Timing]


class _Panel(NamedTuple):
    title: str
    bars: dict[Contender, tuple[float, str]]  # the length of each, and its label


def draw_bench(figure: Figure, comparison: Comparison) -> None:
    """The soups or, if there are none, the sparse patterns."""
    if comparison.soups:
        _draw_soups(figure, comparison)
    else:
        _draw_races(figure, comparison)


def _draw_soups(figure: Figure, comparison: Comparison) -> None:
    def label(timing: Timing) -> str:
        speed_up = comparison.speed_up(timing)
        words = [rate_text(timing.rate)]
        words += [f"({times_text(speed_up)})"] if speed_up else []
        words += [timing.kernel] if timing.engine == GOLLY else []  # its algorithm
        words += ["WRONG CELLS"] if timing.compared(agreed=False) else []
        return "  ".join(words)

    panels = [
        _Panel(_title(_first(soup)), {who: (timing.rate, label(timing)) for who, timing in soup.items()})
        for soup in _shown(list(comparison.soups.values()))
    ]
    notes = [f"In brackets: the speed-up over {_name(comparison.baseline)}."] if comparison.baseline else []
    density = comparison.machines[0].setting["density"]
    notes.append(f"In each panel, all step the same fresh soup of density {density}; gpulife skips nothing.")
    notes.append("M, G, T: million, billion, trillion.")
    _draw(figure, "Cell updates a second", notes, comparison.contenders, panels, rate_text)


def _shown(soups: list[_Soup]) -> list[_Soup]:
    """All, or each rule on the largest grid that the most engines stepped, after the first rule's largest."""
    by_rule: dict[str, list[_Soup]] = {}
    for soup in soups:
        by_rule.setdefault(_first(soup).name, []).append(soup)
    groups = [sorted(group, key=lambda soup: _first(soup).cells) for group in by_rule.values()]
    if len(soups) <= _MOST_PANELS or len(groups) == 1:
        # Three rules fill a row, so each can keep a column.
        is_table = len(groups) == 3 and len(set(map(len, groups))) == 1
        return [soup for row in (zip(*groups, strict=True) if is_table else groups) for soup in row]
    shared = [max(reversed(group), key=len) for group in groups]
    return shared if groups[0][-1] is shared[0] else [groups[0][-1], *shared]


def _first(soup: _Soup) -> Timing:
    return next(iter(soup.values()))


def _title(timing: Timing) -> str:
    rule, _, grid = timing.rule.rpartition(":")
    name = rule if timing.name == rule else f"{timing.name}: {rule}"
    kind = "torus" if grid.startswith("T") else f":{grid}"
    return f"{_short(name)}\n{timing.size.replace('x', ' x ')} {kind}"


def _short(text: str) -> str:
    return text if len(text) <= 34 else f"{text[:27]}..."


def _name(contender: Contender, between: str = " on ") -> str:
    return f"{_NAMES.get(contender.engine, contender.engine)}{between}{contender.device}"


def _draw_races(figure: Figure, comparison: Comparison) -> None:
    panels = []
    for (name, rule, generations), races in comparison.races.items():
        bars = {}
        for device, race in races.items():
            label = duration_text(race.seconds)
            if race.golly_seconds:
                rival = Contender(GOLLY, comparison.golly_devices[device])
                bars[rival] = race.golly_seconds, duration_text(race.golly_seconds)
                label += f"  ({times_text(race.golly_seconds / race.seconds)})"
            bars[Contender("gpulife", device)] = (
                race.seconds,
                label + ", WRONG CELLS" * (race.agrees is False),
            )
        power = generations.bit_length() - 1
        goal = f"2^{power}" if power > 19 and generations == 2**power else f"{generations:,}"
        panels.append(_Panel(f"{_short(name[-34:])}\n{_short(f'{rule}, to generation {goal}')}", bars))
    contenders = sorted(
        dict.fromkeys(who for panel in panels for who in panel.bars), key=lambda c: c.engine == GOLLY
    )
    notes = ["In brackets: the speed-up over Golly's hashing algorithm on the same machine."]
    notes *= any(contender.engine == GOLLY for contender in contenders)
    _draw(figure, "Time on the unbounded plane: shorter is better", notes, contenders, panels, duration_text)


def _draw(
    figure: Figure,
    title: str,
    notes: Sequence[str],
    contenders: Sequence[Contender],
    panels: Sequence[_Panel],
    tick_text: Callable[[float], str],
) -> None:
    contenders = [who for who in contenders if any(who in panel.bars for panel in panels)]
    count = len(panels)
    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= _MOST_PANELS else 4
    rows = math.ceil(count / columns)
    pitch = 0.62 if rows == 1 else 0.46 if rows == 2 else 0.3
    width = max(12, 3.2 + 3.8 * columns) + 2.5 * (rows > 2)  # the names are then on one line
    figure.set_size_inches(width, 1.7 + rows * (0.9 + pitch * len(contenders)))
    figure.set_dpi(150 if count <= _MOST_PANELS else 110)
    figure.set_layout_engine("constrained", h_pad=0.1, w_pad=0.1)
    figure.suptitle(title, fontsize=20, fontweight="bold")
    figure.supxlabel(
        "\n".join([*notes[:-1], " ".join([*notes[-1:], "Log scale."])]), fontsize=12, color=_GREY
    )

    lengths = [length for panel in panels for length, _ in panel.bars.values()]
    start = math.floor(math.log10(min(lengths) / 2))
    span = max(1, math.log10(max(lengths)) - start)
    stride = math.ceil(span / (8 if columns == 1 else 3))
    ticks = [10.0**power for power in range(start, start + int(span) + 1) if power % stride == 0]
    room = 1.22 if columns == 1 else 1.45 if columns == 2 else 1.8  # for the longest bar's label
    names = [_name(who, ", " if rows > 2 else "\n") for who in contenders]
    grid = figure.subplots(rows, columns, squeeze=False).ravel()
    for number, (axes, panel) in enumerate(zip(grid, panels, strict=False)):
        for row, who in enumerate(contenders):
            length, label = panel.bars.get(who, (10.0**start, "not run"))
            axes.barh(row, length - 10.0**start, 0.72, left=10.0**start, color=_COLOURS[who.engine])
            colour = "black" if who in panel.bars else "0.6"
            axes.annotate(
                label,
                (length, row),
                (5, 0),
                textcoords="offset points",
                va="center",
                fontsize=13,
                color=colour,
            )
        axes.set(xscale="log", xlim=(10.0**start, 10 ** (start + span * room)), ylim=(len(names) - 0.5, -0.5))
        axes.set_xticks(ticks, list(map(tick_text, ticks)), fontsize=10, color=_GREY)
        axes.set_yticks(range(len(names)), names if number % columns == 0 else [""] * len(names), fontsize=12)
        axes.minorticks_off()
        axes.tick_params(left=False)
        axes.spines["bottom"].set_bounds(10.0**start, 10 ** (start + span))
        axes.set_title(panel.title, loc="left", fontsize=13, fontweight="bold")
    for axes in grid[count:]:
        axes.remove()
