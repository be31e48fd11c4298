"""Which columns hold the facts and their labels."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.cells import Cells
from tercet.data.headers import LABEL_NAMES, WEIGHT_NAMES, find_roles, folded
from tercet.errors import DataError

Columns = str | Sequence[str | int]

TRUE_WORDS = ("1", "+1", "1.0", "true")
_FALSE_WORDS = ("-1", "-1.0", "false")
# Zero and one are as likely to be weights, so they are labels only under a header that says so.
_NAMED_LABEL_WORDS = ("0", "0.0")


def parse_columns(columns: Columns | None) -> list[str]:
    if columns is None:
        return []
    given = columns.split(",") if isinstance(columns, str) else columns
    parts = [str(part).strip() for part in given]
    if len(parts) != 3 or not all(parts):
        raise DataError(
            f"--columns needs the head, relation and tail columns, as three header names or "
            f"positions counted from 1, such as 1,3,2. Got {columns!r}."
        )
    return parts


def fact_columns(cells: Cells, wanted: Sequence[str]) -> list[int]:
    """The positions of head, relation and tail."""
    if wanted:
        positions = [_position(cells, part) for part in wanted]
        if len(set(positions)) < 3:
            raise DataError(f"--columns {','.join(wanted)} names a column twice.")
        return positions
    if cells.names and None not in find_roles(cells.names):
        return by_usual_names(cells.names)
    filled = filled_columns(cells)
    if len(filled) == 4 and label_column(cells, filled[:3]) is not None:
        filled.pop()
    if len(filled) > 3:
        raise DataError(
            f"{cells.source} has {len(filled)} columns, starting {cells.names or cells.row(0)}. "
            "Say which hold the head, relation and tail, as in --columns 1,2,3."
        )
    if len(filled) < 3:
        if len(cells.columns) < 3:
            raise DataError(f"{cells.source} needs three columns: head, relation and tail.")
        filled = [0, 1, 2]
    names = [cells.names[position] if cells.names else "?" for position in filled]
    return [filled[position] for position in by_usual_names(names)]


def filled_columns(cells: Cells) -> list[int]:
    return [n for n, column in enumerate(cells.columns) if pc.any(pc.not_equal(column, "")).as_py()]


def label_column(cells: Cells, facts: Sequence[int]) -> int | None:
    """The column that says which rows are true, if there is one."""
    others = [position for position in filled_columns(cells) if position not in facts]
    for position in others:
        name = folded(cells.names[position]) if cells.names else ""
        if name in WEIGHT_NAMES or (len(others) > 1 and name not in LABEL_NAMES):
            continue
        is_named = name in LABEL_NAMES
        false_words = _FALSE_WORDS + (_NAMED_LABEL_WORDS if is_named else ())
        values = pc.utf8_lower(cells.columns[position])
        is_label = pc.is_in(values, pa.array(TRUE_WORDS + false_words))
        if pc.all(is_label).as_py():
            return position
        is_mostly_labels = pc.mean(is_label).as_py() >= (0.5 if is_named else 0.9)
        if is_mostly_labels and set(false_words) & set(values.unique().tolist()):
            row = pc.index(is_label, False).as_py()
            raise DataError(
                f"{cells.place(row)}: the label is {cells.row(row)[position]!r}. "
                "Write 1 or -1, or true or false."
            )
    return None


def by_usual_names(names: Sequence[str]) -> list[int]:
    """Roles that no name gives away go to the remaining columns, in order."""
    found = find_roles(names)
    spare = (n for n, name in enumerate(names) if n not in found and (name or len(names) == 3))
    return [next(spare) if position is None else position for position in found]


def _position(cells: Cells, part: str) -> int:
    names = cells.names or []
    if part.isdecimal():
        if 1 <= int(part) <= len(cells.columns):
            return int(part) - 1
        raise DataError(
            f"{cells.source} has no column {part}: its columns are 1 to {len(cells.columns)}."
        )
    for same in (str, folded):
        if same(part) in (spellings := [same(name) for name in names]):
            return spellings.index(same(part))
    raise DataError(f"{cells.source} has no column named {part!r}. Its first row is {names}.")
