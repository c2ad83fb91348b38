"""Pattern files, one module a format."""

import os

from gpulife.formats.pattern import Pattern


def read_pattern(source: str | os.PathLike[str]) -> Pattern:
    raise NotImplementedError


def parse_pattern(text: str) -> Pattern:
    raise NotImplementedError
