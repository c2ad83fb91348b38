"""The run loop."""

import contextlib
import os
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gpulife import analysis
from gpulife.analysis.observables.series import sample
from gpulife.arguments import whole_number
from gpulife.errors import GpulifeError, InputError
from gpulife.files import is_stream
from gpulife.formats.checkpoint.writing import CheckpointWriter, claim
from gpulife.runs.audience import Audience
from gpulife.runs.control import Control
from gpulife.runs.plan import DEFAULT_FRAME_EVERY, Plan
from gpulife.runs.progress import Progress
from gpulife.runs.report import Report, title
from gpulife.runs.resume import CannotReplay, Start, begin, resuming_command
from gpulife.runs.signals import Signalled, Signals
from gpulife.runs.stats import StatsFile, caught_up, header_for, taken_over
from gpulife.text import error_text
from gpulife.universe import Universe

if TYPE_CHECKING:
    from gpulife.runs.movie import Filming

OWN_STATS = "gpulife-stats.csv"  # in the checkpoint folder, for a run that resumes with no --stats
# With only a time limit, no call asks for more. A tree would otherwise soon reach the limit of its size.
_ENDLESS = 2**62


def carry_out(
    plan: Plan, on_start: Callable[[Universe], None] = lambda universe: None, audience: Audience | None = None
) -> Report:
    """Run to the end, and write the output. A signal raises Signalled, once the checkpoint is saved.

    A lack of memory or disk is not raised once stepping has begun, but listed in the report's `failures`.
    """
    signals, ranks = Signals(), plan.source.ranks
    control = Control(plan, signals)
    with contextlib.ExitStack() as stack:
        stack.enter_context(signals.installed())
        writer = stack.enter_context(claim(plan.checkpoint, ranks)) if plan.checkpoint else None
        with signals.deferred() if writer or ranks.size > 1 else contextlib.nullcontext():
            run = Run(plan, begin(plan, writer), control, writer, stack)
            on_start(run.universe)
            run.step_to_the_end(audience or Audience())
        if stop := next(filter(None, ranks.allgather(signals.stop)), None):
            if not run.report.failures:
                raise Signalled(stop, f"at generation {run.universe.generation:,}; {how_to_go_on(plan)}")
            run.report.ending = "error"  # The save after the signal failed, so rescue the cells.
        return run.conclude()


def how_to_go_on(plan: Plan) -> str:
    return (
        f"the same command continues from {plan.checkpoint}" if plan.checkpoint else "there is no checkpoint"
    )


