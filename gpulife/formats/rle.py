"""Run-length encoding, with Golly's extensions: many states, `#CXRLE` and a rule after the `!`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np

from gpulife.formats.loops import Loop, ahead, behind
from gpulife.formats.pattern import Pattern
from gpulife.formats.runs import BATCH, LAYER, ROW, Runs, empty_runs, pattern_of, runs_of
from gpulife.formats.snapshot import Snapshot, with_notes
from gpulife.formats.source import LINE_START, REST, Data, decoded, fault, release, shown, skip

LINE_LENGTH = 70
_LONGEST_RUN = 10**13

# What each byte is to the reader: a symbol, a digit, or one of these.
_DIGIT = 300
_SPACE, _PREFIX, _COMMENT, _OTHER = range(310, 314)
_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWX"


def _kinds(layers: bool) -> np.ndarray:
    kinds = np.full(256, _OTHER)
    for characters, kind in (
        (b".b", 0),
        (b"oz", 1),
        (_LETTERS, range(1, 25)),
        (b"$", ROW),
        (b"/", LAYER if layers else _OTHER),
        (b"0123456789", range(_DIGIT, _DIGIT + 10)),
        (b" \t\r\n\f\xa0", _SPACE),
        (b"pqrstuvwxy", _PREFIX),
        (b"#", _COMMENT),
    ):
        kinds[list(characters)] = kind
    return kinds


@Loop
def _tokenise(text: Any, at: int, kinds: Any, counts: Any, symbols: Any) -> tuple[int, int, int]:
    """Fill a batch, or stop at a byte that has no place in a run.

    Gives the next offset, the number of runs, and any count that was left with no symbol.
    """
    found = count = 0
    while at < len(text) and found < len(counts):
        kind = kinds[text[at]]
        if kind >= _SPACE:
            if kind == _OTHER:
                break
            if kind == _COMMENT:
                while at < len(text) and text[at] != 10 and text[at] != 13:
                    at += 1
                continue
            if kind == _SPACE:
                at += 1
                continue
            if at + 1 < len(text) and 65 <= text[at + 1] <= 88:
                kind = 24 * (text[at] - 111) + text[at + 1] - 64
                if kind > 255:
                    break
                at += 1
            else:
                kind = 1
        # In a soup, digits come at random, so they take no branch of their own.
        is_digit = kind >= _DIGIT
        counts[found], symbols[found] = max(count, 1), kind
        count = (10 * count + kind - _DIGIT) * is_digit
        if (count < is_digit) | (count > _LONGEST_RUN):
            break
        found += 1 - is_digit
        at += 1
    return at, found, count


def read_runs(data: Data, start: int, layers: bool = False) -> tuple[Pattern, int]:
    """The cells of the runs from this offset on, and the offset at which they end."""
    text, kinds, end = np.frombuffer(data, np.uint8), _kinds(layers), start

    def batches() -> Iterator[Runs]:
        nonlocal end
        tokenise, at, found = _tokenise.given(len(data) - start), start, BATCH
        while found == BATCH:
            counts, symbols = empty_runs(BATCH)
            begun = at
            at, found, count = tokenise(text, at, kinds, counts, symbols)
            release(data, begun, at)
            if found < BATCH:
                _require_end(data, at, count)
            yield counts[:found], symbols[:found]
        end = at

    length = len(data) - start
    return pattern_of((lambda: ahead(batches())) if length > BATCH else batches, length, layers), end


def _require_end(data: Data, at: int, count: int) -> None:
    byte = data[at : at + 1]
    if byte == b"!" or not (byte or count):
        return
    if not byte:
        raise fault(data, at - 1, "the file ends inside a run: it may have been cut short")
    if byte.isdigit():
        raise fault(
            data, at, f"a run is longer than {_LONGEST_RUN:,}" if count else "a run's count starts with 0"
        )
    if byte == b"y":
        raise fault(data, at, f"{shown(data, at, 2)} is past the last state, yO (255)")
    raise fault(data, at, f"unexpected character {shown(data, at)} in RLE")


_COMMENTS = re.compile(rb"(?:\s*+[#!]" + REST + rb"(?=\s*+\S)){0,1000}\s*+")
HEADER = re.compile(
    rb"(?:\[code\])?x[ \t]*=[ \t]*(?P<x>[-+]?\d{1,30})?[ \t,;]*(?:y[ \t]*=[ \t]*(?P<y>[-+]?\d{1,30})?)?"
    rb"(?P<rest>" + REST + rb")",
    re.IGNORECASE,
)
_HEADER_LINE = re.compile(LINE_START + rb"[ \t]*+(?=(?:\[code\])?x *= *\d+ *, *y *=)", re.IGNORECASE)
_RUNS_LINE = re.compile(rb"[0-9bo-z.A-X$ \t]*+(?:!|(?![^\r\n]))")
# A paste that lost its line breaks has runs on the header's line.
_RUNS_AFTER_HEADER = re.compile(rb"\s(?=[0-9bo-z.A-X]*+[$!])")
_RULE = re.compile(r"rule ?[=:]?", re.IGNORECASE)
_AFTER_RULE = re.compile(r"[, ](?!mask)[a-z]{1,20} ?=| #", re.IGNORECASE)
_EMBEDDED_RULE = re.compile(LINE_START + rb"[ \t]*+@RULE[ \t]")
_LONGEST_PREAMBLE = 1 << 20


def after_comments(data: Data, start: int = 0) -> int:
    """The offset past all blanks and `#` or `!` comments, except a comment that ends the file."""
    return skip(_COMMENTS, data, start)


def rule_in(header: bytes) -> str | None:
    text = _RULE.split(decoded(b" ".join(header.split())), maxsplit=1)[1:]
    return (_AFTER_RULE.split(text[0], maxsplit=1)[0].strip(" ,;") or None) if text else None


def read(data: Data) -> Pattern:
    start = after_comments(data)
    if not HEADER.match(data, start) and not _RUNS_LINE.match(data, start):
        # Prose before the pattern, as in a forum post.
        later = _HEADER_LINE.search(data, start, start + _LONGEST_PREAMBLE)
        start = later.end() if later else start
    comments, rule, size = data[:start], None, None
    if header := HEADER.match(data, start):
        runs = _RUNS_AFTER_HEADER.search(data, header.start("rest"), header.end())
        start = runs.end() if runs else header.end()
        rule = rule_in(data[header.start("rest") : start])
        size = (int(header["x"] or 0), int(header["y"] or 0))
    if named := re.search(LINE_START + rb"[ \t]*+#r[ \t]+(\S+)", comments):
        rule = rule or decoded(named[1])
    pattern, end = read_runs(data, start)
    embedded = _EMBEDDED_RULE.search(data, end)
    pattern = replace(
        pattern,
        rule=rule,
        centred_by=size or (pattern.x + pattern.width, pattern.y + pattern.height),
        embedded_rule=embedded and decoded(data[embedded.start() :]),
    )
    return with_notes(pattern, decoded(b" ".join(re.findall(rb"#CXRLE(" + REST + rb")", comments))))


def _spellings(states: int) -> np.ndarray:
    """Each symbol's prefix, or 0, and its letter."""
    spellings = np.zeros((LAYER + 1, 2), np.int64)
    prefix, letter = np.divmod(np.arange(255), 24)
    spellings[1:256] = np.stack([np.where(prefix, ord("o") + prefix, 0), ord("A") + letter], axis=1)
    spellings[[0, 1, ROW, LAYER], 1] = list(b"bo$/" if states == 2 else b".A$/")
    return spellings


