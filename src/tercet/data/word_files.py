"""A user's own prose and word vectors."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tercet.data.formats.text import NO_TEXT, Text
from tercet.data.places import existing_file
from tercet.data.texts import WordVectors
from tercet.errors import DataError, TooLargeError

# Files list the commonest words first. So many are kept for texts that are yet to come.
_SPARE_WORDS = 50_000
_MOST_CHARACTERS = 250_000_000
_NUMBER = re.compile(r"[-+]?\d[\d.]*(e[-+]?\d+)?")
_FORM = "Each line should hold a word and its numbers, as in word2vec's and GloVe's text files."

Row = tuple[str, str, Any]


def read_corpus(source: Any, encoding: str) -> list[str]:
    """The lines of a file that are not blank, or the items of a list."""
    if isinstance(source, str | os.PathLike):
        text = Text(existing_file(source), encoding)
        text.require_encoding()
        source = text.lines()
    lines, size = [], 0
    for line in map(str, source if isinstance(source, Iterable) else ()):
        if (size := size + len(line)) > _MOST_CHARACTERS:
            raise TooLargeError(
                f"The text is past the limit of {_MOST_CHARACTERS:,} characters. Give a part of "
                "it, or word vectors learned from it."
            )
        lines += [line] if line.strip() else []
    if not lines:
        raise DataError("The text is empty. Give a file or a list with some sentences.")
    return lines


def as_key(name: str) -> str:
    """Letter case is ignored, and an underscore counts as a space."""
    return " ".join(name.replace("_", " ").lower().split())


def read_word_vectors(source: Any, wanted: set[str], encoding: str) -> WordVectors:
    """From a text file, a mapping or a frame indexed by word. Words are kept `as_key`."""
    found: dict[str, Any] = {}
    width = 0
    for place, word, numbers in _rows(source, encoding):
        if (key := as_key(word)) in found or (len(found) >= _SPARE_WORDS and key not in wanted):
            continue
        try:
            found[key] = vector = np.array(numbers, np.float32)
        except (TypeError, ValueError):
            raise DataError(f"{place}: a value of {word!r} is not a number. {_FORM}") from None
        width = width or vector.size
        if vector.shape != (width,) or not width or not np.isfinite(vector).all():
            raise DataError(f"{place}: {word!r} needs {width or 'some'} finite numbers. {_FORM}")
    if wanted.isdisjoint(found):
        raise DataError(f"The word vectors have none of the entities' names or words. {_FORM}")
    return WordVectors(pa.array(list(found), pa.string()), np.stack(list(found.values())))


def _rows(source: Any, encoding: str) -> Iterator[Row]:
    if isinstance(source, pd.DataFrame):
        source = dict(zip(source.index, source.to_numpy(), strict=True))
    if isinstance(source, Mapping):
        return (("The word vectors", str(word), numbers) for word, numbers in source.items())
    if not isinstance(source, str | os.PathLike):
        raise DataError("Give word vectors as a file, a mapping, or a frame indexed by word.")
    return _lines(Text(existing_file(source), encoding))


def _lines(text: Text) -> Iterator[Row]:
    """The first vector sets the width, so a later name may hold spaces. Its end is no number."""
    width = 0
    for number, line in enumerate(text.lines(), 1):
        place, parts = f"{text.path}, line {number}", line.split()
        if NO_TEXT.search(line):
            raise DataError(f"{place}: this is not {text.encoding} text. {_FORM}")
        if not width:
            if len(parts) == 2 and all(map(str.isdecimal, parts)):
                width = int(parts[1])
                continue
            width = max(len(parts) - 1, 0)
        if parts:
            if (cut := len(parts) - width) < 1 or (cut > 1 and _NUMBER.fullmatch(parts[cut - 1])):
                raise DataError(f"{place}: expected a word and {width} numbers. {_FORM}")
            yield place, " ".join(parts[:cut]), parts[cut:]
