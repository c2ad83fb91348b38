"""The bytes of a file or of standard input: unzipped, and never all in memory if they are many."""

import codecs
import gzip
import mmap
import re
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO

from gpulife.errors import FormatError

Data = bytes | mmap.mmap

NPY_MAGIC, PNG_MAGIC, _GZIP_MAGIC = b"\x93NUMPY", b"\x89PNG", b"\x1f\x8b"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_CHUNK = 1 << 20
_IN_MEMORY = 16 << 20
# A gzip file may expand to this much, plus this many times what has been read of it.
GZIP_ALLOWANCE, GZIP_RATIO = 64 << 20, 100

# Pieces of regular expressions. A line ends with LF, CRLF or CR.
LINE_START = rb"(?<![^\r\n])"
LINE_END = rb"(?![^\r\n])"
REST = rb"[^\r\n]*+"


def read_bytes(path: Path | None) -> Data:
    """The contents of a file, or of standard input for None."""
    with ExitStack() as stack:
        if path is None:
            file: IO[bytes] = sys.stdin.buffer
        else:
            file = stack.enter_context(path.open("rb"))
        if path is None or not stat.S_ISREG(path.stat().st_mode):
            file = _spool(iter(partial(file.read, _CHUNK), b""), stack)
        if file.read(2) == _GZIP_MAGIC:
            file = _spool(_unzipped(file), stack)
        file.seek(0)
        data = file.read(_IN_MEMORY + 1)
        _require_known_start(data)
        if len(data) > _IN_MEMORY and not data.startswith((codecs.BOM_UTF8, *_UTF16_MARKS)):
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        data += file.read()
    if data.startswith((NPY_MAGIC, PNG_MAGIC)):
        return data
    return cleaned(data.decode("utf-16", "replace").encode() if data.startswith(_UTF16_MARKS) else data)


def cleaned(text: bytes) -> bytes:
    """Without the invisible characters that editors and web pages add."""
    if not text.isascii():
        for invisible, plain in ("\ufeff", ""), ("\u200b", ""), ("\xa0", " "):
            text = text.replace(invisible.encode(), plain.encode())
    return text.removesuffix(b"\x1a")  # DOS's end of file


def _require_known_start(head: bytes) -> None:
    if b"\0" in head[:1024] and not head.startswith((NPY_MAGIC, PNG_MAGIC, _GZIP_MAGIC, *_UTF16_MARKS)):
        raise FormatError("not a pattern file: it is neither text, PNG, .npy nor gzip")


def _spool(chunks: Iterator[bytes], stack: ExitStack) -> IO[bytes]:
    file = stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY))  # noqa: SIM115
    for chunk in chunks:
        if not file.tell():
            _require_known_start(chunk)
        file.write(chunk)
    file.seek(0)
    return file


def _unzipped(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as archive:
            while chunk := archive.read(_CHUNK):
                if archive.tell() > GZIP_ALLOWANCE + GZIP_RATIO * file.tell():
                    raise FormatError(
                        f"it expands over {GZIP_RATIO} times, to more than {GZIP_ALLOWANCE >> 20} MiB, "
                        "as a gzip bomb does; if you trust it, unpack it with gunzip"
                    )
                yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FormatError(f"the gzip data is damaged or cut short ({error})") from None


def release(data: Data, start: int, stop: int) -> None:
    """Hand back the memory under bytes that have been read. They can be read again."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED") and start < stop:
        start -= start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, start, stop - start)


_LINE_TAIL = re.compile(REST + rb"\r?\n?")


def whole_lines(data: Data, start: int, stop: int) -> Iterator[tuple[int, bytes]]:
    """The offset and bytes of chunks that end where lines do."""
    while start < stop:
        tail = _LINE_TAIL.match(data, min(start + _CHUNK, stop), stop)
        assert tail
        yield start, data[start : tail.end()]
        release(data, start, tail.end())
        start = tail.end()


def skip(lines: re.Pattern[bytes], data: Data, start: int = 0) -> int:
    """The offset after all matches in a row. One match of any number would take memory for each."""
    while (match := lines.match(data, start)) and match.end() > start:
        start = match.end()
    return start


def fault(data: Data, offset: int, cause: str) -> FormatError:
    """An error that names the line of this byte."""
    breaks = sum(
        chunk.count(b"\n") + chunk.count(b"\r") - chunk.count(b"\r\n")
        for _, chunk in whole_lines(data, 0, offset)
    )
    return FormatError(f"line {breaks + 1}: {cause}")


def shown(data: Data, offset: int, length: int = 1) -> str:
    """The characters from this byte on, quoted for a message."""
    return repr(decoded(data[offset : offset + 4 * length])[:length].splitlines()[0])


def decoded(text: bytes) -> str:
    return text.decode(errors="replace")
