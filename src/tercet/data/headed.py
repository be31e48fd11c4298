"""Tables whose columns are known by their headings, such as questions and rated replies."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tercet.data.cells import Cells
from tercet.data.headers import folded
from tercet.data.rows import without_comments

_ROWS_SEARCHED = 20

Headings = Mapping[str, Sequence[str]]


class Headed(NamedTuple):
    """`columns` has the texts of each role that a heading names."""

    cells: Cells
    columns: dict[str, list[str]]


def headed(cells: Cells, headings: Headings) -> Headed:
    """The header is the first row that names two roles. Titles above it are left out."""
    cells = cells.without_empty_rows()
    for number in range(min(len(cells), _ROWS_SEARCHED) if cells.names is None else 0):
        if len(_positions(cells.row(number), headings)) >= 2:
            is_title = [row < number for row in range(len(cells))]
            cells = cells.without(np.array(is_title), "title").with_header()
            break
    cells = without_comments(cells) if len(cells) else cells
    positions = _positions(cells.names or [], headings)
    return Headed(
        cells, {role: cells.columns[n].text().to_pylist() for role, n in positions.items()}
    )


def _positions(names: Sequence[str], headings: Headings) -> dict[str, int]:
    given = list(map(folded, names))
    found = {
        role: [given.index(w) for w in words if w in given] for role, words in headings.items()
    }
    return {role: places[0] for role, places in found.items() if places}
