"""Saving to a checkpoint folder so that a crash at any moment leaves the last checkpoint whole.

A save creates an empty draft manifest, writes its bands under new names, fills the draft and renames it to
manifest.json. That rename is the commit. Only then are the bands of other saves removed. Under MPI each
rank writes its own bands, and the first does everything else.
"""

import contextlib
import os
import re
import secrets
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from gpulife.backends.words import words_over
from gpulife.errors import InputError
from gpulife.formats.checkpoint.bands import FILE_NAME, write_bands
from gpulife.formats.checkpoint.reading import MANIFEST, Manifest, Record, damaged, folder_of, read_manifest
from gpulife.formats.checkpoint.trees import write_tree
from gpulife.parallel.ranks import ALONE, Ranks
from gpulife.rules import Topology
from gpulife.space import Box, Space
from gpulife.space.box import SMALL_BOX

_DRAFT_NAME = re.compile(r"manifest-(?P<token>[0-9a-f]{16})\.draft")


def _stored_part(space: Space) -> tuple[Box, Topology, tuple[int, int, str] | None]:
    """The box to store, which starts a word; the same as a bounded grid; and the manifest's "anchor"."""
    box, whole = space.box, space.topology
    if whole.is_bounded:
        return box, whole, None
    rows, words = box.rows or range(1), words_over(box.columns or range(1))
    box = Box(space, rows, range(whole.width) or range(64 * words.start, 64 * words.stop))
    axes = "x" * (not whole.width) + "y" * (not whole.height)
    anchor = box.columns.start - whole.width // 2, rows.start - whole.height // 2, axes
    return box, replace(whole, width=len(box.columns), height=len(rows)), anchor


class CheckpointWriter:
    """A folder that `claim` has reserved. It removes no file but its own bands and drafts."""

    def __init__(self, folder: Path, descriptor: int | None, ranks: Ranks) -> None:
        self.folder = folder
        self._descriptor, self._ranks = descriptor, ranks
        has_manifest = ranks.broadcast(os.path.lexists(folder / MANIFEST))
        self.manifest = read_manifest(folder, ranks) if has_manifest else None
        draft = ranks.first(self._try_folder)
        is_shared = all(ranks.each(draft.exists))
        ranks.first(draft.unlink)
        if not is_shared:
            raise InputError(f"some ranks cannot see the checkpoint {folder}: put it on a shared file system")

    def _try_folder(self) -> Path:
        bands, drafts = (set(self._files(name).values()) for name in (FILE_NAME, _DRAFT_NAME))
        if self.manifest is None and bands - drafts:
            # Bands with no draft were once committed, so this is no first save that was cut short.
            raise damaged(self.folder, f"{MANIFEST} is missing")
        return self._draft(secrets.token_hex(8))

    def save(self, space: Space, metadata: Record) -> None:
        ranks = self._ranks
        token = ranks.broadcast(secrets.token_hex(8))
        try:
            ranks.first(self._sweep)  # what a killed save left would take this one's room
            draft = ranks.first(lambda: self._draft(token))
            manifest = self._write_cells(space, token, metadata)
            ranks.first(lambda: self._commit(draft, manifest))
            self.manifest = manifest
        except OSError as error:
            kept = f"; that of generation {self.manifest.generation:,} is whole" if self.manifest else ""
            raise InputError(f"cannot write the checkpoint {self.folder}: {error.strerror}{kept}") from error
        finally:
            if not ranks.rank:
                with contextlib.suppress(OSError):
                    self._sweep()

    def _write_cells(self, space: Space, token: str, metadata: Record) -> Manifest:
        # A small pattern is saved in one way, whichever storage the clock has happened to choose.
        if space.storage == "tree" and space.box.area > SMALL_BOX:
            tree = write_tree(self.folder, token, space.box.quadtree())
            return Manifest(
                space.rule, space.topology, space.generation, [], metadata | {"anchor": None}, tree
            )
        box, grid, anchor = _stored_part(space)
        bands = list(chain(*self._ranks.each(lambda: write_bands(self.folder, token, box))))
        return Manifest(space.rule, grid, space.generation, bands, metadata | {"anchor": anchor})

    def _draft(self, token: str) -> Path:
        draft = self.folder / f"manifest-{token}.draft"
        draft.touch(exist_ok=False)
        return draft

    def _commit(self, draft: Path, manifest: Manifest) -> None:
        with draft.open("w") as file:
            file.write(manifest.text())
            file.flush()
            os.fsync(file.fileno())
        self._sync_names()
        draft.replace(self.folder / MANIFEST)
        self.manifest = manifest
        self._sync_names()

    def _sync_names(self) -> None:
        if self._descriptor is not None:
            with contextlib.suppress(OSError):  # some network file systems cannot, and need not
                os.fsync(self._descriptor)

    def _sweep(self) -> None:
        """Remove what the manifest does not name. It is read afresh, as Ctrl-C may have followed a commit."""
        committed = read_manifest(self.folder).files if (self.folder / MANIFEST).exists() else set()
        for name in [
            *self._files(FILE_NAME).keys() - committed,
            *self._files(_DRAFT_NAME),
        ]:
            (self.folder / name).unlink()

    def _files(self, pattern: re.Pattern[str]) -> dict[str, str]:
        """The token of each file whose name matches."""
        matches = (pattern.fullmatch(path.name) for path in self.folder.iterdir())
        return {match[0]: match["token"] for match in matches if match}


@contextlib.contextmanager
def claim(path: Path, ranks: Ranks = ALONE) -> Iterator[CheckpointWriter]:
    """Make the folder if need be, prove that it can be written, and keep other runs out of it."""
    folder = folder_of(path)
    with contextlib.ExitStack() as stack:

        def reserve() -> int | None:
            if folder.exists() and not folder.is_dir():
                raise InputError(
                    f"cannot write the checkpoint {folder}: it is a file, and a checkpoint is a folder"
                )
            if not folder.exists():
                folder.mkdir()
                stack.callback(_remove_if_empty, folder)
            return stack.enter_context(_locked(folder))

        try:
            writer = CheckpointWriter(folder, ranks.first(reserve), ranks)
        except OSError as error:
            raise InputError(f"cannot write the checkpoint {folder}: {error.strerror}") from error
        yield writer


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[int | None]:
    """The folder's descriptor, where the system has such a thing. The lock dies with the process."""
    if sys.platform == "win32":
        yield None
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is using the checkpoint {folder}") from None
        except OSError:
            pass  # a cluster's file system may have no locks
        yield descriptor
    finally:
        os.close(descriptor)
