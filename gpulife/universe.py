"""The public object."""

import math
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast, get_args

import numpy as np

from gpulife import formats
from gpulife.arguments import Size, rule_and_grid, topology_for, whole_number
from gpulife.backends import find_backend
from gpulife.backends.memory import require_result_room
from gpulife.backends.words import Array
from gpulife.errors import BackendError, GridTooLarge, InputError, RuleError
from gpulife.formats import Pattern, arrays
from gpulife.formats.checkpoint import reading as checkpoint
from gpulife.formats.placing import LIFE, home_of, paint, pattern_in, require_fit
from gpulife.index_arrays import select
from gpulife.indexing import Selection
from gpulife.parallel.ranks import Unsplittable, ranks_of
from gpulife.rules import Rule, RuleLike, Topology
from gpulife.rules.families.history import History
from gpulife.space import STORAGES, UNBOUNDED, SlowDigest, Space, create_space
from gpulife.space.box import SMALL_BOX, Mode
from gpulife.state_soups import Density, checked_density, fill_by_state

if TYPE_CHECKING:
    from gpulife.analysis import Census

Method = TypeVar("Method", bound=Callable[..., Any])


def _locked(method: Method) -> Method:
    @wraps(method)
    def locked(universe: "Universe", *arguments: Any, **options: Any) -> Any:
        with universe.lock:
            return method(universe, *arguments, **options)

    return cast(Method, locked)


