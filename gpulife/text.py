"""Numbers and users' text, as messages show them."""


def counted(number: int, noun: str) -> str:
    """Such as `1 cell` or `1,000 cells`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def rate_text(cell_updates_per_second: float) -> str:
    power = sum(cell_updates_per_second >= 999.5 * 1000**n for n in range(5))
    return f"{cell_updates_per_second / 1000**power:.3g} {' kMGTP'[power]}".rstrip()


def printable(text: object) -> str:
    """A file name or a rule may hold line breaks or terminal escapes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))