class Run:
    def __init__(
        self,
        plan: Plan,
        start: Start,
        control: Control,
        writer: CheckpointWriter | None,
        stack: contextlib.ExitStack,
    ) -> None:
        """Whatever can be refused is refused here, before a file is touched or a generation stepped."""
        self.plan, self.start, self.control, self.writer = plan, start, control, writer
        self.universe = universe = start.universe
        self.ranks = universe.space.ranks
        self.progress = stack.enter_context(contextlib.closing(Progress(plan.quiet)))
        self.limit = plan.generation_limit(start.earlier.get("generations"))
        whole_number("--generations", self.limit or 0, below=universe.space.longest_step)
        self.goal = None if self.limit is None else start.identity["generation"] + self.limit
        self.report = Report(universe, until_settled=plan.until_settled)
        self.report.resumed_from = universe.generation if start.earlier else None
        if plan.output:
            universe.check_saveable(plan.output)
        if plan.census:
            analysis.require_census(universe.rule)
        self._is_saved = False  # whether the checkpoint holds the generation at which stepping ended
        self.watch = None
        if plan.until_settled and start.earlier.get("settled"):
            self.report.settled = analysis.Settled(**start.earlier["settled"])
        elif plan.until_settled:
            self.watch = analysis.SettlingWatch(universe, restart=start.restart)
        self._movie_record = start.earlier.get("movie")
        self.filming = self._prepare_to_film(stack)
        self.stats, was_sampling = None, "every" in (start.earlier.get("stats") or {})
        if plan.stats or plan.plot or (was_sampling and not self._finished()):
            self._observed = self._observables()
            first = sample(universe, universe.population, 0, self._observed)
            self.stats = self.ranks.own(lambda: self._open_stats(stack, header_for(first)))
            self._start_stats(self.stats, first)

    def _prepare_to_film(self, stack: contextlib.ExitStack) -> "Filming | None":
        plan, earlier = self.plan, self.start.earlier.get("movie")
        if plan.movie is None:
            if earlier and not self._finished():
                self.progress.say("this run was being filmed; with no --movie, these generations are not")
            return None
        from gpulife.runs.movie import Filming

        every = plan.frame_every or (earlier["every"] if earlier else DEFAULT_FRAME_EVERY)
        filming = stack.enter_context(contextlib.closing(Filming(plan.movie, every, self.universe, earlier)))
        if self.start.earlier and not filming.is_continued:
            self.progress.say(f"{plan.movie} has no earlier frames, so starts at the checkpoint's generation")
        elif filming.latest is not None and filming.due > filming.latest + every:
            self.progress.say(
                f"{plan.movie} has no frames between generations {filming.latest:,} and {filming.due:,}"
            )
        return filming

    def _observables(self) -> list[str]:
        """A run's statistics keep their columns."""
        asked, earlier = list(self.plan.observe), self.start.earlier.get("stats")
        observed = earlier.get("observe", []) if earlier else asked
        if asked and asked != observed:
            options = f"--observe {','.join(observed)}" if observed else "no --observe"
            raise InputError(f"this run's statistics began with {options}, and their columns cannot change")
        return observed

    def _open_stats(self, stack: contextlib.ExitStack, header: str) -> StatsFile:
        path, earlier = self.plan.stats, self.start.earlier.get("stats")
        sampling = self.plan.sampling(
            earlier.get("every") if earlier else None, self.start.identity["generation"]
        )
        if self.ranks.rank:  # the first rank keeps the file
            path = Path(os.devnull)
        elif path is None:
            folder = self.writer.folder if self.writer else stack.enter_context(tempfile.TemporaryDirectory())
            path = Path(folder, OWN_STATS)
            earlier = taken_over(path, header, earlier)
        elif self.plan.plot and is_stream(path):
            raise InputError(
                f"--plot reads the statistics back, so --stats must be a file, and {path} is not"
            )
        elif earlier and self.writer:
            earlier = caught_up(
                path, self.writer.folder / OWN_STATS, header, earlier, self.universe.generation
            )
        return stack.enter_context(contextlib.closing(StatsFile(path, header, sampling, earlier)))

    def _start_stats(self, stats: StatsFile, first: dict[str, float]) -> None:
        if not self.ranks.broadcast(stats.continued):
            self.ranks.each(partial(stats.add, first))
            if self.start.earlier:
                self.progress.say(
                    f"{stats.path} has no earlier rows, so starts at the checkpoint's generation"
                )
        elif stats.continued and stats.sampling.after(stats.latest) <= self.universe.generation:
            gap = f"{stats.latest:,} and {self.universe.generation:,}"
            self.progress.say(f"{stats.path} has no rows between generations {gap}")
        if self.start.earlier.get("stats") and not self.plan.stats and stats.sampling.every != "off":
            self.progress.say(
                f"with no --stats, the samples go on in {stats.path}; "
                "name an earlier --stats file again to complete it, or stop them with --stats-every off"
            )

    def step_to_the_end(self, audience: Audience) -> None:
        universe, report = self.universe, self.report
        self._announce()
        audience.begin(universe)
        if not self._finished():
            self._prepare()
        self.progress.start(universe.generation, self.goal)
        with self._noting_failure():
            self._step(audience)
        self.watch = None  # a save may need the memory of its snapshots
        if report.failures:
            report.ending = "error"
        elif report.settled:
            report.ending = "settled"
            if self.stats:
                self.stats.rewind(universe.generation)
        self._finish_frames()
        if self.writer:
            with self._noting_failure():
                if report.failures or report.generations or self._record() != self.start.earlier:
                    self._save(self.writer)
                self._is_saved = True
        # Until a save succeeds, the checkpoint counts on the rows that `finish` would drop.
        if self.stats and (self._is_saved or not self.writer):
            with self._noting_failure():
                self.ranks.each(partial(self.stats.finish, universe.generation))
        self.progress.close()

    def _step(self, audience: Audience) -> None:
        universe, report = self.universe, self.report
        if self.filming:
            self.filming.begin()
            self.filming.film_if_due()
        while not self._finished() and not report.failures:
            decision = self.control.decide(universe.space.generations_per_pass, audience.is_watching)
            if decision.signal or decision.out_of_time:
                report.ending, report.unfinished = "time limit", self.goal is not None
                break
            if decision.save and self.writer:
                self._finish_frames()
                self._save(self.writer)
            if decision.is_watched:
                universe.space.on_root_rank(audience.attend)
            self._advance(decision.stride)
            if self.filming:
                self.filming.film_if_due()
            self._look_for_settling()
            self.progress.update(universe.generation, None if universe.storage == "tree" else report.rate)
        if not report.generations and not report.unfinished:
            self._look_for_settling()

    def conclude(self) -> Report:
        """Make each thing that was asked for, even if another cannot be made."""
        plan, report = self.plan, self.report
        has_output, has_result = False, report.ending != "error"
        if plan.output and has_result:
            with self._noting_failure():
                self.universe.save(plan.output)
                has_output = True
        if plan.census and has_result:
            with self._noting_failure():
                report.census = analysis.census(self.universe)
        failures = [failure for failure in report.failures if not isinstance(failure, BrokenPipeError)]
        if failures and not has_output:
            failures[-1].add_note(self._rescue())
        if plan.plot and self.stats and not self.ranks.rank:
            with self._noting_failure():
                report.stats = analysis.TimeSeries(self.stats.columns(), title(self.universe))
        return report

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            with _threads_as_memory():
                yield
        except CannotReplay:
            raise
        except (InputError, MemoryError, OSError) as error:
            # The other ranks know nothing of a raw error, so they would not join in a rescue.
            if self.ranks.size > 1 and not isinstance(error, GpulifeError):
                raise
            traceback.clear_frames(error.__traceback__)  # This frees the failed work's arrays.
            self.report.failures.append(error)

    def _announce(self) -> None:
        universe = self.universe
        problem = universe.space.backend.reason
        ranks = f"{self.ranks.size} ranks, " if self.ranks.size > 1 else ""
        reason = f", as {problem}" if problem else ""
        self.progress.say(f"{title(universe)}; {ranks}backend {universe.backend}{reason}")
        if self.start.earlier:
            self.progress.say(f"resuming from generation {universe.generation:,} in {self.plan.checkpoint}")

    def _prepare(self) -> None:
        """Compile for each length of step that the run will take, so that it is not timed as stepping."""
        left = min(self._generations_left(), 2**40)
        between = (self.stats.sampling.interval or left) if self.stats else 0
        for generations in (left, min(left, between) - 1, 1) if between else (left,):
            self.universe.space.prepare(generations)

    def _generations_left(self) -> int:
        return _ENDLESS if self.goal is None else self.goal - self.universe.generation

    def _finished(self) -> bool:
        return self._generations_left() <= 0 or self.report.settled is not None

    def _advance(self, stride: int) -> None:
        """Step up to `stride` generations, stopping early where a sample or another check is due."""
        space, generation = self.universe.space, self.universe.generation
        sample_at = generation + self._generations_left()
        if self.stats:
            sample_at = min(sample_at, self.stats.sampling.after(generation))
        stop = min([sample_at, *(each.due for each in (self.watch, self.filming) if each)])
        generations = max(1, stop - generation if space.paces_itself else min(stride, stop - generation))
        sampling = self.stats is not None and generation + generations == sample_at

        space.synchronize()
        started = time.perf_counter()
        space.step_for(generations - sampling, self.control.call_seconds)
        counts = space.step_counting() if sampling and space.generation == sample_at - 1 else None
        space.synchronize()
        seconds, generations = time.perf_counter() - started, space.generation - generation

        self.report.stepped(generations, seconds)
        self.control.stepped(generations, seconds)
        if self.stats and counts:
            self.ranks.each(partial(self.stats.add, sample(self.universe, *counts, self._observed)))

    def _look_for_settling(self) -> None:
        if self.watch:
            self.report.settled = self.watch.observe(last=self._generations_left() <= 0)

    def _finish_frames(self) -> None:
        if self.filming:
            with self._noting_failure():  # A movie that cannot be written must not cost the cells.
                self._movie_record = self.filming.record() or self._movie_record

    def _record(self) -> dict[str, object]:
        earlier, settled = self.start.earlier, self.report.settled
        stats = self.ranks.first(self.stats.record) if self.stats else None
        observed = {"observe": self._observed} if stats and self._observed else {}
        return {
            "start": self.start.identity,
            **({"pattern": self.start.pattern} if self.start.pattern else {}),
            "generations": self.limit,
            **({"until_settled": True} if self.plan.until_settled else {}),
            "stats": (stats | observed if stats else earlier.get("stats")),
            **({"movie": self._movie_record} if self._movie_record else {}),
            "settled": settled and asdict(settled),
        }

    def _save(self, writer: CheckpointWriter) -> None:
        universe = self.universe
        writer.save(universe.space, {"seed": universe.seed, "run": self._record()})
        self.control.saved()
        self.progress.say(f"saved generation {universe.generation:,} to {writer.folder}")

    def _rescue(self) -> str:
        """Save the cells of a run that has failed, even if no checkpoint was asked for, and say where."""
        if self._is_saved:
            return f"the cells are saved in {self.plan.checkpoint}"
        for parent in (".", None):  # the current folder may be the very one that is full or gone
            try:
                folder = self._save_anew(parent)
                command = resuming_command(folder, self.plan.until_settled)
                return f"the cells are saved in {folder}, and `{command}` continues from them"
            except (GpulifeError, MemoryError, OSError) as error:
                cause = error_text(error)
        return f"saving the cells failed too: {cause}"

    def _save_anew(self, parent: str | None) -> Path:
        """Save to a new checkpoint in `parent`, or for None in the system's temporary folder."""
        made = self.ranks.first(lambda: Path(tempfile.mkdtemp(".checkpoint", "gpulife-", parent)))
        folder = Path(parent, made.name) if parent else made
        try:
            with _threads_as_memory(), claim(folder, self.ranks) as writer:
                self._save(writer)
        finally:
            with contextlib.suppress(OSError):
                folder.rmdir()  # It is empty only if the save failed.
        return folder


@contextlib.contextmanager
def _threads_as_memory() -> Iterator[None]:
    """Under `ulimit -v`, the allocation that fails may be a thread's stack."""
    try:
        yield
    except RuntimeError as error:
        if "can't start new thread" in str(error):
            raise MemoryError from error
        raise
