"""Lists of candidates and of questions, to ids."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.data.graph import Names
from tercet.data.headers import ROLES, find_roles, folded
from tercet.data.layout import first_rows, position_of
from tercet.data.reading import Reader, Source
from tercet.data.rows import without_comments
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError, UnknownNameError

Labels = str | os.PathLike[str] | Iterable[Any]

GAP = -1
_LIST_HEADINGS = {*ROLES, "id", "label", "name", "entity", "entities", "candidate", "candidates"}


def read_labels(source: Labels, vocabulary: Vocabulary, encoding: str = "utf-8") -> Ids:
    """The distinct ids of a list of labels or names. In a file they are the first column."""
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        cells = Reader(encoding=encoding).cells(source, fewest=1).without_empty_rows()
        if cells and cells.names is None and (first := cells.columns[0][0]) not in vocabulary:
            cells = cells.with_header() if folded(first) in _LIST_HEADINGS else cells
        if cells and cells.is_typed:
            is_comment = [
                label.startswith("#") and label not in vocabulary
                for label in cells.columns[0].labels.to_pylist()
            ]
            cells = cells.without(np.array(is_comment)[cells.columns[0].codes], "comment")
    else:
        cells = Cells("the list", [Column.of_values(source)], lambda i: f"item {i} of the list")
    if not cells:
        raise DataError(f"{cells.source} holds no {vocabulary.kind}.")
    return np.unique(_ids(cells, cells.columns[0], vocabulary.id_of))


def read_queries(source: Source, names: Names, reader: Reader) -> Ids:
    """[n, 3] in input order, each with one `GAP`: a cell that is blank, "?" or not there."""
    cells = without_comments(reader.cells(source).without_empty_rows())
    if cells and cells.names is None and _has_header(cells, names, reader):
        cells = cells.with_header()
    if not cells:
        raise DataError(f"{cells.source} holds no questions.")
    patterns = np.full((len(cells), 3), GAP)
    for role, position in enumerate(_positions(cells, names, reader)):
        if position is not None:
            patterns[:, role] = _ids(cells, cells.columns[position], _or_gap(names.by_column[role]))
    if (is_bad := (patterns == GAP).sum(1) != 1).any():
        row = int(is_bad.argmax())
        raise DataError(
            f"{cells.place(row)}, {cells.row(row)}: give two of head, relation and tail, and "
            "leave the third blank or write ? for it."
        )
    return patterns


def _has_header(cells: Cells, names: Names, reader: Reader) -> bool:
    if reader.choices.header is not None:
        return reader.choices.header
    first = cells.row(0)
    is_known = any(cell in names.relations or cell in names.entities for cell in first)
    return bool(reader.choices.named) or (find_roles(first).count(None) < 2 and not is_known)


def _positions(cells: Cells, names: Names, reader: Reader) -> list[int | None]:
    wanted: list[int | None] = [position_of(cells, part) for part in reader.choices.columns]
    if not wanted and (named := find_roles(cells.names or [])).count(None) < 2:
        return named
    wanted = wanted or list(range(len(cells.columns)))
    if len(wanted) == 2:
        is_relation = [names.relations.knows(cells.row(0)[position or 0]) for position in wanted]
        wanted.insert(2 if is_relation[1] else 0 if is_relation[0] else 1, None)
    if len(wanted) != 3:
        raise DataError(
            f"{cells.source} starts {first_rows(cells)}. Say which columns hold the head, "
            "relation and tail, as in --columns 1,2,3."
        )
    return wanted


def _or_gap(vocabulary: Vocabulary) -> Callable[[str], int]:
    return lambda text: (
        GAP if text in ("", "?") and text not in vocabulary else vocabulary.id_of(text)
    )


def _ids(cells: Cells, column: Column, id_of: Callable[[str], int]) -> Ids:
    ids = []
    for text in column.labels.to_pylist():
        try:
            ids.append(id_of(text))
        except UnknownNameError as fault:
            raise UnknownNameError(
                f"{cells.place(int(column.equals(text).argmax()))}: {fault}"
            ) from None
    return np.array(ids, np.int64)[column.codes]
