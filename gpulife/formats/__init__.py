"""Pattern files, one module a format. Each has `read(data) -> Pattern`, and most `write(file, snapshot)`."""

from gpulife.formats.pattern import Pattern
from gpulife.formats.reading import parse_pattern, read_pattern
from gpulife.formats.snapshot import Snapshot
from gpulife.formats.writing import check_saveable, rle_text, save

__all__ = ["Pattern", "Snapshot", "check_saveable", "parse_pattern", "read_pattern", "rle_text", "save"]
