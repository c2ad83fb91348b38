"""Reading a pattern from a path, a name or text. A file's content tells its format."""

import os
import re
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from gpulife.errors import FormatError, InputError
from gpulife.files import user_path
from gpulife.formats import classics
from gpulife.formats.codecs import apgcode, rle
from gpulife.formats.file_bytes import ZIP_MAGIC, Data, after_comments, cleaned, decoded, opened, read_data
from gpulife.formats.hash_soups import named_soup
from gpulife.formats.pattern import FURTHEST, FURTHEST_POSITION, Pattern
from gpulife.formats.registry import binary_format, text_format
from gpulife.parallel.ranks import ALONE, Ranks

_ONE_WORD = re.compile(rb"(\w++)\s*+\Z")


def read_pattern(source: str | os.PathLike[str], ranks: Ranks = ALONE) -> Pattern:
    """From a path, `-` for standard input or, if no file has that name, a classic, a soup or an apgcode."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a pattern's source is a path or a name, not {type(source).__name__}")
    name = os.fspath(source)
    if not name:
        raise InputError("the pattern's path is empty")
    if ranks.size > 1:
        return _read_together(name, ranks)
    path = None if name == "-" else user_path(name)
    if "\n" in name or "\0" in name:
        raise InputError("a pattern's source is a path or a name: for a file's text, use Pattern.from_text")
    try:
        if path is not None and (not os.path.exists(path) or path.is_dir()) and (named := _by_name(name)):  # noqa: PTH110
            return named
        try:
            return _read_file(path)
        except (NotADirectoryError, FileNotFoundError):
            # A path may go on into a zip, to name one of its files.
            if path and (outer := next(filter(Path.is_file, path.parents), None)):
                return _read_file(outer, path.relative_to(outer).as_posix())
            raise
    except FileNotFoundError:
        guesses = get_close_matches(name.lower(), classics.CLASSICS, 1)
        hint = f"; did you mean the classic {guesses[0]}?" if guesses else ""
        raise InputError(f"{name}: no such file, classic pattern or apgcode{hint}") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder, not a pattern file or a checkpoint") from None
    except OSError as error:
        raise InputError(f"cannot read {name[:200]}: {error.strerror or error}") from None
    except InputError as error:
        raise FormatError(f"{name[:200] if path else 'standard input'}: {error}") from None


def _read_file(path: Path | None, member: str | None = None) -> Pattern:
    with opened(path) as file:
        if file.read(4) in ZIP_MAGIC:
            from gpulife.formats.codecs import archive

            pattern = archive.read(file, member, _parse)
        elif member:
            raise FileNotFoundError
        else:
            pattern = _parse(read_data(file))
    return replace(pattern, folder=path and path.absolute().parent)


def _read_together(name: str, ranks: Ranks) -> Pattern:
    """Each rank reads a file for itself. A pipe reaches only the first rank, which passes the cells on."""

    def portable() -> Pattern:
        pattern = read_pattern(name)
        if pattern.sparse:
            return pattern
        return replace(pattern, blocks=partial(iter, list(pattern.blocks())), array=None)

    if name != "-" and ranks.broadcast(os.path.isfile(user_path(name))):  # noqa: PTH113
        return ranks.own(partial(read_pattern, name))
    return ranks.first(portable)


def parse_pattern(text: str) -> Pattern:
    return _by_name(text.strip()) or _parse(cleaned(text.encode(errors="replace")))


def _by_name(name: str) -> Pattern | None:
    if apgcode.WITHOUT_CELLS.fullmatch(name):
        raise FormatError("this apgcode names a kind of growth, and holds no cells")
    if apgcode.LAYERED.fullmatch(name):
        raise FormatError("only apgcodes of two states can be opened: open a soup that leaves this object")
    if apgcode.APGCODE.fullmatch(name):
        return apgcode.read(name)
    return named_soup(name) or classics.classic(name)


def _parse(data: Data) -> Pattern:
    binary = binary_format(data)
    pattern = binary.codec.read(data) if binary else _parse_text(data)
    if pattern.sparse:
        return pattern
    if max(pattern.width, pattern.height) > FURTHEST:
        raise FormatError("the pattern is more than 2^60 cells across")
    if max(abs(pattern.x), abs(pattern.y), abs(pattern.z)) > FURTHEST_POSITION:
        raise FormatError("the pattern's position is past 5 x 2^60")
    return pattern


def _parse_text(data: Data) -> Pattern:
    if format := text_format(data, after_comments(data), has_header=True):
        return format.codec.read(data)
    from gpulife.formats.pastes import tidied

    data, start = tidied(data)
    if (word := _ONE_WORD.match(data, start)) and b"_" in word[1] and (named := _by_name(decoded(word[1]))):
        return named
    format = text_format(data, start, has_header=True) or text_format(data, start, has_header=False)
    # Anything else is RLE with no header, or gets the RLE reader's message.
    return (format.codec if format else rle).read(data)
