"""Sharing a search among threads and ranks. Batches are added in order, so their sizes change no result."""

import os
import secrets
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from gpulife.analysis.live_cells import plain_rule
from gpulife.analysis.object_census.counting import require_census
from gpulife.analysis.soup_search import alone
from gpulife.analysis.soup_search.batches import Batch, Searcher
from gpulife.analysis.soup_search.results import GROWS, UNCOUNTED, Search
from gpulife.arguments import whole_number
from gpulife.backends.registry import rank_backend
from gpulife.errors import InputError, RuleError
from gpulife.files import check_writable, user_path
from gpulife.formats.hash_soups import require_symmetry
from gpulife.parallel.ranks import Ranks, ranks_of
from gpulife.parallel.threads import thread_count
from gpulife.rules import Rule, RuleLike, parse_rule

_TRIAL_SOUPS, _HOPELESS = 40, 38  # A search ends after its first soups if so many of them are given up.
_BATCH_SECONDS, _LARGEST_BATCH = 0.25, 16384
_ROUNDS_AHEAD = 4  # so that no thread waits for another's long-lived soup
_SOUPS_WORTH_A_GPU = 8000  # for each core, which would do them in the time that a GPU takes to start
_SAVE_SECONDS = 10
_ENGINES_NAMED = 5


def _is_hopeless(found: Search) -> bool:
    given_up = sum(count for fate, count in found.fates.items() if fate != UNCOUNTED)
    return found.soups == _TRIAL_SOUPS and given_up >= _HOPELESS


def _searchable(rule: RuleLike) -> Rule:
    rule = parse_rule(rule)
    if rule.varies:
        raise RuleError(f"a search needs a rule that is the same at all times and places, not {rule.text}")
    require_census(rule)
    if rule.needs_bounded_grid or (rule.topology and any(rule.topology.shape)):
        raise RuleError(f"a search runs on the unbounded plane, so it cannot take {rule}")
    return plain_rule(rule).on(None)


def _beginning(rule: Rule, symmetry: str, seed: str | None, soups: int, checkpoint: Path | None) -> Search:
    """What the checkpoint holds, or else nothing."""
    if checkpoint:
        check_writable(checkpoint)
    if not checkpoint or not checkpoint.exists():
        return Search(rule.text, symmetry, {f"g_{secrets.token_hex(6)}_" if seed is None else seed: 0})
    found = Search.read(checkpoint)
    if (found.rule, found.symmetry, len(found.seeds)) != (rule.text, symmetry, 1) or seed not in (
        None,
        *found.seeds,
    ):
        seeds = " and ".join(map(repr, found.seeds))
        raise InputError(f"{checkpoint} holds another search: {found.rule} in {found.symmetry}, from {seeds}")
    if found.soups > soups:
        raise InputError(f"{checkpoint} already holds {found.soups:,} soups, which is more than {soups:,}")
    return found


def _rounds(searcher: Searcher, found: Search, soups: int, ranks: Ranks) -> Generator[Search, None, None]:
    """The search so far, after each round of a batch for each thread of each rank."""
    threads = ranks.allgather(searcher.threads)
    everyone, before = sum(threads), sum(threads[: ranks.rank])
    own = range(before, before + threads[ranks.rank])
    pool, size = ThreadPoolExecutor(len(own), "gpulife search"), 4
    waiting: deque[list[Future[tuple[list[Batch], float]]]] = deque()

    def timed(share: range) -> tuple[list[Batch], float]:
        start = time.perf_counter()
        return searcher.run(share), time.perf_counter() - start

    def collected() -> tuple[list[Search], float]:
        done = [future.result() for future in waiting.popleft()]
        finds = [searcher.finds(batch, found) for batches, _ in done for batch in batches]
        return finds, sum(seconds for _, seconds in done)

    try:
        for goal in min(soups, _TRIAL_SOUPS), soups:
            numbers = range(found.soups, 0 if _is_hopeless(found) else goal)
            while numbers or waiting:
                while numbers and len(waiting) < _ROUNDS_AHEAD:
                    taken, numbers = numbers[: size * everyone], numbers[size * everyone :]
                    ends = [len(taken) * n // everyone for n in range(own.start, own.stop + 1)]
                    shares = [taken[start:stop] for start, stop in pairwise(ends) if start < stop]
                    waiting.append([pool.submit(timed, share) for share in shares])
                results = ranks.each(collected)
                finds = [each for some, _ in results for each in some]
                rate = sum(each.soups for each in finds) / sum(seconds for _, seconds in results)
                size = max(1, min(2 * size, int(rate * _BATCH_SECONDS), _LARGEST_BATCH))
                yield (found := found.followed_by(*finds))
    finally:
        pool.shutdown(cancel_futures=True)


def _finished(found: Search, searcher: Searcher) -> Search:
    """With its longest-lived soups dated, and the engines of its commonest kinds of growth named."""
    longest = [
        alone.dated(each, searcher.opened(each.soup)) if each.generations is None else each
        for each in found.longest_lived
    ]
    growing = [fate for fate in found.fates if fate.startswith(GROWS)][:_ENGINES_NAMED]
    engines = {
        fate: found.engines.get(fate) or searcher.engine_of(found.samples[fate][0]) for fate in growing
    }
    return replace(found, longest_lived=longest, engines=engines)


def search(
    soups: int,
    rule: RuleLike = "B3/S23",
    *,
    symmetry: str = "C1",
    seed: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Callable[[Search], None] | None = None,
    backend: str = "auto",
    comm: Any = None,
) -> Search:
    """Run apgsearch's first so many soups of a seed on the unbounded plane, and count what they leave.

    With no `seed`, one is drawn. A `checkpoint` is a JSON file, from which the same call goes on. `progress`
    is given the search so far: at the start, and then several times a second. `comm` is an mpi4py
    communicator whose ranks share the soups. `auto` takes the GPU for a search that is long enough to gain.
    """
    started, ranks, rule = time.perf_counter(), ranks_of(comm), _searchable(rule)
    soups, path = whole_number("the number of soups", soups, 1), user_path(checkpoint) if checkpoint else None
    require_symmetry(symmetry)
    if not isinstance(seed, str | None):
        raise InputError(f"a search's seed is text, not {type(seed).__name__}")
    ranks.require_same("the search", ranks.allgather((soups, rule.text, symmetry, seed)))
    found = ranks.first(partial(_beginning, rule, symmetry, seed, soups, path))
    is_small = soups - found.soups < _SOUPS_WORTH_A_GPU * thread_count() * ranks.size
    searcher = Searcher(rule, symmetry, next(iter(found.seeds)), rank_backend(backend, ranks, is_small))
    earlier_seconds = found.seconds

    def so_far() -> Search:
        return replace(found, seconds=earlier_seconds + time.perf_counter() - started)

    def save() -> None:
        if path and not ranks.rank:
            so_far().save(path)

    report, next_save = progress or (lambda _: None), 0.0
    report(found)
    try:
        with closing(_rounds(searcher, found, soups, ranks)) as rounds:
            for found in rounds:  # noqa: B007
                report(so_far())
                # Saves start early, and grow rarer.
                if (elapsed := time.perf_counter() - started) >= next_save:
                    next_save = elapsed + min(elapsed, _SAVE_SECONDS)
                    save()
        found = ranks.first(partial(_finished, found, searcher))
    finally:
        save()
    return so_far()
