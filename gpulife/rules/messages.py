"""Wording that the rule families share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from gpulife.errors import RuleError


class UnsupportedRule(RuleError):
    """A rule that means something elsewhere, but that gpulife cannot run."""


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where an error in a rule lies."""
    try:
        yield
    except RuleError as error:
        raise type(error)(f"{place}: {error}") from error.__cause__


def quoted(text: str) -> str:
    """A user's text, short enough and safe for a one-line message."""
    return repr(text if len(text) <= 60 else f"{text[:40]}...{text[-17:]}")


def listed(items: Sequence[str], last_word: str = "or") -> str:
    return f"{', '.join(items[:-1])} {last_word} {items[-1]}" if len(items) > 1 else "".join(items)


def birth_and_survival(birth: Iterable[str], survival: Iterable[str], unit: str) -> str:
    """Two sentences, from the counts at which cells are born and survive."""
    born, survives = listed(list(birth)), listed(list(survival))
    return " ".join(
        [
            f"An empty cell is born with {born} {unit}." if born else "No cell is ever born.",
            f"A live cell survives with {survives} {unit}." if survives else "No live cell survives.",
        ]
    )
