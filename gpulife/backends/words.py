"""Plain words: the form in which packed cells pass between backends, files and pictures.

An array of plain words is uint64 [planes, rows, words]. Bit b of word w in plane p is bit p of the state of
the cell in column 64 w + b. Bits past the grid's width are 0. In three dimensions, row z * height + y is
row y of slice z.
"""

from collections.abc import Iterator
from typing import Any

Array = Any  # NumPy's or CuPy's

PIECE_WORDS = 1 << 19  # large enough to hide a launch, small enough to stay in cache


def words_over(columns: range) -> range:
    """The words that hold these columns."""
    return range(columns.start // 64, -(-columns.stop // 64))


def pack(xp: Any, cells: Array, planes: int) -> Array:
    """uint8 [rows, columns] to plain words."""
    rows, columns = cells.shape
    if columns % 64:
        cells = xp.pad(cells, ((0, 0), (0, -columns % 64)))
    bits = [cells] if planes == 1 else (cells & xp.uint8(1 << plane) for plane in range(planes))
    packed = xp.stack([xp.packbits(plane, bitorder="little") for plane in bits])
    return packed.view(xp.uint64).reshape(planes, rows, -(-columns // 64))


def unpack(xp: Any, words: Array) -> Array:
    """Plain words to uint8 [rows, 64 * words]."""
    _, rows, count = words.shape
    cells = None
    for plane in words[::-1]:
        bits = xp.unpackbits(xp.ascontiguousarray(plane).view(xp.uint8), bitorder="little")
        cells = bits if cells is None else cells + cells + bits
    assert cells is not None
    return cells.reshape(rows, 64 * count)


def pieces(rows: range, words: range, limit: int = PIECE_WORDS) -> Iterator[tuple[range, range]]:
    """Cut a window into (rows, words) of at most `limit` words each, in reading order."""
    if not words:
        return
    tall = max(1, limit // len(words))
    for top in range(0, len(rows), tall):
        for left in range(0, len(words), limit):
            yield rows[top : top + tall], words[left : left + limit]
