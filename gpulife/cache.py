"""Results that are slow to make, kept on disk. An entry that is damaged, stale or missing is made again."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from gpulife.files import KERNELS, PACKAGE

_CHECKSUM_BYTES = 32
_unwritten: dict[tuple[str, str], bytes] = {}  # what the disk refused, so that a process makes it only once


def cache_folder() -> Path | None:
    """Where compiled kernels, self-checks and tuning results are kept; None for a user with no home."""
    if chosen := os.environ.get("GPULIFE_CACHE"):
        return Path(chosen)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gpulife")
    except RuntimeError:
        return None


def file_name(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def _checksum(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).digest()


def read_entry(path: Path, key: str) -> bytes | None:
    """The value that was written with this key, if the file still holds just that."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, value = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return value if checksum == _checksum(key, value) else None


def write_entry(path: Path, key: str, value: bytes) -> bool:
    """Whether it was written. One that is cut short, or crosses another, fails its checksum when read."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_checksum(key, value) + value)
    except OSError:  # a read-only home or a full disk costs time, but must not stop a run
        return False
    return True


def read_cache(kind: str, key: str) -> bytes | None:
    if (kind, key) in _unwritten:
        return _unwritten[kind, key]
    folder = cache_folder()
    return read_entry(folder / kind / file_name(key), key) if folder else None


def write_cache(kind: str, key: str, value: bytes) -> None:
    folder = cache_folder()
    if not folder or not write_entry(folder / kind / file_name(key), key, value):
        _unwritten[kind, key] = value


def cached(kind: str, key: str, make: Callable[[], bytes]) -> bytes:
    """The bytes stored under `key`, made and stored first if they are missing."""
    value = read_cache(kind, key)
    if value is None:
        value = make()
        write_cache(kind, key, value)
    return value


@cache
def source_hash(folder: Path) -> str:
    """A hash of the source files in a folder, for keys of results that depend on them."""
    sources = sorted(path for path in folder.rglob("*.*") if "__pycache__" not in path.parts)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def engine_hash() -> str:
    """A hash of all the source that decides what a kernel computes."""
    folders = (
        KERNELS,
        PACKAGE / "backends",
        PACKAGE / "circuit",
        PACKAGE / "jit",
        PACKAGE / "rules",
        PACKAGE / "space" / "tree",
    )
    return "".join(source_hash(folder)[:16] for folder in folders)
