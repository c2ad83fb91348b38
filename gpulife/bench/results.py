"""What one machine measured, and its JSON."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gpulife.errors import InputError
from gpulife.text import printable

GOLLY = "bgolly"
# Slowest first, so that each can afford to repeat what those before it did.
ENGINES = (GOLLY, "numpy", "cpu", "cuda")


@dataclass
class Timing:
    """One engine on one soup."""

    name: str  # of the family, or else the rule
    rule: str  # with its grid
    size: str
    cells: int
    engine: str
    kernel: str
    generations: int
    seconds: float
    hardware_limit: float | None = None
    agreement: dict[str, bool] = field(default_factory=dict)  # with each engine that it was compared with
    ranks: int = 1
    halo_share: float | None = None  # of the time, that the average rank spent waiting on halos
    halo_bytes: int | None = None  # that a rank sends in a full pass
    effective_generations: int | None = None
    effective_rate: float | None = None  # over those, with settled tiles skipped but counted as updated

    @property
    def rate(self) -> float:
        return self.cells * self.generations / self.seconds

    @property
    def share(self) -> float | None:
        return self.rate / self.hardware_limit if self.hardware_limit else None

    def compared(self, agreed: bool) -> str:
        return ", ".join(engine for engine, same in self.agreement.items() if same == agreed)

    def record(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rule": self.rule,
            "size": self.size,
            "cells": self.cells,
            "backend": self.engine,
            "kernel": self.kernel,
            "generations": self.generations,
            "seconds": self.seconds,
            "cell_updates_per_second": self.rate,
            "hardware_limit": self.hardware_limit,
            "share_of_limit": self.share,
            "ranks": self.ranks,
            "halo_wait_share": self.halo_share,
            "halo_bytes": self.halo_bytes,
            "agrees_with": self.compared(agreed=True),
            "differs_from": self.compared(agreed=False),
            "effective_generations": self.effective_generations,
            "effective_cell_updates_per_second": self.effective_rate,
        }

    @classmethod
    def from_record(cls, row: dict[str, Any]) -> "Timing":
        """As much as a table or a plot shows."""
        compared = {True: row["agrees_with"], False: row["differs_from"]}
        return cls(
            name=printable(row["name"]),
            rule=printable(row["rule"]),
            size=printable(row["size"]),
            cells=int(_positive(row["cells"])),
            engine=ENGINES[ENGINES.index(row["backend"])],
            kernel=printable(row["kernel"]),
            generations=int(_positive(row["generations"])),
            seconds=_positive(row["seconds"]),
            hardware_limit=_optional(row["hardware_limit"]),
            agreement={name: same for same, names in compared.items() for name in names.split(", ") if name},
            ranks=int(row["ranks"]),
            halo_share=_optional(row["halo_wait_share"]),
            effective_rate=_optional(row["effective_cell_updates_per_second"]),
        )


class Race(NamedTuple):
    """A pattern on the unbounded plane, beside Golly."""

    name: str
    rule: str
    generations: int
    storage: str  # in which it ended
    seconds: float
    golly_algorithm: str | None = None
    golly_seconds: float | None = None
    agrees: bool | None = None  # cell for cell, with Golly

    @classmethod
    def from_record(cls, row: dict[str, Any]) -> "Race":
        return cls(**row)._replace(
            name=printable(row["name"]),
            rule=printable(row["rule"]),
            generations=int(row["generations"]),
            seconds=_positive(row["seconds"]),
            golly_seconds=_optional(row["golly_seconds"]),
        )


@dataclass
class Results:
    setting: dict[str, Any]  # the software, the processor, and the soups' density and seed
    hardware: dict[str, str]  # of each engine
    timings: list[Timing] = field(default_factory=list)
    races: list[Race] = field(default_factory=list)
    file: str = ""  # that they were read from

    def device(self, engine: str) -> str:
        """An engine's hardware in a few words."""
        # Files from 0.1 name the processor only if `cpu` was timed.
        processor = self.hardware.get("cpu", self.setting.get("processor", self.setting["system"]))
        if engine == "cuda":
            device = self.hardware[engine].split(", ")[0]
        elif engine == "cpu":
            device = ", ".join(processor.split(", ")[:2])
        else:
            device = f"{processor.split(', ')[0]}, 1 thread"
        ranks = self.timings[0].ranks if self.timings else 1
        return device if ranks == 1 else f"{ranks} ranks, each {device}"

    def disagreement(self) -> str | None:
        for timing in self.timings:
            if others := timing.compared(agreed=False):
                return f"{timing.engine} and {others} reached different cells under {timing.rule}"
        race = next((race for race in self.races if race.agrees is False), None)
        return f"gpulife and {GOLLY} reached different cells from {race.name}" if race else None

    def record(self) -> dict[str, Any]:
        return self.setting | {
            "hardware": self.hardware,
            "agree": not self.disagreement(),
            "results": [timing.record() for timing in self.timings],
            "sparse": [race._asdict() for race in self.races],
        }

    @classmethod
    def load(cls, path: Path) -> "Results":
        try:
            record = json.loads(path.read_bytes())
            names = [*{"processor"} & set(record), "gpulife", "system", "density", "seed"]
            timings = [Timing.from_record(row) for row in record["results"]]
            engines = [*record["hardware"], *(timing.engine for timing in timings)]
            return cls(
                {name: printable(record[name]) for name in names},
                {name: printable(record["hardware"][name]) for name in engines},
                timings,
                [Race.from_record(row) for row in record["sparse"]],
                printable(path),
            )
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            raise InputError(f"{path} is not the JSON that `gpulife bench --output` saves") from None


def _positive(value: Any) -> float:
    if not 0 < float(value) < math.inf:
        raise ValueError(value)
    return float(value)


def _optional(value: Any) -> float | None:
    return _positive(value) if value else None
