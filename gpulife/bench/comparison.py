"""Results from one machine or several, grouped so that only like is compared with like."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gpulife.arguments import sides
from gpulife.bench.results import ENGINES, GOLLY, Race, Results, Timing
from gpulife.errors import InputError

SPARSE_FAMILY = "Sparse"


class Contender(NamedTuple):
    """An engine on one machine."""

    engine: str
    device: str

    def __str__(self) -> str:
        return f"{self.engine} on {self.device}"


class Comparison:
    """Every speed-up is over one baseline, and only where that stepped the same rule on the same grid."""

    def __init__(self, machines: Sequence[Results], baseline: str | None = None) -> None:
        self.machines = machines
        self.soups: dict[tuple[str, str], dict[Contender, Timing]] = {}  # by rule and size
        self.races: dict[tuple[str, str, int], dict[str, Race]] = {}  # by pattern, and then by device
        self.golly_devices: dict[str, str] = {}  # for each of those, where Golly ran
        for machine in machines:
            for timing in machine.timings:
                contender = Contender(timing.engine, self._device(machine, timing.engine))
                self.soups.setdefault((timing.rule, timing.size), {})[contender] = timing
            for race in machine.races:
                device = self._device(machine, _racer(machine, race))
                self.races.setdefault(race[:3], {})[device] = race
                self.golly_devices[device] = self._device(machine, GOLLY)
        timed = list(dict.fromkeys(contender for soup in self.soups.values() for contender in soup))
        self.contenders = sorted(timed, key=self._standing, reverse=True)
        # By default the slowest engine, on the machine where it stepped the most soups.
        timed.sort(key=lambda contender: -sum(contender in soup for soup in self.soups.values()))
        choices = [
            each for name in ([baseline] if baseline else ENGINES) for each in timed if each.engine == name
        ]
        self.baseline = choices[0] if choices and len(timed) > 1 else None

    def _standing(self, contender: Contender) -> tuple[int, float]:
        """Its engine, and then its best rate, so that bars shorten down a panel."""
        rates = [soup[contender].rate for soup in self.soups.values() if contender in soup]
        return ENGINES.index(contender.engine), max(rates)

    def _device(self, machine: Results, engine: str) -> str:
        """With the file's name, if another file has other figures for the same hardware."""
        device, jobs = machine.device(engine), _jobs(machine, engine)
        rivals = [other for other in self.machines if other is not machine and jobs & _jobs(other, engine)]
        return f"{device} ({machine.file})" if any(r.device(engine) == device for r in rivals) else device

    def speed_up(self, timing: Timing) -> float | None:
        baseline = self.baseline and self.soups[timing.rule, timing.size].get(self.baseline)
        return timing.rate / baseline.rate if baseline else None


def _jobs(machine: Results, engine: str) -> set[object]:
    soups = [timing.rule for timing in machine.timings if timing.engine == engine]
    return {*soups, *(race[:3] for race in machine.races if engine in (GOLLY, _racer(machine, race)))}


def _racer(machine: Results, race: Race) -> str:
    """The backend on which the pattern ended. A tree is always on the CPU."""
    return "cuda" if race.storage == "dense" and "cuda" in machine.hardware else "cpu"


def times_text(ratio: float) -> str:
    return f"{float(f'{ratio:.3g}'):,.0f}x" if ratio >= 10 else f"{ratio:.2g}x"


def check_baseline(baseline: str | None, engines: Sequence[str]) -> None:
    if baseline and baseline not in engines:
        raise InputError(f"the baseline is one of the engines timed ({', '.join(engines)}), not {baseline!r}")


def chosen(
    saved: Results,
    rules: Sequence[str],
    families: Sequence[str],
    sizes: Sequence[str],
    engines: Sequence[str],
) -> Results:
    """The saved figures that these options would have timed. An empty choice stands for all."""
    from gpulife.rules import parse_rule

    names = {name.lower() for name in families}
    texts = {parse_rule(rule).text for rule in rules}
    grids = {sides(size) for size in sizes}

    def is_chosen(timing: Timing) -> bool:
        grid = sides(timing.size)
        is_named = timing.name.lower() in names or timing.rule.rpartition(":")[0] in texts
        has_size = grid in grids or (len(set(grid)) == 1 and grid[:1] in grids)
        return (
            (is_named or not (names or texts))
            and (has_size or not grids)
            and (timing.engine in engines or not engines)
        )

    keeps_races = SPARSE_FAMILY.lower() in names or not (rules or families or sizes or engines)
    return replace(saved, timings=list(filter(is_chosen, saved.timings)), races=saved.races * keeps_races)
