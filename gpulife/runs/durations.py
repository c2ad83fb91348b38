"""Lengths of time as people write them."""

import re

from gpulife.errors import InputError

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+"
_PART = re.compile(rf"({_NUMBER}) ?(ms|sec|min|[smhd]) ?")
_SLURM = re.compile(r"(?:([0-9]{1,6})-)?([0-9]{1,6}):([0-5][0-9]):([0-5][0-9])")


def parse_duration(text: str) -> float:
    """Seconds, from `90`, `10m`, `1h30m` or Slurm's `1-12:00:00`."""
    spelling = text.strip().lower()
    if re.fullmatch(_NUMBER, spelling):
        return float(spelling)
    if clock := _SLURM.fullmatch(spelling):
        return sum(int(n or 0) * _SECONDS[unit] for n, unit in zip(clock.groups(), "dhms", strict=True))
    if not spelling or _PART.sub("", spelling):
        raise InputError(f"{text!r} is not a length of time: write it like 30s, 10m, 1h30m, 2d or 12:00:00")
    return sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(spelling))


def duration_text(seconds: float) -> str:
    if seconds < 1:
        return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else "1 s"
    if seconds < 100:
        return f"{seconds:.3g} s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"
