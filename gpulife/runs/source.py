"""Where a run starts: a pattern or a soup."""

from dataclasses import dataclass

from gpulife.errors import InputError
from gpulife.rules import parse_rule
from gpulife.universe import Universe

DEFAULT_RULE = "B3/S23"
DEFAULT_DENSITY = 0.5


@dataclass(frozen=True)
class Source:
    """What the user asked for. None stands for what was left out."""

    pattern: str | None = None
    rule: str | None = None
    size: tuple[int, ...] | None = None  # width, height and perhaps depth
    density: float | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.pattern is not None and (self.density, self.seed) != (None, None):
            raise InputError("--density and --seed make a soup, so they cannot go with a pattern")

    def open(self, backend: str, default_size: tuple[int, ...] | None = None) -> Universe:
        """`default_size` serves a soup whose size is in neither the options nor the rule."""
        if self.pattern is not None:
            import gpulife

            return gpulife.load(self.pattern, rule=self.rule, size=self.size, backend=backend)
        rule = parse_rule(DEFAULT_RULE if self.rule is None else self.rule)
        size = self.size or (rule.topology.shape[::-1] if rule.topology else default_size)
        if size is None:
            raise InputError("give a pattern, or a size for a random soup, such as --size 4096x4096")
        density = DEFAULT_DENSITY if self.density is None else self.density
        return Universe.soup(*size, rule=rule, density=density, seed=self.seed, backend=backend)
