"""Plaintext (`.cells`): a character a cell and a line a row, with `!` before comments."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from gpulife.formats.pattern import Pattern
from gpulife.formats.runs import BATCH, ROW, Runs, pattern_of
from gpulife.formats.snapshot import Snapshot, rule_file_in, unpacked, with_notes
from gpulife.formats.source import LINE_END, LINE_START, REST, Data, decoded, fault, shown, skip, whole_lines

_BLANK = b" \t\xa0"
_DEAD, _ALIVE = b"." + _BLANK, b"O*oX"
_INDENT = re.compile(LINE_START + b"[" + _BLANK + b"]++")
ROW_OF_CELLS = re.compile(b"[" + _DEAD + _ALIVE + b"]++" + LINE_END)
_COMMENT = re.compile(LINE_START + rb"[ \t]*+[!#]" + REST + rb"\r?\n?")
_STRAY = re.compile(LINE_START + rb"(?![ \t]*+[!#])[" + _DEAD + _ALIVE + rb"]*+(?=[^\r\n])")
_COMMENTS = re.compile(rb"(?:\s*+[!#]" + REST + rb"\r?\n?){1,1000}")
_BLANK_LINES = re.compile(rb"\s*[\r\n]")
_NOTES = re.compile(rb"!gpulife (" + REST + rb")")

_SYMBOLS = np.zeros(256, np.int16)
_SYMBOLS[list(_ALIVE)], _SYMBOLS[list(b"\r\n")] = 1, ROW


def read_rows(data: Data, start: int, stop: int, ignored: re.Pattern[bytes] | None) -> Pattern:
    """The cells of the lines between these offsets. Blanks that are not `ignored` are dead cells."""

    def batches() -> Iterator[Runs]:
        ones = np.ones(min(BATCH, stop - start), np.int64)
        for offset, lines in whole_lines(data, start, stop):
            rows = _COMMENT.sub(b"", lines) if b"!" in lines or b"#" in lines else lines
            if rows.translate(None, _DEAD + _ALIVE + b"\r\n") and (stray := _STRAY.search(lines)):
                at = offset + stray.end()
                raise fault(data, at, f"unexpected character {shown(data, at)}: a cell is . or O")
            rows = rows.replace(b"\r\n", b"\n")
            characters = np.frombuffer(ignored.sub(b"", rows) if ignored else rows, np.uint8)
            for first in range(0, len(characters), BATCH):
                symbols = _SYMBOLS.take(characters[first : first + BATCH])
                yield ones[: len(symbols)], symbols

    return pattern_of(batches, stop - start)


def read(data: Data) -> Pattern:
    start = skip(_COMMENTS, data) or skip(_BLANK_LINES, data)
    # Blanks are dead cells only in a file that has no dots for those.
    has_dots, *has_blanks = (data.find(bytes([byte]), start) >= 0 for byte in b"." + _BLANK)
    pattern = read_rows(data, start, len(data), _INDENT if has_dots and any(has_blanks) else None)
    pattern = replace(
        pattern,
        centred_by=(pattern.x + pattern.width, pattern.y + pattern.height),
        embedded_rule=rule_file_in(decoded(data[:start])),
    )
    notes = _NOTES.search(data, 0, start)
    return with_notes(pattern, decoded(notes[1])) if notes else pattern


def write(file: IO[bytes], snapshot: Snapshot) -> None:
    file.write(f"!gpulife {snapshot.notes}\n{snapshot.commented_rule_file('!')}".encode())
    for _, left, cells in unpacked(snapshot.box):
        rows, columns = cells.shape
        text = np.full((rows, columns + (left + columns == len(snapshot.box.columns))), ord("\n"), np.uint8)
        text[:, :columns] = ord(".") + cells * (ord("O") - ord("."))
        file.write(text.tobytes())