class Universe:
    """A grid of cells, its rule and its generation. Make one with `soup`, `empty`, `from_array` or `load`.

    Given an mpi4py communicator `comm`, they split the grid among its ranks, which must then act alike.

    Threads take turns: each call holds `lock`. Hold it yourself to join calls, or to use `space`.
    """

    def __init__(self, space: Space, seed: int | None = None) -> None:
        self.space, self.lock = space, threading.RLock()
        self.seed = seed

    @property
    def seed(self) -> int | None:
        """That of the soup, and of a random rule's draws. If such a rule has none, one is drawn."""
        return self._seed

    @seed.setter
    @_locked
    def seed(self, seed: int | None) -> None:
        if seed is None and self.space.rule.is_random:
            seed = self.space.ranks.broadcast(secrets.randbits(32))
        self._seed = None if seed is None else whole_number("the seed", seed, below=2**64)
        self.space.seed = self._seed or 0

    @classmethod
    def soup(
        cls,
        width: int | None = None,
        height: int | None = None,
        depth: int | None = None,
        *,
        rule: RuleLike = LIFE,
        density: Density = 0.5,
        seed: int | None = None,
        backend: str = "auto",
        comm: Any = None,
    ) -> Self:
        """Random cells, the same on every backend for one seed. The size may come from the rule's suffix.

        `density` is the share of live cells, or a list of the shares of the states from 1 on.
        """
        ranks = ranks_of(comm)
        seed = whole_number(
            "the seed", ranks.broadcast(secrets.randbits(32)) if seed is None else seed, below=2**64
        )
        rule, size = rule_and_grid(rule), _size(width, height, depth)
        density, topology = checked_density(density, rule), topology_for(rule, size, grows=True)
        if topology is None or (size is None and not topology.is_bounded):
            raise InputError("a soup needs a size, or a rule with a grid suffix such as :T512,512")
        if not topology.is_bounded:
            patch = cls.soup(width, height, rule=rule.on(None), density=density, seed=seed, backend=backend)
            return cls(
                cls.from_pattern(pattern_in(patch.space.box), rule, None, backend, comm=ranks).space, seed
            )
        space = create_space(backend, rule, topology, ranks)
        if isinstance(density, list):
            fill_by_state(space, density, seed)
        else:
            space.fill_soup(density, seed)
        return cls(space, seed)

    @classmethod
    def empty(
        cls,
        width: int | None = None,
        height: int | None = None,
        depth: int | None = None,
        *,
        rule: RuleLike = LIFE,
        backend: str = "auto",
        comm: Any = None,
    ) -> Self:
        """Only the rule's background. With no size here or in the rule, it is the unbounded plane."""
        rule = rule_and_grid(rule)
        topology = topology_for(rule, _size(width, height, depth)) or UNBOUNDED
        return cls(_background(create_space(backend, rule, topology, ranks_of(comm))))

    @classmethod
    def from_array(
        cls,
        cells: Any,
        rule: RuleLike = LIFE,
        backend: str = "auto",
        *,
        seed: int | None = None,
        comm: Any = None,
    ) -> Self:
        """From [height, width] or [depth, height, width] states: a torus, unless the rule has a suffix."""
        rule = rule_and_grid(rule)
        if not hasattr(cells, "shape"):
            cells = arrays.as_array(cells)
        shape = tuple(cells.shape)
        arrays.check_shape(shape)
        topology = topology_for(rule, shape[::-1], grows=True)
        assert topology is not None
        if not topology.is_bounded:
            return cls.from_pattern(
                replace(Pattern.from_array(cells), true_states=True), rule, None, backend, comm=comm
            )
        space = create_space(backend, rule, topology, ranks_of(comm))
        for z, top, band in arrays.bands(arrays.as_array(cells, space.backend.xp), rule.states):
            space.write(z * topology.height + top, 0, band.reshape(-1, topology.width))
        return cls(space, seed)

    @classmethod
    def from_pattern(
        cls,
        pattern: Pattern,
        rule: RuleLike | None = None,
        size: Size | None = None,
        backend: str = "auto",
        *,
        comm: Any = None,
    ) -> Self:
        """A pattern under its own rule and on its own grid, unless others are given. See `load`."""
        rule, topology, pattern = home_of(pattern, rule, size)
        x, y = pattern.x + topology.width // 2, pattern.y + topology.height // 2
        room = range(y, y + pattern.height), range(x, x + pattern.width)
        sparse = pattern.sparse is not None
        space = create_space(backend, rule, topology, ranks_of(comm), pattern.generation, room, sparse)
        space = _background(space)
        background = 0 if pattern.true_states else space.background
        mode: Mode = "or" if pattern.array is None and background == space.background else "copy"
        paint(space, pattern, (x, y, pattern.z + (topology.depth or 0) // 2), mode, background)
        return cls(space)

    def step(self, generations: int = 1) -> None:
        """Advance. After Ctrl-C or GridTooLarge, the cells are whole, and `generation` is theirs."""
        with self.lock:  # The decorator would cost a short step twice as much as this.
            self.space.step(whole_number("generations", generations, below=self.space.longest_step))

    @_locked
    def step_counting(self) -> tuple[int, int]:
        """Advance one generation. Gives the new population, and how many cells changed."""
        return self.space.step_counting()

    @property
    def backend(self) -> str:
        return self.space.backend.name

    @property
    def storage(self) -> str:
        """How the cells are kept now: `dense` or `tree`. Set one to keep to it, or `auto` to free it."""
        return self.space.storage

    @storage.setter
    @_locked
    def storage(self, storage: str) -> None:
        if storage not in STORAGES:
            raise InputError(f"unknown storage {storage!r}: choose from {', '.join(STORAGES)}")
        self.space.store(self.space.storing._replace(storage=storage))

    @property
    def tree_memory(self) -> int | None:
        """The most bytes that a tree may take. None, the default, allows half of what is free."""
        return self.space.storing.memory

    @tree_memory.setter
    @_locked
    def tree_memory(self, memory: int | None) -> None:
        memory = (
            None if memory is None else whole_number("the tree's memory, in bytes,", memory, lowest=10**7)
        )
        self.space.store(self.space.storing._replace(memory=memory))

    @property
    def bounded(self) -> bool:
        return self.topology.is_bounded

    @property
    def topology(self) -> Topology:
        """The grid's size and how its edges join. An unbounded side is 0."""
        return self.space.topology

    @property
    def rule(self) -> Rule:
        """With its grid suffix, unless the grid is a plain torus or the unbounded plane."""
        topology = self.topology
        implied = topology == UNBOUNDED or (topology.is_plain_torus and self.bounded)
        return self.space.rule.on(None if implied else topology)

    @rule.setter
    @_locked
    def rule(self, rule: RuleLike) -> None:
        rule, old = rule_and_grid(rule), self.space.rule
        if rule.topology not in (None, self.topology):
            raise RuleError(f"the rule's grid {rule.topology} is not this universe's, {self.topology}")
        if rule.dimensions != old.dimensions:
            raise RuleError(f"the rule {rule.text} has {rule.dimensions} dimensions, and this grid has not")
        if rule.needs_bounded_grid and not self.bounded:
            raise RuleError(f"the rule {rule.text} needs a bounded grid")
        # Two states take only the first plane, which under a History rule is the live cells.
        may_lack = rule.states < old.states and not (isinstance(old, History) and rule.states == 2)
        if may_lack and (state := self.space.highest_state()) >= rule.states:
            raise RuleError(f"the grid has cells in state {state}, which the rule {rule.text} lacks")
        self.space = self.space.with_rule(rule.on(self.topology if self.bounded else None).on(None))
        self.seed = self.seed  # which a random rule now needs

    @property
    @_locked
    def generation(self) -> int:
        return self.space.generation

    @generation.setter
    @_locked
    def generation(self, generation: int) -> None:
        self.space.generation = whole_number("the generation", generation, below=2**10_000)

    @property
    @_locked
    def population(self) -> int:
        """The cells that are not 0; on the unbounded plane, those that differ from the background."""
        return self.space.population()

    @property
    @_locked
    def digest(self) -> str | None:
        """Sixteen hex digits that depend on the cells alone: on the unbounded plane, XOR the background.

        It is None for a tree with so many cells that hashing them would take too long.
        """
        try:
            return f"{self.space.digest():016x}"
        except SlowDigest:
            return None

    @property
    @_locked
    def shape(self) -> tuple[int, ...]:
        """That of `to_numpy()`: on the unbounded plane, of the live bounding box."""
        return self.topology.shape if self.bounded else self.space.box.shape

    @property
    def width(self) -> int:
        return self.shape[-1]

    @property
    def height(self) -> int:
        return self.shape[-2]

    @property
    def depth(self) -> int | None:
        """None in two dimensions."""
        return self.topology.depth

    @property
    @_locked
    def origin(self) -> tuple[int, int]:
        """The (x, y) of the cell `[0, 0]`, in Golly's coordinates."""
        box, topology = self.space.box, self.topology
        return box.columns.start - topology.width // 2, box.rows.start - topology.height // 2

    @_locked
    def __getitem__(self, key: Any) -> Any:
        """A copy of what `to_numpy()[key]` would give, at the cost of the window alone."""
        return select(self.space.box, self.shape, key).read()

    def __setitem__(self, key: Any, value: Any) -> None:
        # The value may be another universe, and two threads that each held one lock would wait for ever.
        cells = arrays.as_array(value, self.space.backend.xp)
        with self.lock:
            window = select(self.space.box, self.shape, key)
            if not self.bounded and 0 in window.shape and isinstance(window, Selection):
                raise InputError(
                    "this window is outside the live cells' box: use place() on an unbounded grid"
                )
            window.write(cells)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(self.shape[0]))

    def to_numpy(self) -> np.ndarray:
        """A new uint8 [height, width] or [depth, height, width] array."""
        return self[...]

    @_locked
    def history(self, frames: int, every: int = 1) -> np.ndarray:
        """uint8 [frames, *shape]: the cells now, and `every` so many generations on. It stops at the last."""
        frames, every = whole_number("the number of frames", frames, 1), whole_number("every", every, 1)
        if not self.bounded:
            raise InputError("a history needs a bounded grid: give a size")
        size = frames * math.prod(self.shape)
        self.space.ranks.each(lambda: require_result_room(size, "take fewer frames"))
        cells, box = np.empty((frames, *self.shape), np.uint8), self.space.box
        for number, frame in enumerate(cells):
            self.space.step(every if number else 0)
            frame[...] = self.space.read(box.rows, box.columns, host=True).reshape(frame.shape)
        return cells

    @_locked
    def to_coordinates(self, states: bool = False) -> np.ndarray:
        """int64 rows of (x, y), or (x, y, state): the cells that `population` counts. See `origin`."""
        if self.depth is not None:
            raise InputError("coordinates are for two dimensions: use np.argwhere(universe)")
        arrays.require_room(64 * self.population, "save them as .mc, or read a window")
        box, (x, y) = self.space.box, self.origin
        if max(abs(x), abs(y), *box.shape) >= 2**62:
            raise GridTooLarge("the pattern reaches past 2^62, where int64 cannot hold its coordinates")
        cells = (box.true_states() if self.bounded else box).live_cells()
        cells[:, 0] += x
        cells[:, 1] += y
        return cells if states else np.ascontiguousarray(cells[:, :2])

    def to_cupy(self) -> Array:
        """As `to_numpy()`, but made on the GPU with no copy through the host."""
        backend = self.space.backend
        if backend.is_gpu:
            return self._on_device()
        # `auto` keeps a small grid on the CPU, even where there is a GPU.
        if backend.automatic and (gpu := find_backend("auto")).is_gpu:
            return gpu.from_any(self.to_numpy())
        raise BackendError(f"to_cupy() needs the cuda backend, and this universe is on {self.backend}")

    @_locked
    def _on_device(self) -> Array:
        if not self.space.backend.is_gpu:
            return self.to_numpy()
        try:
            return Selection(self.space.box, self.shape, ...).read(host=False)
        except MemoryError as error:
            raise GridTooLarge("the GPU has no room for an array of these cells, at a byte each") from error

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a universe's cells are packed, so an array of them is always a copy")
        return np.asarray(self.to_numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        # The array is a copy already, and CuPy refuses to make another.
        if options.pop("copy", None) is False:
            raise BufferError("a universe's cells are packed, so an array of them is always a copy")
        return self._on_device().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.space.backend.xp.empty(1, np.uint8).__dlpack_device__()

    @_locked
    def copy(self, backend: str | None = None) -> Self:
        """An independent twin, on the same backend unless another is named."""
        return type(self)(self.space.copy(None if backend == self.backend else backend), self.seed)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    @_locked
    def __getstate__(self) -> tuple[Any, ...]:
        space = self.space
        if space.ranks.size > 1:
            raise Unsplittable(
                f"a universe split among {space.ranks.size} ranks cannot be pickled: save it to a file"
            )
        return (
            self.backend,
            space.rule,
            space.topology,
            self.seed,
            space.storing,
            space.snapshot().kept(space.backend.to_host),
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        backend, rule, topology, seed, storing, snapshot = state
        space = create_space(backend, rule, topology, room=snapshot[1:3], sparse=snapshot.tree is not None)
        Universe.__init__(self, space, seed)
        space.restore(snapshot)
        space.store(storing)

    def place(
        self,
        pattern: Any,
        x: int | None = None,
        y: int | None = None,
        z: int | None = None,
        *,
        rotate: int = 0,
        flip: str | None = None,
        mode: Mode = "or",
    ) -> None:
        """Put down a Pattern, an array or anything that `load` reads, with its top left cell at (x, y).

        Along a bounded side these count from the grid's corner, as windows do; along an unbounded one they
        are Golly's coordinates. One that is left out centres the pattern. It is flipped (`x` or `y`), then
        rotated clockwise. Mode `or` adds its live cells, `copy` replaces its whole box and `xor` toggles.
        """
        if mode not in get_args(Mode):
            raise InputError(f"unknown mode {mode!r}: choose from {', '.join(get_args(Mode))}")
        if isinstance(pattern, str | os.PathLike):
            pattern = formats.read_pattern(pattern, self.space.ranks)
        elif not isinstance(pattern, Pattern):
            pattern = Pattern.from_array(pattern)
        self._place((pattern.flipped(flip) if flip else pattern).rotated(rotate), (x, y, z), mode)

    @_locked
    def _place(self, pattern: Pattern, corner: tuple[int | None, int | None, int | None], mode: Mode) -> None:
        topology = self.topology
        states = self.space.rule.states
        if mode == "xor" and states & (states - 1):
            raise InputError(
                f"mode 'xor' could make states that the rule lacks: it has {states}, no power of 2"
            )
        x, y, z = require_fit(pattern, self.space.rule, topology, corner)
        self.space.make_room(
            range(y, y + pattern.height), range(x, x + pattern.width), pattern.sparse is not None
        )
        paint(self.space, pattern, (x, y, z), mode, self.space.background)

    @_locked
    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write a file in the format that its suffix names, or to standard output for `-`."""
        self.space.on_root_rank(lambda: formats.save(self._contents(), path, format))

    @_locked
    def check_saveable(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Raise now the error that `save` would raise after a long run."""
        self.space.on_root_rank(lambda: formats.check_saveable(self._contents(), path, format))

    @_locked
    def to_rle(self) -> str:
        """The text that `save` would write to an RLE file."""
        return formats.rle_text(self._contents())

    def _contents(self) -> formats.Contents:
        rule = self.space.rule.on(None if self.topology == UNBOUNDED else self.topology)
        return formats.Contents(self.space.box, rule, self.origin)

    def view(self, **options: Any) -> Any:
        """Open the viewer on this universe. Gives the one that it showed last or, in a notebook, a widget."""
        if self.space.ranks.size > 1:
            raise self.space.ranks.cannot_split("the viewer", "render a picture, or use one process")
        from gpulife.viewer import view

        return view(self, **options)

    def census(self) -> "Census":
        """Count the objects on the grid."""
        from gpulife.analysis import census

        return census(self)

    def state_counts(self) -> np.ndarray:
        """[states]: how many cells are in each."""
        from gpulife.analysis.observables.statistics import state_counts

        return state_counts(self)

    def coarse(self, block: int) -> np.ndarray:
        """The share of cells that are not 0 in each `block` x `block` square, or in three dimensions cube."""
        from gpulife.analysis.observables.maps import coarse

        return coarse(self, block)

    @_locked
    def _repr_png_(self) -> bytes:
        from gpulife.render import thumbnail_png

        return thumbnail_png(self)

    def __repr__(self) -> str:
        size = self.topology.size_text if self.bounded else "unbounded"
        return f"<Universe {size}, {self.rule}, generation {self.space.generation}, on {self.backend}>"


def load(
    source: str | os.PathLike[str],
    rule: RuleLike | None = None,
    size: Size | None = None,
    backend: str = "auto",
    *,
    seed: int | None = None,
    comm: Any = None,
) -> Universe:
    """Open a pattern file, a checkpoint, `-` for standard input, a classic's name or an apgcode.

    `rule` replaces the file's rule, and `size` its grid. With no grid from either, the plane is unbounded.
    `seed` is for the draws of a random rule. A checkpoint has its own, which this replaces.
    """
    ranks = ranks_of(comm)
    if not isinstance(source, str | os.PathLike) or not ranks.broadcast(checkpoint.is_checkpoint(source)):
        pattern = formats.read_pattern(source, ranks)
        return Universe(Universe.from_pattern(pattern, rule, size, backend, comm=ranks).space, seed)
    space, metadata = checkpoint.read_checkpoint(source, backend, ranks)
    universe = Universe(space, metadata["seed"] if seed is None else seed)
    wanted = topology_for(space.rule, size)
    if wanted and wanted.shape != universe.topology.shape:
        raise InputError(f"the checkpoint {source} keeps its own grid: convert it to RLE to change the size")
    if rule is not None:
        universe.rule = rule
    return universe


def load_to_save(source: str, rule: RuleLike | None, size: Size | None) -> Universe:
    """As `load`, for a universe that will not be stepped: a small one is spared the start of a compiler."""
    if checkpoint.is_checkpoint(source):
        return load(source, rule, size, "cpu")
    rule, topology, pattern = home_of(formats.read_pattern(source), rule, size)
    cells = (topology.width or pattern.width) * (topology.height or pattern.height) * (topology.depth or 1)
    longest = max(pattern.width, pattern.height, *topology.shape)
    backend = "numpy" if max(cells, 256 * longest) < SMALL_BOX else "cpu"
    return Universe.from_pattern(pattern, rule, None, backend)


def _size(width: int | None, height: int | None, depth: int | None) -> Size | None:
    if height is None and depth is None:
        return width
    if width is None or height is None:
        raise InputError("a size needs both a width and a height")
    return (width, height) if depth is None else (width, height, depth)


def _background(space: Space) -> Space:
    """A new space, with its empty cells in the rule's background state."""
    if space.background and space.topology.is_bounded:
        space.held.clear()
    return space
