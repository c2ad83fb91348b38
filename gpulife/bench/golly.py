"""Timing Golly's command-line program on a case."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from gpulife.backends.memory import free_host_memory
from gpulife.bench.results import GOLLY
from gpulife.bench.suite import Case
from gpulife.rules import Rule
from gpulife.rules.files.rulefile import rule_folders
from gpulife.universe import Universe, load

# Each algorithm, fastest first, with a rough rate on a dense soup: enough to choose a number of generations.
_ALGORITHMS = {
    "QuickLife": 2e9,
    "Larger than Life": 1e8,
    "Generations": 1e7,
    "JvN": 1e7,
    "Super": 1e7,
    "RuleLoader": 1e7,
}
_TIMESTAMP = re.compile(r"^([0-9.e+-]+) [0-9,]+$", re.MULTILINE)
_TIMEOUT_SECONDS = 120


class GollyRun(NamedTuple):
    algorithm: str
    generations: int
    seconds: float
    cells: Universe  # somewhere on the grid: bgolly's files hold no position


def find() -> str | None:
    return shutil.which(GOLLY)


def run(program: str, case: Case, backend: str, seconds: float) -> GollyRun | None:
    """None if no algorithm of this Golly takes the rule. `backend` makes the soup, and holds the result."""
    if case.rule.dimensions != 2 or case.rule.region_planes or case.rule.varies_in_time:
        return None
    # An even number, for B0 rules.
    attempts = {
        name: 2 * max(1, min(500, round(seconds * rate / case.cells / 2)))
        for name, rate in _ALGORITHMS.items()
    }
    return _first_to_run(program, case.soup(backend), "rle", attempts, _TIMEOUT_SECONDS + 10 * seconds)


def run_far(program: str, start: Universe, generations: int, own_seconds: float) -> GollyRun | None:
    """In one step, by a hashing algorithm."""
    attempts = dict.fromkeys(("HashLife", "Generations", "JvN", "Super", "RuleLoader"), generations)
    return _first_to_run(program, start, "mc", attempts, _TIMEOUT_SECONDS + 30 * own_seconds)


def _first_to_run(
    program: str, start: Universe, suffix: str, attempts: dict[str, int], timeout: float
) -> GollyRun | None:
    """Try each algorithm, for its number of generations, until one takes the rule."""
    rule, megabytes = start.space.rule.on(start.topology), max(500, free_host_memory() // 2 >> 20)
    with tempfile.TemporaryDirectory() as scratch:
        start.save(Path(scratch, f"start.{suffix}"))
        rules = _rule_folder(program, rule, Path(scratch))
        for algorithm, generations in attempts.items():
            options = [
                "-a",
                algorithm,
                "-m",
                start.generation + generations,
                "-s",
                f"{rules}/",
                "-M",
                megabytes,
            ]
            options += ["-i", generations] * (suffix == "mc")
            try:
                finished = subprocess.run(
                    [program, *map(str, options), "-b", "-q", "-o", f"end.{suffix}", f"start.{suffix}"],
                    cwd=scratch,
                    capture_output=True,
                    text=True,
                    errors="replace",
                    timeout=timeout,
                )
            except subprocess.TimeoutExpired:
                return None
            times = [float(time) for time in _TIMESTAMP.findall(finished.stdout)]
            if finished.returncode == 0 and len(times) > 1:
                cells = load(Path(scratch, f"end.{suffix}"), rule, backend=start.backend)
                return GollyRun(algorithm, generations, times[-1] - times[0], cells)
    return None


def _rule_folder(program: str, rule: Rule, scratch: Path) -> Path:
    """The one folder in which bgolly will look for a rule's table."""
    name = f"{rule.text}.rule"
    if rule.rule_file:
        (scratch / name).write_text(rule.rule_file, encoding="utf-8")
        return scratch
    home = Path(program).resolve().parent
    folders = [home / "Rules", home.parent / "share" / "golly" / "Rules", *rule_folders(())]
    return next((folder.resolve() for folder in folders if (folder / name).is_file()), scratch)
