"""A universe's cells at one generation, packed, to go back to."""

import math

from gpulife.backends.box import Box
from gpulife.backends.memory import free_host_memory, require_room
from gpulife.backends.words import Array, pieces
from gpulife.formats import Pattern
from gpulife.formats.pattern import Block
from gpulife.rules import Topology
from gpulife.universe import Universe

# Up to this size a GPU's snapshot stays on the card, where it costs next to no time.
_DEVICE_BYTES = 1 << 29


def require_room_for(snapshots: int, universe: Universe) -> None:
    def bytes_for(topology: Topology) -> int:
        return snapshots * universe.grid.rule.planes * math.prod(topology.shape) // 8

    where = "this machine, to keep the earlier states that date its settling,"
    require_room(universe.grid.topology, bytes_for, free_host_memory(), where)


class Snapshot:
    def __init__(self, universe: Universe) -> None:
        self.generation = universe.generation
        grid = universe.grid
        if not universe.bounded:
            blocks = [Block(64 * w.start, r.start, 0, block) for r, w, block in universe.box.pieces()]
            x, y = universe.origin
            self._pattern = Pattern(
                universe.width, universe.height, lambda: iter(blocks), grid.rule.states, x=x, y=y
            )
            return
        on_device = 8 * grid.rule.planes * len(grid.rows) * len(grid.words) <= _DEVICE_BYTES
        self._blocks: list[tuple[int, int, Array]] = []
        for rows, words in pieces(grid.rows, grid.words):
            block = grid.read_words(rows, words)
            self._blocks.append((rows.start, words.start, block if on_device else grid.to_host(block)))

    def restore(self, universe: Universe) -> None:
        """Ctrl-C waits for this, since half of one generation and half of another would be no grid at all."""
        try:
            self._write(universe)
        except KeyboardInterrupt:
            self.restore(universe)
            raise

    def _write(self, universe: Universe) -> None:
        grid = universe.grid
        if universe.bounded:
            for row, word, block in self._blocks:
                grid.write_words(row, word, grid.xp.asarray(block))
            universe.generation = self.generation
            return
        Box.whole(grid).clear()
        universe.generation = self.generation
        pattern, topology = self._pattern, universe.topology
        if pattern.width and pattern.height:
            universe.place(pattern, 0 if topology.width else pattern.x, 0 if topology.height else pattern.y)
