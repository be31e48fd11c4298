"""Finding the table among rows as people type them, with titles above and comments between."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.data.headers import folded, looks_like_header

SAMPLE_ROWS = 200

# A row's number in its file, and its cells.
Record = tuple[int, list[str]]


class Expected(NamedTuple):
    """The header's `names` that the user has given, and the `fewest` columns that a table has."""

    names: Sequence[str] = ()
    fewest: int = 2


def find_table(sample: Sequence[Record], expected: Expected) -> tuple[int, int]:
    """How many of the sampled rows are titles or comments, and the width of the table below."""
    rows, wanted = [cells for _, cells in sample], {folded(name) for name in expected.names}
    plain = [cells for cells in rows if not is_comment(cells)] or rows
    widths = Counter(len(cells) for cells in plain if len(cells) >= expected.fewest)
    usual = max(widths, key=lambda width: (widths[width], width), default=expected.fewest)
    for number, cells in enumerate(rows):
        if wanted <= set(map(folded, cells)) if wanted else _is_header(cells, usual):
            return number, len(cells)
        if len(cells) == usual and sum(map(bool, cells)) >= min(usual, 3) and not is_comment(cells):
            break
    seconds = {cells[1] for cells in rows if len(cells) > 1} - {""}
    for number, cells in enumerate(rows):
        # A fact typed with the wrong separator is no title.
        is_lone = sum(map(bool, cells)) == 1 and seconds.isdisjoint(re.split(r"[\s,;|]+", cells[0]))
        if not (is_lone and expected.fewest > 1) and not (
            is_comment(cells) and len(cells) != usual
        ):
            return number, usual
    return 0, usual


def is_comment(cells: Sequence[str]) -> bool:
    """Where a row has another width than the table."""
    return cells[0].startswith(("#", "%"))


def _is_header(cells: Sequence[str], usual: int) -> bool:
    """A sentence cut at its spaces may hold "from" and "to"."""
    return looks_like_header(cells) and (len(cells) <= usual or not is_comment(cells))


def record_cells(
    source: str, records: Iterable[Record], width: int, place: Callable[[int], str]
) -> Cells:
    """Rows are padded or cut to `width`. `place` names a row by its number."""
    numbers, rows = [], []
    for number, cells in records:
        numbers.append(number)
        rows.append((cells + [""] * width)[:width])
    columns = [Column.of_values(column) for column in zip(*rows, strict=True)]
    return Cells(source, columns, lambda row: place(numbers[row]), is_typed=True)
