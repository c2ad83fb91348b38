"""Plaintext (`.cells`): a character a cell and a line a row, with `!` before comments."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from gpulife.formats.pattern import Pattern
from gpulife.formats.runs import BATCH, ROW, Runs, pattern_of
from gpulife.formats.snapshot import Snapshot, rule_file_in, unpacked, with_notes
from gpulife.formats.source import LINE_END, LINE_START, REST, Data, decoded, fault, shown, whole_lines

_DEAD, _ALIVE = b". \t\xa0", b"O*oX"
ROW_OF_CELLS = re.compile(b"[" + _DEAD + _ALIVE + b"]++" + LINE_END)
_COMMENT = re.compile(LINE_START + rb"[ \t]*+[!#]" + REST + rb"\r?\n?")
_STRAY = re.compile(LINE_START + rb"(?![ \t]*+[!#])[" + _DEAD + _ALIVE + rb"]*+(?=[^\r\n])")
_LEAD = re.compile(rb"(?:\s*+[!#]" + REST + rb"\r?\n?)++|(?:[ \t]*+[\r\n])*+")
_NOTES = re.compile(rb"!gpulife (" + REST + rb")")

_SYMBOLS = np.zeros(256, np.int64)
_SYMBOLS[list(_ALIVE)], _SYMBOLS[list(b"\r\n")] = 1, ROW


def read_rows(data: Data, start: int, stop: int) -> Pattern:
    """The cells of the lines between these offsets."""

    def batches() -> Iterator[Runs]:
        ones = np.ones(min(BATCH, stop - start), np.int64)
        for offset, lines in whole_lines(data, start, stop):
            rows = _COMMENT.sub(b"", lines) if b"!" in lines or b"#" in lines else lines
            if rows.translate(None, _DEAD + _ALIVE + b"\r\n") and (stray := _STRAY.search(lines)):
                at = offset + stray.end()
                raise fault(data, at, f"unexpected character {shown(data, at)}: a cell is . or O")
            characters = np.frombuffer(rows.replace(b"\r\n", b"\n"), np.uint8)
            for first in range(0, len(characters), BATCH):
                symbols = _SYMBOLS.take(characters[first : first + BATCH])
                yield ones[: len(symbols)], symbols

    pattern = pattern_of(batches, stop - start)
    # Spaces are dead cells, but a file that has dots for those was only indented.
    margin = re.compile(rb"[\r\n]*+([ \t]*+)").match(data, start, stop)
    indent = len(margin[1]) if margin and data.find(b".", start, stop) >= 0 else 0
    return replace(pattern, x=max(0, pattern.x - indent))


def read(data: Data) -> Pattern:
    lead = _LEAD.match(data)
    assert lead
    pattern = read_rows(data, lead.end(), len(data))
    pattern = replace(pattern, centred_by=(pattern.x + pattern.width, pattern.y + pattern.height))
    pattern = replace(pattern, embedded_rule=rule_file_in(decoded(lead[0])))
    notes = _NOTES.search(lead[0])
    return with_notes(pattern, decoded(notes[1])) if notes else pattern


def write(file: IO[bytes], snapshot: Snapshot) -> None:
    file.write(f"!gpulife {snapshot.notes}\n{snapshot.commented_rule_file('!')}".encode())
    for _, left, cells in unpacked(snapshot.box):
        rows, columns = cells.shape
        text = np.full((rows, columns + (left + columns == len(snapshot.box.columns))), ord("\n"), np.uint8)
        text[:, :columns] = ord(".") + cells * (ord("O") - ord("."))
        file.write(text.tobytes())
