"""Where gpulife keeps its own files, and how it replaces the user's."""

import contextlib
import errno
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from io import FileIO
from pathlib import Path

from gpulife.errors import InputError

PACKAGE = Path(__file__).resolve().parent
# Inside the package in a wheel, beside it in a checkout.
KERNELS = PACKAGE / "kernels" if (PACKAGE / "kernels").is_dir() else PACKAGE.parent / "kernels"


def user_path(name: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111  (Path's own method raises on an unknown user)


@contextlib.contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message that names the file."""
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) and descriptor_of(path) == 1:
            raise  # a reader such as `head` has seen enough
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def descriptor_of(path: Path) -> int | None:
    """The open descriptor of this process that a path such as /dev/stdout or /dev/fd/3 leads to."""
    for descriptor in (1, 2, *([int(path.name)] if path.name.isdecimal() else [])):
        with contextlib.suppress(OSError, OverflowError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Devices, pipes and files that the shell has opened for this process are added to, never replaced."""
    return path.exists() and not path.is_dir() and (not path.is_file() or descriptor_of(path) is not None)


def open_stream(path: Path) -> FileIO:
    """Opening /dev/stdout by its name would empty the file that the shell has sent it to."""
    descriptor = descriptor_of(path)
    return FileIO(path if descriptor is None else os.dup(descriptor), "w")


def open_exclusively(path: Path) -> FileIO:
    """Open or create a file, without emptying it, and keep other runs from writing it until it is closed."""
    file = FileIO(os.open(path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666), "r+")
    with contextlib.ExitStack() as on_failure:
        _lock(on_failure.enter_context(file), exclusive=True)
        on_failure.pop_all()
    return file


def _lock(file: FileIO, exclusive: bool) -> None:
    if sys.platform == "win32":
        return
    import fcntl

    try:
        fcntl.flock(file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        raise OSError(errno.EBUSY, "another run is writing it") from None
    except OSError:
        pass  # a cluster's file system may have no locks


def write_all(file: FileIO, data: bytes) -> None:
    unwritten = memoryview(data)
    while unwritten:
        unwritten = unwritten[os.write(file.fileno(), unwritten) :]


def append(file: FileIO, data: bytes, ending: bytes = b"") -> None:
    """Add all of `data` or, on a full disk, none. The next call writes over the format's `ending`."""
    start = file.tell()
    try:
        write_all(file, data + ending)
    except OSError:
        file.truncate(file.seek(start))
        if start:
            write_all(file, ending)
        raise
    file.seek(start + len(data))


def _create_draft(path: Path) -> Path:
    target = path.resolve()
    if target.is_dir():
        raise OSError(errno.EISDIR, "it is a folder")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    with contextlib.suppress(FileNotFoundError, PermissionError), FileIO(target) as old:
        _lock(old, exclusive=False)
    draft = target.with_name(f".gpulife-{secrets.token_hex(6)}{path.suffix}")
    draft.touch(exist_ok=False)
    if target.exists():
        shutil.copymode(target, draft)
    return draft


def check_writable(path: Path) -> None:
    """Raise now the error that `replacing(path)` or `growing(path)` would raise after a long run."""
    with write_errors(path):
        if not is_stream(path):
            _create_draft(path).unlink()


@contextlib.contextmanager
def _spooled(stream: Path) -> Iterator[Path]:
    """Yield an ordinary file, and send the stream whatever it holds at the end."""
    with tempfile.TemporaryDirectory() as folder:
        spool = Path(folder, f"spool{stream.suffix}")
        spool.touch()
        try:
            yield spool
        finally:
            with spool.open("rb") as written, open_stream(stream) as file:
                while piece := written.read(1 << 20):
                    write_all(file, piece)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft with `path`'s suffix, which takes its place only if the block succeeds."""
    with write_errors(path):
        if is_stream(path):
            with _spooled(path) if path.is_file() else contextlib.nullcontext(path) as draft:
                yield draft
            return
        draft = _create_draft(path)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path.resolve())
        finally:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def growing(path: Path, contents: str) -> Iterator[FileIO]:
    """Yield an empty file for work that the caller keeps valid as it grows, so that any stop keeps it.

    An older file at `path` stays until the block succeeds, and the new one grows beside it. An exception
    gets a note that says where the `contents`, such as "rows", are.
    """
    with write_errors(path):
        if is_stream(path):
            with _spooled(path) as spool, FileIO(spool, "w") as file:
                yield file
            return
    place = None
    try:
        with write_errors(path), contextlib.ExitStack() as stack:
            file = stack.enter_context(open_exclusively(path))
            place = partial_path(path) if path.stat().st_size else path
            if place != path:
                file = stack.enter_context(FileIO(place, "x"))
                shutil.copymode(path, place)
            yield file
            os.fsync(file.fileno())
        if place != path:
            with write_errors(path):
                place.replace(path.resolve())
    except BaseException as error:
        with contextlib.suppress(OSError):
            if place and place.stat().st_size:
                error.add_note(f"the finished {contents} are in {place}")
            elif place:
                place.resolve().unlink()
        raise


def partial_path(path: Path) -> Path:
    """Such as rows.partial.csv, or rows.partial-2.csv if an earlier interruption has left that."""
    path = path.resolve() if path.is_symlink() else path  # a rename cannot leave its file system
    partial, number = path.with_stem(f"{path.stem}.partial"), 1
    while os.path.lexists(partial):
        number += 1
        partial = path.with_stem(f"{path.stem}.partial-{number}")
    return partial
