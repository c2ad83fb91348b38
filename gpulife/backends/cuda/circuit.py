"""Stepping by a rule's circuit on a CUDA device, with kernels/step.cu."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, cached_property
from operator import neg

import numpy as np

from gpulife.backends.cuda.device import Device, Kernel, Launch
from gpulife.backends.cuda.records import PASS
from gpulife.backends.cuda.sass import Cost, Listing, alu_count
from gpulife.backends.cuda.stepper import SHORTEST_PASS, CudaStepper
from gpulife.backends.cuda.tuning import ranked, remember, remembered
from gpulife.backends.cuda.variants import Circuit, Variant, band_rows, warps_for
from gpulife.backends.cuda.windows import WINDOW_LANES, WindowList
from gpulife.backends.packed.stepper import Changes
from gpulife.backends.words import Array
from gpulife.rules import Rule, Topology
from gpulife.text import counted

_SECONDS_WORTH_TUNING = 10  # of stepping; a trial takes a few, nearly all spent compiling


class CircuitStepper(CudaStepper):
    name = "circuit"
    tracked_width = 64 * (WINDOW_LANES - 1)

    def __init__(
        self, machine: Device, rule: Rule, topology: Topology, rows: range, fuses: bool = True
    ) -> None:
        self.circuit = Circuit.of(rule, topology.has_dead_edges)
        self.deepest = self.circuit.depths()[0] if fuses else 1
        super().__init__(machine, rule, topology, rows)
        self.depths = [depth for depth in self.circuit.depths() if depth <= self.deepest]
        trackable = [depth for depth in self.circuit.depths(tracked=True) if depth <= self.deepest]
        self.tracked_depth = next((depth for depth in trackable if depth % 3 == 0), trackable[0])
        self._tuned = remembered(machine, self._kind())
        operations = 32 * self.layout.plane_size * self.circuit.schedule.operations / 4
        seconds = operations / machine.operation_rate + SHORTEST_PASS / self.depths[0]
        self._generations_worth_tuning = _SECONDS_WORTH_TUNING / seconds
        self._kernels: dict[Variant, Kernel] = {}

    @cached_property
    def variant(self) -> Variant:
        """The trial's winner, or else the deepest that the compiler fits into registers."""
        if self._tuned:
            return Variant(*self._tuned)
        likely = [Variant(depth) for depth in self.depths[:3]]
        deepest = next((each for each in likely if not self._kernel(each).spilled_bytes), likely[-1])
        # On a small grid a warp throws away most of the rows that it steps, so fewer warps are better.
        band, _ = self._cut(deepest, len(self.layout.span))
        return deepest._replace(waves=0.5) if band < deepest.depth else deepest

    def _kind(self) -> str:
        """What the best variant depends on: rules and sizes that agree in this share one trial."""
        cost_class = round(math.log2(1 + self.circuit.schedule.operations / 16))
        size_class = round(math.log(self.layout.plane_size, 4))
        return f"step {self.rule.planes} {self.circuit.dead_edges} {self.depths} {cost_class} {size_class}"

    def variants(self) -> list[Variant]:
        """What a trial compares."""
        return [
            Variant(depth, waves, multiplies)
            for depth in self.depths[:3]
            for multiplies in (False, True)
            for waves in (0.5, 1, 2, 4)
        ]

    def depth_for(self, generations: int) -> int:
        return self.depths[bisect_left(self.depths, -min(generations, self.variant.depth), key=neg)]

    def wants_tuning(self, generations: int) -> bool:
        return generations > self._generations_worth_tuning and not self._tuned

    def tune(self, source: Array, target: Array, is_trusted: Callable[[Variant], bool]) -> None:
        @cache
        def launches(variant: Variant) -> list[Launch]:
            return [self._bind(variant, source, target, self.layout.span, 0)]

        def run(variant: Variant) -> int:
            self.machine.run(launches(variant))
            return variant.depth

        if not self._tuned:
            self.variant = next(filter(is_trusted, ranked(self.machine, self.variants(), run)), self.variant)
            self._tuned = list(self.variant)
            remember(self.machine, self._kind(), self.variant)

    def prepare(self, source: Array, target: Array, generations: int) -> None:
        for depth in self.depths_in(generations):
            self._kernel(self._variant_for(depth))

    def _variant_for(self, depth: int) -> Variant:
        return self.variant if depth == self.variant.depth else Variant(depth)

    def _kernel(self, variant: Variant) -> Kernel:
        if variant not in self._kernels:
            self._kernels[variant] = self.machine.kernel("step.cu", "step", self.circuit.text(variant))
        return self._kernels[variant]

    @cached_property
    def _windows(self) -> WindowList:
        return WindowList(self.machine, self.layout, self.tile_width)

    def worth_tracking(self, depth: int) -> float:
        # A window also steps the cells around it.
        return min(0.6, super().worth_tracking(depth))

    def launches(
        self, source: Array, target: Array, rows: range, depth: int, generation: int, changes: Changes | None
    ) -> list[Launch]:
        if not changes:
            return [self._bind(self._variant_for(depth), source, target, rows, generation)]
        text = self.circuit.text(Variant(depth, multiplies=self.variant.multiplies))
        return self._windows.launches(text, source, target, rows, self._job(rows, 0, generation), changes)

    def _cut(self, variant: Variant, rows: int) -> tuple[int, int]:
        """The height of the bands, and the warps that they need."""
        warps = int(variant.waves * self.machine.resident_warps(self._kernel(variant)))
        band = band_rows(rows, self.layout.bundles, warps, variant.depth)
        return band, warps_for(rows, self.layout.bundles, band)

    def _job(self, rows: range, band: int, generation: int) -> np.ndarray:
        return np.array([(rows.start, rows.stop, band, *self.edges(generation), 2, 2**31)], PASS)

    def _bind(self, variant: Variant, source: Array, target: Array, rows: range, generation: int) -> Launch:
        band, warps = self._cut(variant, len(rows))
        job = self._job(rows, band, generation)
        return self._kernel(variant).bind(32 * warps, source, target, self.layout.record, job)

    def describe(self) -> str:
        generations = counted(self.variant.depth, "generation")
        return f"circuit of {self.circuit.gates:g} LOP3 gates a cell, {generations} a pass"

    def source_code(self) -> str:
        return self.circuit.text(self.variant)

    def operations_per_word(self) -> float:
        return self.circuit.gates

    def cost(self) -> Cost:
        kernel, layout, depth = self._kernel(self.variant), self.layout, self.variant.depth
        assert isinstance(kernel, Listing)
        band, warps = self._cut(self.variant, len(layout.span))
        turns, loop = -(-(band // 2 + depth) // 2), alu_count(kernel.loops()[0])
        kept_words = depth * layout.rows * layout.width / 32
        one_thread = alu_count(kernel.instructions) + (turns - 1) * loop
        moved = 4 * layout.size * (1 + 4 * turns / band)
        return Cost(
            32 * warps * one_thread / kept_words, moved / kept_words, kernel, one_thread, kept_words, 2
        )
