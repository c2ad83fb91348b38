"""The few soups that are followed as a universe each: the undecided, and those that a search reports."""

from gpulife.analysis.identification.growth import growth_of
from gpulife.analysis.identification.identity import Identity
from gpulife.analysis.object_census.counting import census
from gpulife.analysis.settling.watch import GENERATION_LIMIT, SettlingWatch, settle
from gpulife.analysis.soup_search.fates import MOST_POPULATION
from gpulife.analysis.soup_search.results import EXPLODES, UNCOUNTED, UNSETTLED, Lifespan
from gpulife.universe import Universe

_LEAD = 24  # generations before its estimate from which a soup's settling is dated


def followed(universe: Universe) -> tuple[dict[str, int], str | None, int | None]:
    """Its objects, any fate, and the generation at which it settles."""
    watch = SettlingWatch(universe)
    while universe.generation < GENERATION_LIMIT:
        universe.step(min(watch.due, GENERATION_LIMIT) - universe.generation)
        if universe.population > MOST_POPULATION:
            return {}, EXPLODES, None
        if settled := watch.observe(last=universe.generation == GENERATION_LIMIT):
            found = census(universe)
            fate = UNCOUNTED if found.active_cells or found.uncounted_cells else None
            return found.counts, fate, settled.generation
    return {}, UNSETTLED, None


def dated(lifespan: Lifespan, universe: Universe) -> Lifespan:
    """With the very generation at which its soup settles."""
    later = universe.copy()
    later.step(skipped := max(0, lifespan.estimate - _LEAD))
    settled = settle(later)
    if settled and settled.generation == skipped:
        settled = settle(universe)
    return lifespan._replace(generations=settled.generation if settled else None)


def engine_of(universe: Universe, period: int, generation: int) -> str:
    """What makes a soup's population gain the same in each period, as it does by this generation."""
    universe.step(generation)
    kind, period, shift = growth_of(universe, period)
    return str(Identity(kind, generation, universe.population, period, shift))
