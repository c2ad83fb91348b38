"""Stepping rules that vary with the generation or by chance, a generation a pass, on `cpu` and `cuda`.

Ordinary steppers do the stepping, one for each of the rule's turns. The draws of a choice among rules fill
the selector planes before the step. Other draws follow it: one undoes it for the cells that were not to be
updated, and one flips cells for noise.
"""

from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.draws import Recipe, generation_words, recipe_for
from gpulife.backends.packed.choice import choose_stepper
from gpulife.backends.packed.layout import Layout, record_type
from gpulife.backends.packed.stepper import Stepper
from gpulife.rules import Rule, Topology
from gpulife.rules.families.stochastic import FIRST_CHOICE, NOISE, UPDATE, Choice, Noisy
from gpulife.text import counted

# What a draw does to the cells that it picks: write a number in the source's selector planes, copy them from
# the source to the target, or flip them in the target.
SELECT, KEEP, FLIP = range(3)

MOMENT = record_type("seed", "generation", "tag")  # the last two are `generation_words`
DRAW = record_type(
    *("top", "bottom"),  # rows, counted from the first that is held
    *("stream", "digits", "threshold", "inverted", "action", "first_plane", "planes", "number"),
    "otherwise",  # the number to select for the other cells, or -1 to leave them
    "is_sparse",  # whether only the cells of events can change
)


class Draw(NamedTuple):
    stream: int
    recipe: Recipe
    action: int
    number: int = 0
    otherwise: int = -1

    @property
    def is_sparse(self) -> bool:
        return not self.recipe.digits and not self.recipe.inverted and self.otherwise < 0

    @property
    def operations(self) -> float:
        """Roughly, for each word of cells."""
        return 7 * self.recipe.digits + 4 * (not self.is_sparse) + 2

    def record(self, layout: Layout, rows: range) -> np.ndarray:
        """For these rows of `layout.span`, which has margins between slices."""
        ends = (divmod(row, layout.slice_rows) for row in (rows.start, rows.stop))
        top, bottom = (z * layout.height + min(y, layout.height) for z, y in ends)
        planes = (layout.planes, layout.region_planes) if self.action == SELECT else (0, layout.planes)
        effect = self.action, *planes, self.number, self.otherwise, self.is_sparse
        return np.array([(top, bottom, self.stream, *self.recipe[:3], *effect)], DRAW)


def draws_of(rule: Rule) -> tuple[list[Draw], list[Draw]]:
    """Those before the step, and those after it."""
    if isinstance(rule, Noisy):
        chances = (UPDATE, 1 - Fraction(rule.update), KEEP), (NOISE, Fraction(rule.noise), FLIP)
        after = [Draw(stream, recipe_for(chance), action) for stream, chance, action in chances if chance]
        return draws_of(rule.inner)[0], after
    if not isinstance(rule, Choice):
        return [], []
    (likeliest, _), *others = rule.draws
    return [
        Draw(stream, recipe_for(share), SELECT, number, likeliest if stream == FIRST_CHOICE else -1)
        for stream, (number, share) in enumerate(others, FIRST_CHOICE)
    ], []


def stacked_limits(draws: list[Draw]) -> np.ndarray:
    """A row for each draw."""
    limits = np.zeros((len(draws), max([1, *(len(draw.recipe.limits) for draw in draws)])), np.uint32)
    for row, draw in zip(limits, draws, strict=True):
        row[: len(draw.recipe.limits)] = draw.recipe.limits
    return limits


class VaryingStepper(Stepper):
    def __init__(self, machine: Any, rule: Rule, topology: Topology, rows: range) -> None:
        self.turns = [choose_stepper(machine, turn, topology, rows, fuses=False) for turn in rule.turns]
        super().__init__(machine, rule, topology, rows)
        for turn in self.turns:
            turn.layout = self.layout
        self.before, self.after = draws_of(rule)
        self.name = " then ".join(turn.name for turn in self.turns)
        self.name += " with choices" * bool(self.before) + " with noise" * bool(self.after)
        self.tracked_width = self.turns[0].tracked_width
        self.moment = np.zeros(1, MOMENT)  # Launches that are planned once read it each time that they run.

    def layout_for(self, topology: Topology, rows: range) -> Layout:
        layouts = [turn.layout_for(topology, rows) for turn in self.turns]
        margin, min_bundles = max(each.margin for each in layouts), max(each.min_bundles for each in layouts)
        return replace(layouts[0], margin=margin, min_bundles=min_bundles)

    def begin(self, seed: int, generation: int) -> None:
        self.moment[0] = seed - (seed >> 63 << 64), *generation_words(generation)

    def turn(self, generation: int) -> Any:
        return self.turns[generation % len(self.turns)]

    def prepare(self, source: Any, target: Any, generations: int) -> None:
        for generation, turn in enumerate(self.turns):
            turn.prepare(source, target, 1)
            self.advance(source, target, range(1), 1, generation, None)

    def operations_per_word(self) -> float:
        stepping = sum(turn.operations_per_word() for turn in self.turns) / len(self.turns)
        return stepping + sum(draw.operations for draw in (*self.before, *self.after))

    def describe(self) -> str:
        draws = len(self.before) + len(self.after)
        turns = "; then ".join(dict.fromkeys(turn.describe() for turn in self.turns))
        return turns + (f", with {counted(draws, 'random draw')}" if draws else "")

    def source_code(self) -> str:
        return "\n".join(turn.source_code() for turn in self.turns)
