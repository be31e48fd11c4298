"""Which columns hold the facts, and what is said of each fact."""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.data.headers import (
    EDGE_LABEL_NAMES,
    LABEL_NAMES,
    NUMBER_NAMES,
    WEIGHT_NAMES,
    find_roles,
    folded,
    id_space,
)
from tercet.errors import DataError

Columns = str | Sequence[str | int]

TRUE_WORDS = ("1", "+1", "1.0", "true")
_FALSE_WORDS = ("-1", "-1.0", "false")
# Zero and one are as likely to be weights, so they are labels only under a header that says so.
_NAMED_LABEL_WORDS = ("0", "0.0")
_ANY_LABEL_WORD = (*TRUE_WORDS, *_FALSE_WORDS, *_NAMED_LABEL_WORDS)
_DIRECTIONS = ("directed", "undirected", "mutual", "mixed", "")
_ROW_NUMBER_NAMES = ("", "id", "edgeid", "index", "unnamed0")
_NUMBER = r"^[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$"
_FEWEST_RELATIONS_TO_DOUBT = 10


class Layout(NamedTuple):
    """Positions of columns. An edge list has no `relation`."""

    head: int
    relation: int | None
    tail: int
    truth: int | None = None
    weight: int | None = None
    direction: int | None = None


def parse_columns(columns: Columns | None) -> list[str]:
    if columns is None:
        return []
    given = columns.split(",") if isinstance(columns, str) else columns
    parts = [str(part).strip() for part in given]
    if len(parts) not in (2, 3) or not all(parts):
        raise DataError(
            "--columns needs the head, relation and tail columns, or the head and tail of an edge "
            f"list, as header names or positions counted from 1, such as 1,3,2. Got {columns!r}."
        )
    return parts


def find_layout(
    cells: Cells, wanted: Sequence[str], weight: str | None, relations: Container[str]
) -> Layout:
    """`wanted` and `weight` are the user's own choices, and `relations` are known names."""
    names = [folded(name) for name in cells.names or [""] * len(cells.columns)]
    free = cells.filled
    is_gephi = {"source", "target"} <= set(names)
    direction = next(
        (n for n in free if is_gephi and names[n] == "type" and _is_direction(cells, n)), None
    )
    weights = None if weight in (None, "none") else position_of(cells, str(weight))
    free = [n for n in free if n not in (direction, weights)]
    if wanted:
        facts: list[int | None] = [position_of(cells, part) for part in wanted]
        if len({*facts, weights} - {None}) < len(facts) + (weights is not None):
            raise DataError(f"--columns {','.join(wanted)} names a column twice, or the weight's.")
        if len(facts) == 2:
            facts.insert(1, None)
    else:
        facts = _by_header(cells, names, free, direction) or _by_position(cells, free, relations)
    head, relation, tail = facts
    assert head is not None
    assert tail is not None
    _refuse_shared_ids(cells, head, tail)
    others = [n for n in free if n not in facts]
    if weight is None:
        weights = next((n for n in others if names[n] in WEIGHT_NAMES), None)
    truth = _truth_column(cells, [n for n in others if n != weights])
    return Layout(head, relation, tail, truth, weights, direction)


def by_usual_names(names: Sequence[str]) -> list[int]:
    """Of three columns, those that no name gives away take the remaining roles, in order."""
    found = find_roles(names)
    spare = (n for n in range(3) if n not in found)
    return [next(spare) if position is None else position for position in found]


def first_rows(cells: Cells) -> str:
    rows = [cells.names] * bool(cells.names) + [cells.row(n) for n in range(min(len(cells), 3))]
    return ", ".join(str([cell[:40] for cell in (row or [])[:12]]) for row in rows)


def _is_direction(cells: Cells, position: int) -> bool:
    return cells.columns[position].only_has(_DIRECTIONS)


def _by_header(
    cells: Cells, names: Sequence[str], free: Sequence[int], direction: int | None
) -> list[int | None] | None:
    """None unless the header names both ends."""
    given = ["" if n == direction else name for n, name in enumerate(cells.names or [])]
    head, relation, tail = find_roles(given)
    if head is None or tail is None:
        return None
    spare = [
        n
        for n in free
        if n not in (head, tail)
        and names[n] not in (*_ROW_NUMBER_NAMES, *NUMBER_NAMES)
        and not (names[n] in LABEL_NAMES and cells.columns[n].among(_ANY_LABEL_WORD).mean() >= 0.5)
    ]
    if relation is None:
        named = (n for word in EDGE_LABEL_NAMES for n in spare if names[n] == word)
        relation = next(named, None)
    if relation is None and (between := [n for n in free if head < n < tail]) and len(free) == 3:
        relation = None if names[between[0]] in NUMBER_NAMES else between[0]
    if relation is None and spare:
        raise _unclear(cells, "has no column that is named as the relation", head, tail)
    return [head, relation, tail]


