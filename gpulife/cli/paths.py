"""Checks before any work: that each output can be written, and would replace no input, output or checkpoint.

They go by the names of a command's parameters, so a new option that takes a path is listed here.
"""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

from gpulife.errors import InputError
from gpulife.files import check_writable, descriptor_of, user_path

PATTERNS = ("pattern", "patterns", "source")
RULES = ("rule", "rules")
RESULTS = ("add", "saved")
OUTPUTS = ("output", "checkpoint", "stats", "plot", "census_output", "screenshot", "movie")
TABLE_SUFFIXES, PLOT_SUFFIXES = (".csv", ".json"), (".png", ".svg", ".pdf")

_WRITING_TABLES = ("sweep", "search", "bench", "damage")
_UPDATE_IN_PLACE = ("run", "convert")  # These may replace the pattern that they read.
_CHECKPOINT_FILE = re.compile(r"manifest\.json|manifest-.*\.draft|(band|tree)-.*\.npy|gpulife-stats\.csv")


class _Use(NamedTuple):
    role: str  # as a message names it
    path: Path


def expand_outputs(options: dict[str, Any]) -> None:
    """The shell leaves the ~ in --stats=~/soup.csv as it is."""
    for name in OUTPUTS:
        if path := options.get(name):
            options[name] = type(path)(os.path.expanduser(path))  # noqa: PTH111


def check_paths(command: str, options: Mapping[str, Any]) -> None:
    _check_clashes(command, options)
    results: dict[str, Sequence[str]] = {"output": TABLE_SUFFIXES} if command in _WRITING_TABLES else {}
    results |= {"stats": TABLE_SUFFIXES} if command == "sweep" else {}
    results |= {"plot": PLOT_SUFFIXES, "census_output": TABLE_SUFFIXES + PLOT_SUFFIXES}
    for name, suffixes in results.items():
        if path := options.get(name):
            if path.suffix.lower() not in suffixes:
                raise InputError(f"cannot write {path}: end its name with {' or '.join(suffixes)}")
            check_writable(path)
    if path := options.get("movie"):
        from gpulife.runs.movie import check_movie_path

        check_movie_path(path)


def _check_clashes(command: str, options: Mapping[str, Any]) -> None:
    outputs = list(_outputs(options))
    pairs = list(combinations(outputs, 2))
    if film := "output" if command == "render" else "movie" if options.get("movie") else None:
        from gpulife.render.sequence import PngSequence

        if sequence := PngSequence.named(user_path(options[film])):
            outputs += [_Use(f"--{film}", path) for path in sequence.existing()]
    for first, second in [*product(_inputs(options), outputs), *pairs]:
        if not _is_same_file(first.path, second.path):
            continue
        clash = f"{first.role} and {second.role} are the same file, {second.path}"
        if (first.role, second.role) == ("the pattern", "--output") and command in _UPDATE_IN_PLACE:
            if options.get("checkpoint"):
                raise InputError(f"{clash}, but --checkpoint needs the pattern unchanged in order to resume")
        elif (first.role, second.role) != ("the pattern", "--checkpoint"):
            raise InputError(clash)
    for role, path in outputs:
        if role != "--checkpoint" and (folder := _checkpoint_that_owns(path, options.get("checkpoint"))):
            raise InputError(f"{role} {path} would overwrite a part of the checkpoint {folder}")
        # Statistics may share a log, since both are lines. So may an output that is named /dev/stdout.
        if role != "--stats" and _is_redirected_to(path):
            raise InputError(f"{role} {path} is also where the shell sends what gpulife prints")


def _inputs(options: Mapping[str, Any]) -> Iterator[_Use]:
    for name in _texts(options, PATTERNS):
        yield _Use("the pattern", Path("/dev/stdin") if name == "-" else user_path(name))
    for name in _texts(options, RESULTS):
        yield _Use("an earlier result", user_path(name))
    for text in _texts(options, RULES):
        for part in text.split(";"):
            # A rule file or a mask, without any rectangles or grid suffix that follow it.
            name = re.sub(r"(?i)^mask\s*=\s*|(@[-0-9,@ ]+)?(:[A-Z][-+*0-9,X ]*)?$", "", part.strip())
            if os.path.isfile(user_path(name)):  # noqa: PTH113  (Path's own raises on a long name)
                yield _Use("the rule's file", user_path(name))


def _outputs(options: Mapping[str, Any]) -> Iterator[_Use]:
    for option in OUTPUTS:
        for name in _texts(options, [option]):
            role = f"--{option.replace('_', '-')}"
            path = Path("/dev/stdout") if name == "-" else user_path(name)
            yield _Use(role, path)


def _texts(options: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    values = [options.get(name) for name in names]
    listed = [each for value in values for each in (value if isinstance(value, tuple | list) else [value])]
    return [str(each) for each in listed if each and isinstance(each, str | Path)]


def _is_same_file(first: Path, second: Path) -> bool:
    """Links are followed. A device, such as /dev/null or a terminal, may be shared, so never clashes."""
    try:
        return first.samefile(second) and not stat.S_ISCHR(first.stat().st_mode)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def _is_redirected_to(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return stat.S_ISREG(path.lstat().st_mode) and descriptor_of(path) in (1, 2)
    return False


def _checkpoint_that_owns(path: Path, own_checkpoint: str | None) -> Path | None:
    """The folder of this command's checkpoint, or of any other, if `path` names one of its files."""
    real = Path(os.path.realpath(path))
    if not _CHECKPOINT_FILE.fullmatch(real.name):
        return None
    from gpulife.formats.checkpoint.reading import FORMAT, MANIFEST

    if own_checkpoint and _is_same_file(real.parent, user_path(own_checkpoint)):
        return real.parent
    with contextlib.suppress(OSError):
        if FORMAT.encode() in (real.parent / MANIFEST).read_bytes():
            return real.parent
    return None
