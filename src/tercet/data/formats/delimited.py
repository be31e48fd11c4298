"""Delimited text, plain or compressed, to cells."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.data.formats.records import (
    Expected,
    Record,
    find_table,
    is_comment,
    record_cells,
)
from tercet.data.formats.text import SEPARATORS, Text, open_text
from tercet.errors import DataError

_BLOCK_BYTES = 1 << 22


def read_delimited(path: Path, separator: str | None, encoding: str, expected: Expected) -> Cells:
    try:
        Text(path, encoding).require_encoding(lines=1)
        text = open_text(path, encoding, separator, expected.fewest)
        if not (sample := text.sample()):
            raise DataError(f"{path} holds no facts.")
        titles, width = find_table(sample, expected)
        first_line = sample[titles][0]
        cells = _read_regular(text, first_line, width) or _read_ragged(text, first_line, width)
    except (UnicodeError, csv.Error) as fault:
        raise DataError(f"{path} cannot be read as {encoding} delimited text: {fault}.") from None
    above = Counter({"title": titles, "empty": first_line - 1 - titles})
    return replace(cells, skipped=above + cells.skipped)


def _read_regular(text: Text, first_line: int, width: int) -> Cells | None:
    """With PyArrow. None if a row needs a closer look."""
    misfits: Counter[str] = Counter()

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        if not row.text.replace(text.separator, "").strip():
            misfits["empty"] += 1
        elif is_comment([row.text.lstrip()]) and not row.text.endswith(text.separator):
            misfits["comment"] += 1
        else:
            return "error"
        return "skip"

    names = [str(number) for number in range(width)]
    # Worker threads that call back into Python can abort the interpreter at exit.
    for handler in (None, set_aside):
        try:
            table = arrow_csv.read_csv(
                pa.input_stream(text.path),
                arrow_csv.ReadOptions(
                    column_names=names,
                    skip_rows=first_line - 1,
                    encoding=text.encoding,
                    block_size=_BLOCK_BYTES,
                    use_threads=handler is None and text.encoding == "utf-8",
                ),
                arrow_csv.ParseOptions(
                    delimiter=text.separator,
                    quote_char='"' if text.has_quotes else False,
                    newlines_in_values=text.has_quotes,
                    ignore_empty_lines=False,
                    invalid_row_handler=handler,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            break
        except (pa.ArrowInvalid, UnicodeError):
            continue
    else:
        return None
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list(pool.map(Column.of, table.columns))
    # A quote after a space is syntax too, as in: ant, "eats", leaf
    if text.has_quotes and any(pc.any(pc.starts_with(c.labels, '"')).as_py() for c in columns):
        return None

    def place(number: int) -> str:
        lines = (n for n, cells in text.records() if n >= first_line and len(cells) in (0, width))
        return f"{text.path}, line {next(islice(lines, number, None))}"

    return Cells(str(text.path), columns, place, is_typed=True, skipped=misfits)


def _read_ragged(text: Text, first_line: int, width: int) -> Cells:
    """Row by row, for aligned columns and stray separators, or to name the line at fault."""
    text.require_encoding()
    comments, table = 0, [cells for line, cells in text.sample() if line >= first_line]
    filled_width = max(n + 1 for cells in table for n, cell in enumerate(cells[:width]) if cell)

    def records() -> Iterator[Record]:
        nonlocal comments
        for line, cells in text.records():
            if line < first_line:
                continue
            if any(cells[width:]) or (any(cells) and len(cells) < width):
                if is_comment(cells):
                    comments += 1
                    continue
                # Which value a short row lacks is unknown, unless it is only a trailing separator.
                if len(cells) > width or len(cells) < filled_width:
                    raise DataError(_wrong_width(text, line, cells, width))
            yield line, cells

    cells = record_cells(str(text.path), records(), width, lambda n: f"{text.path}, line {n}")
    return replace(cells, skipped=Counter({"comment": comments}))


def _wrong_width(text: Text, line: int, cells: Sequence[str], width: int) -> str:
    name = SEPARATORS.get(text.separator, repr(text.separator))
    if any("\n" in cell or "\r" in cell for cell in cells):
        remedy = "Close the quote that opens on this line."
    elif len(cells) < width:
        remedy = "Complete the line or remove it."
    elif text.has_quotes:
        remedy = f"Put double quotes around any label that holds a {name}."
    else:
        remedy = "Remove the extra tab."
    return (
        f"{text.path}, line {line}: expected {width} {name}-separated values but found "
        f"{len(cells)}: {text.shown(cells)}. {remedy}"
    )
