"""The CSV file of a run's statistics, which a resumed run continues with no gap or repeat."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gpulife.errors import InputError
from gpulife.formats.checkpoint import Record

HEADER = "generation,population,density,activity\n"


class StatsFile:
    """A row at the start and at each multiple of `every`, and a closing row if the run ends between two.

    A checkpoint keeps `record()`: the last regular row and where it ends. What follows it is dropped on
    resuming, since the run will either write it again or, if it is a closing row, go past it.
    """

    def __init__(self, path: Path, every: int, earlier: Record | None) -> None:
        self.path, self.every = path, every
        self._last = self._closing = ""
        self._end = 0
        with self._named_errors():
            self.continued = earlier is not None and path.is_file() and path.stat().st_size > 0
            self._file = path.open("r+b" if self.continued else "wb", buffering=0)
            if earlier and self.continued:
                self._continue(earlier)
            else:
                self._append(HEADER)

    def _continue(self, earlier: Record) -> None:
        self._last, self._end, self._closing = earlier["last"], earlier["end"], earlier["closing"]
        self._file.seek(self._end - len(self._last))
        if self._file.read(len(self._last)) != self._last.encode():
            self.close()
            raise InputError(
                f"{self.path} does not hold this run's statistics as the checkpoint left them: "
                "restore it, or give --stats another path"
            )
        self._file.truncate()

    def due(self, generation: int) -> int:
        """The generation of the next regular row."""
        return (generation // self.every + 1) * self.every

    def add(self, generation: int, population: int, changed: int, cells: int) -> None:
        density, activity = population / max(cells, 1), changed / max(cells, changed, 1)
        row = f"{generation},{population},{density:.9g},{activity:.9g}\n"
        if generation % self.every and self._last != HEADER:
            self._closing = row
        else:
            self._append(row)

    def rewind(self, generation: int) -> None:
        """Disown the rows after this generation. They stay until `finish`: a checkpoint may point at them."""
        if not self.path.is_file():
            return
        self._last, self._end = HEADER, len(HEADER)
        with self._named_errors(), self.path.open(newline="") as lines:
            next(lines)
            for line in lines:
                if int(line.partition(",")[0]) > generation and self._last != HEADER:
                    break
                self._last, self._end = line, self._end + len(line)

    def record(self) -> Record | None:
        """Also waits until the rows are on the disk, so that no checkpoint gets ahead of them."""
        if not self.path.is_file():
            return None
        with self._named_errors():
            os.fsync(self._file.fileno())
        return {"last": self._last, "end": self._end, "closing": self._closing}

    def finish(self, generation: int) -> None:
        if self.path.is_file():
            with self._named_errors():
                self._file.truncate(self._file.seek(self._end))
        if self._closing.startswith(f"{generation},"):
            self._append(self._closing)

    def table(self) -> np.ndarray:
        """The whole file, a row for each sample."""
        return np.loadtxt(self.path, delimiter=",", skiprows=1, ndmin=2)

    def close(self) -> None:
        self._file.close()

    def _append(self, row: str) -> None:
        unwritten = row.encode()
        with self._named_errors():
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
        self._last, self._end = row, self._end + len(row)

    @contextlib.contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error
