"""A sheet of an Excel or OpenDocument workbook, to cells."""

import fnmatch
import re
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from pathlib import Path

from tercet.data.cells import Cells
from tercet.data.column import as_label
from tercet.data.formats.records import SAMPLE_ROWS, Expected, find_table, record_cells
from tercet.errors import DataError, import_extra

_MOST_CELLS = 100_000_000


def read_spreadsheet(path: Path, sheet: str | None, expected: Expected) -> Cells:
    calamine = import_extra("python_calamine", "excel")
    _refuse_vast_sheets(path)
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            chosen = [name for name in names if sheet in (None, name)]
            chosen = chosen or [name for name in names if name.casefold() == str(sheet).casefold()]
            opened = (book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen)
            sheets = [found for found in opened if found.height]
    except calamine.CalamineError as fault:
        raise DataError(f"{path} cannot be read as a workbook: {fault}") from None
    if sheet is None and not sheets:
        raise DataError(f"{path} holds no facts.")
    if len(sheets) != 1:
        raise DataError(f"{path} has the sheets {names}. Name one that has facts with --sheet.")
    (found,) = sheets
    rows = enumerate(found.to_python(), found.start[0] + 1)
    records = [(number, [as_label(value) for value in row]) for number, row in rows]
    filled = [record for record in records if any(record[1])]
    if not filled:
        raise DataError(f"{path} holds no facts.")
    sample = [(number, _trimmed(cells)) for number, cells in filled[:SAMPLE_ROWS]]
    titles, _ = find_table(sample, expected)
    above = filled[titles][0] - records[0][0]
    cells = record_cells(str(path), records[above:], found.width, lambda n: f"{path}, row {n}")
    return replace(cells, skipped=+Counter({"title": titles, "empty": above - titles}))


def _refuse_vast_sheets(path: Path) -> None:
    """One stray cell far from the table would have the reader fill all the space between."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if corner is None:
                continue
            columns = reduce(lambda number, letter: 26 * number + letter - 64, corner[1], 0)
            if columns * int(corner[2]) > _MOST_CELLS:
                raise DataError(
                    f"{path} has a sheet that reaches cell {b''.join(corner.groups()).decode()}, "
                    f"past the limit of {_MOST_CELLS:,} cells. Delete the stray cells, or save "
                    "it as CSV."
                )


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(n + 1 for n, cell in enumerate(cells) if cell)]