def _by_position(cells: Cells, free: list[int], relations: Container[str]) -> list[int | None]:
    names = [cells.names[n] if cells.names else "" for n in range(len(cells.columns))]
    if len(free) > 3 and cells.names:
        free = [n for n in free if folded(names[n]) not in (*WEIGHT_NAMES, "", "unnamed0")]
    if len(free) == 4 and _truth_column(cells, free[3:]) is not None:
        free = free[:3]
    if len(free) > 3:
        raise _unclear(cells, f"has {len(free)} columns", free[0], free[1])
    if len(free) == 3 and folded(names[free[2]]) in WEIGHT_NAMES:
        free = free[:2] if find_roles(names)[1] is None else free
    is_pair = len(free) == 2 and free[1] == free[0] + 1 and find_roles(names)[1] is None
    if is_pair and not any(cells.columns[n][0] in relations for n in free):
        return [free[0], None, free[1]]
    if len(free) < 3:
        if len(cells.columns) < 3:
            raise DataError(f"{cells.source} needs three columns: head, relation and tail.")
        free = [0, 1, 2]
    found = [free[position] for position in by_usual_names([names[n] for n in free])]
    if found != free and any(folded(names[n]) in NUMBER_NAMES for n in found):
        raise _unclear(cells, "does not name both a head and a tail", *free[:2])
    if find_roles(names)[1] is None and cells.columns[found[1]][0] not in relations:
        _refuse_odd_order(cells, *found)
    return list(found)


def _refuse_odd_order(cells: Cells, head: int, relation: int, tail: int) -> None:
    """Relations are few, and are seldom entities too. Otherwise the middle holds entities."""
    first, middle, last = (cells.columns[n] for n in (head, relation, tail))
    if _are_fractions(last) and middle.share_among(first.labels) >= 0.25:
        raise DataError(
            f"{cells.source} starts {first_rows(cells)}. If it is an edge list with weights, pass "
            "--columns 1,2 --weight 3. If it has head, relation and tail, pass --columns 1,2,3."
        )
    if (count := len(middle.labels)) < _FEWEST_RELATIONS_TO_DOUBT:
        return
    for few, other, order in ((last, first, "1,3,2"), (first, last, "2,1,3")):
        ratio = count / len(few.labels)
        if ratio > 10 or (ratio > 2 and middle.share_among(other.labels) >= 0.5):
            raise DataError(
                f"{cells.source} starts {first_rows(cells)}, and its middle column looks like "
                f"entities. Give the head, relation and tail: --columns {order}, or --columns "
                "1,2,3 if they are in that order."
            )


def _are_fractions(column: Column) -> bool:
    sample = column.labels[:1000]
    is_number = pc.all(pc.match_substring_regex(sample, _NUMBER)).as_py()
    return bool(is_number and pc.any(pc.match_substring_regex(sample, "[.,]")).as_py())


def _unclear(cells: Cells, fault: str, head: int, tail: int) -> DataError:
    return DataError(
        f"{cells.source} {fault}, starting {first_rows(cells)}. Say which hold the head, relation "
        f"and tail, as in --columns 1,2,3; or --columns {head + 1},{tail + 1} for an edge list. "
        "Name a column of weights with --weight."
    )


def _refuse_shared_ids(cells: Cells, head: int, tail: int) -> None:
    """In Neo4j's import format, one id in two spaces is two nodes."""
    spaces = {id_space(cells.names[n]) for n in (head, tail)} if cells.names else set()
    if len(spaces) == 2 and cells.columns[head].share_among(cells.columns[tail].labels):
        raise DataError(
            f"{cells.source} uses one id for different nodes in the id spaces of its header. "
            "Export it with ids that are unique in the whole graph."
        )


def _truth_column(cells: Cells, others: Sequence[int]) -> int | None:
    """The column that says which rows are true, if there is one."""
    for position in others:
        name, column = folded(cells.names[position]) if cells.names else "", cells.columns[position]
        is_named = name in LABEL_NAMES
        if name in (*NUMBER_NAMES, "id") or (len(others) > 1 and not is_named):
            continue
        is_false = column.among(_FALSE_WORDS + (_NAMED_LABEL_WORDS if is_named else ()))
        is_label = is_false | column.among(TRUE_WORDS)
        if is_label.all():
            return position
        if is_false.any() and is_label.mean() >= (0.5 if is_named else 0.9):
            row = int(np.argmin(is_label))
            raise DataError(
                f"{cells.place(row)}: the label is {column[row]!r}. "
                "Write 1 or -1, or true or false."
            )
    return None


def position_of(cells: Cells, part: str) -> int:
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
    raise DataError(f"{cells.source} has no column named {part!r}. It starts {first_rows(cells)}.")
