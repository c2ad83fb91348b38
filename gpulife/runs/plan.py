"""Everything that a run was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpulife.analysis.sampling import Sampling
from gpulife.arguments import whole_number
from gpulife.runs.source import Source
from gpulife.space.tree.quadtree import HIGHEST_LEVEL

DEFAULT_GENERATIONS = 1000
DEFAULT_FRAME_EVERY = 100


@dataclass(frozen=True)
class Plan:
    """Times are in seconds. `generations` counts from the source's start, however often the run resumes."""

    source: Source
    backend: str = "auto"
    generations: int | None = None
    time_limit: float | None = None
    until_settled: bool = False
    census: bool = False
    output: str | None = None
    checkpoint: Path | None = None
    checkpoint_every: float = 600
    stats: Path | None = None
    stats_every: int | str | None = None
    observe: Sequence[str] = ()
    plot: Path | None = None
    movie: Path | None = None
    frame_every: int | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        whole_number("--generations", self.generations or 0, below=2**HIGHEST_LEVEL)
        self.sampling(None)
        if self.frame_every is not None:
            whole_number("--frame-every", self.frame_every, 1, 2**HIGHEST_LEVEL)

    def sampling(self, earlier: int | str | None, start: int = 0) -> Sampling:
        """`earlier` is that of the run that is being resumed, and `start` its first generation."""
        every = (earlier or "auto") if self.stats_every is None else self.stats_every
        return Sampling.of(every, "--stats-every", start)

    def generation_limit(self, earlier: int | None) -> int | None:
        """None leaves the end to the clock. `earlier` is the limit of the run that is being resumed."""
        if self.generations is not None:
            return self.generations
        if self.until_settled:
            from gpulife.analysis import GENERATION_LIMIT

            return max(GENERATION_LIMIT, earlier or 0)
        return earlier if earlier is not None or self.time_limit is not None else DEFAULT_GENERATIONS
