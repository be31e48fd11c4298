"""A file of delimited text, line by line, and which separator it has."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa

from tercet.data.formats.records import SAMPLE_ROWS, Record, is_comment
from tercet.data.headers import looks_like_header
from tercet.errors import DataError

SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe", " ": "space"}
# A null, or a byte that the encoding does not have.
NO_TEXT = re.compile("[\0\udc80-\udcff]")


@dataclass(frozen=True)
class Text:
    """A file under one separator."""

    path: Path
    encoding: str
    separator: str = "\t"

    @property
    def has_quotes(self) -> bool:
        return self.separator != "\t"

    def lines(self) -> Iterator[str]:
        stream = pa.input_stream(self.path)
        with io.TextIOWrapper(stream, self.encoding, "surrogateescape", "") as lines:
            yield from (line.lstrip("\ufeff") for line in lines)

    def records(self) -> Iterator[Record]:
        """Each row's first line number and cells. A run of spaces is one separator."""
        quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if self.has_quotes else csv.QUOTE_NONE
        is_spaced = self.separator == " "
        lines = (line.strip() + "\n" for line in self.lines()) if is_spaced else self.lines()
        reader = csv.reader(lines, delimiter=self.separator, quoting=quoting, skipinitialspace=True)
        line = 1
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1

    def sample(self) -> list[Record]:
        filled = ((line, cells) for line, cells in self.records() if any(cells))
        return list(islice(filled, SAMPLE_ROWS))

    def shown(self, cells: Sequence[str]) -> str:
        return repr(self.separator.join(cells)[:120])

    def require_encoding(self, lines: int | None = None) -> None:
        for number, line in enumerate(islice(self.lines(), lines), 1):
            if NO_TEXT.search(line):
                raise DataError(
                    f"{self.path}, line {number}: this is not {self.encoding} text. Save the file "
                    "as UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
                )


class _Fit(NamedTuple):
    """How a separator suits a file: `share` of the rows have one width."""

    has_header: bool = False
    share: float = 0.0
    has_three: bool = False


def open_text(path: Path, encoding: str, separator: str | None, fewest: int) -> Text:
    """Under the given `separator`, or the one that parts rows into `fewest` columns or more."""
    if separator is not None:
        named = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t"}
        mark = named.get(separator.lower(), separator)
        if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
            raise DataError(f"The separator must be one character or one of: {', '.join(named)}.")
        return Text(path, encoding, mark)
    is_csv = ".csv" in (suffix.lower() for suffix in path.suffixes)
    if fewest == 1:
        return Text(path, encoding, "," if is_csv else "\t")
    # Labels hold commas and spaces all the time, and tabs next to never.
    if _fit(Text(path, encoding)).share >= 0.5:
        return Text(path, encoding)
    best = _best_marks({mark: _fit(Text(path, encoding, mark)) for mark in SEPARATORS}, is_csv)
    if not best:
        raise _too_narrow(Text(path, encoding))
    if len(best) > 1:
        names = " or ".join(SEPARATORS[mark] for mark in best)
        lines = islice(Text(path, encoding).lines(), 3)
        raise DataError(
            f"{path} starts {[line.strip()[:80] for line in lines]}, and could be separated by "
            f"{names}. Say which with --separator."
        )
    return Text(path, encoding, best[0])


def _best_marks(fits: dict[str, _Fit], is_csv: bool) -> list[str]:
    """More than one where the file is ambiguous."""
    top, spaced = max(fit for mark, fit in fits.items() if mark != " "), fits[" "]
    if top.share < 0.25 or (spaced.has_three and not top.has_three and spaced[:2] > top[:2]):
        top = max(fits.values())
        return [mark for mark in fits if top.share and fits[mark] == top]
    best = [mark for mark in fits if mark != " " and fits[mark] == top]
    # Two labels with a comma or a space in each would pass for three columns.
    rivals = ";|" if best == [","] else ""
    rivals += " " * (spaced.has_three and not top.has_three and not top.has_header)
    best += [mark for mark in rivals if fits[mark][:2] == top[:2]]
    return [","] if is_csv and "," in best and ";" not in best else best


def _fit(text: Text) -> _Fit:
    try:
        sample = [cells for _, cells in text.sample()]
    except csv.Error:
        return _Fit()
    rows = [cells for cells in sample if not is_comment(cells)] or sample
    # Any sentence has spaces, so they separate only short rows.
    usable = [row for row in rows if len(row) >= 2 and (len(row) <= 4 or text.separator != " ")]
    if not usable:
        return _Fit()
    width, count = Counter(map(len, usable)).most_common(1)[0]
    has_header = any(looks_like_header(cells) for cells in usable if len(cells) == width)
    return _Fit(has_header, count / len(rows), width >= 3)


def _too_narrow(text: Text) -> DataError:
    if not (sample := text.sample()):
        return DataError(f"{text.path} holds no facts.")
    line, cells = sample[0]
    return DataError(
        f"{text.path}, line {line}: expected two or more values, separated by tabs, commas, "
        f"semicolons or pipes, but found {text.shown(cells)}."
    )