@Loop
def _spell(counts: Any, symbols: Any, spellings: Any, column: int, text: Any) -> tuple[int, int]:
    """Write runs from this column of a line on. Gives the bytes written and the column reached."""
    at = 0
    for index in range(len(counts)):
        count, symbol = counts[index], symbols[index]
        digits, power = 0 + (count > 1), 10
        while count >= power:
            digits, power = digits + 1, 10 * power
        prefixed = spellings[symbol, 0] > 0
        length = digits + prefixed + 1
        if column + length > LINE_LENGTH:
            text[at] = 10
            at, column = at + 1, 0
        for place in range(digits - 1, 0, -1):
            text[at + place] = 48 + count % 10
            count //= 10
        # Bytes that this run lacks are written all the same, then overwritten, to save branches.
        text[at] = 48 + count
        text[at + digits] = spellings[symbol, 0]
        text[at + length - 1] = spellings[symbol, 1]
        at, column = at + length, column + length
    return at, column


def write_runs(file: IO[bytes], batches: Iterable[Runs], states: int) -> None:
    spellings, column = _spellings(states), 0

    def write_batch(runs: Runs) -> None:
        nonlocal column
        counts, symbols = runs
        longest = len(f"{counts.max(initial=0)}yO\n")
        text = np.empty(longest * len(counts), np.uint8)
        length, column = _spell.given(len(counts))(counts, symbols, spellings, column, text)
        file.write(text[:length].data)

    behind(write_batch, batches)
    file.write(b"!\n" if column < LINE_LENGTH else b"\n!\n")


def write(file: IO[bytes], snapshot: Snapshot) -> None:
    height, width = snapshot.shape
    file.write(f"#CXRLE {snapshot.place}\nx = {width}, y = {height}, rule = {snapshot.rule}\n".encode())
    write_runs(file, runs_of(snapshot.box), snapshot.rule.states)
    if definition := snapshot.rule.rule_file:
        file.write(definition.encode())
