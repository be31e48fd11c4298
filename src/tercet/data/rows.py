"""From cells to rows of head, relation and tail, with an account of every row."""

import logging
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tercet.data.cells import Cells
from tercet.data.column import Column, Marks
from tercet.data.first_row import first_row_is_header
from tercet.data.headers import ROLES, looks_like_header
from tercet.data.layout import TRUE_WORDS, Layout, find_layout
from tercet.errors import DataError

logger = logging.getLogger(__name__)

# The relation of every edge in a list that names none.
EDGE_RELATION = "linked_to"

Weights = NDArray[np.float32]


class Choices(NamedTuple):
    """What the user has said of a table: its fact columns, its header and its weights."""

    columns: Sequence[str] = ()
    header: bool | None = None
    weight: str | None = None

    @property
    def named(self) -> list[str]:
        """The columns that are given by name."""
        parts = [*self.columns, *({self.weight} - {"none"})]
        return [part for part in parts if part and not part.isdecimal()]


@dataclass(frozen=True)
class Rows:
    """Text triples in input order, repeats and false rows included."""

    source: str
    triples: Sequence[Column]
    dropped: Counter[str]
    place: Callable[[int], str]
    is_true: Marks | None = None
    weights: Weights | None = None
    is_undirected: Marks | None = None

    def __len__(self) -> int:
        return len(self.triples[0])

    def both_ways(self) -> "Rows":
        """With a second row, from tail to head, for each undirected edge."""
        if self.is_undirected is None or not self.is_undirected.any():
            return self
        again = np.flatnonzero(self.is_undirected)
        logger.warning("%s: undirected edges, read as a row each way: %d", self.source, len(again))
        rows = np.concatenate([np.arange(len(self)), again])
        triples = [
            Column.of(pa.chunked_array([column.text(), opposite.take(again).text()]))
            for column, opposite in zip(self.triples, self.triples[::-1], strict=True)
        ]
        is_true, weights = (v if v is None else v[rows] for v in (self.is_true, self.weights))
        return replace(self, triples=triples, is_true=is_true, weights=weights, is_undirected=None)


def rows_from(cells: Cells, choices: Choices, relations: Container[str]) -> Rows:
    cells = without_comments(cells.without_empty_rows())
    if cells and cells.names is None:
        header = choices.header
        if header is None:
            header = first_row_is_header(cells, choices.named or choices.columns, relations)
        if header:
            cells = cells.with_header()
    cells = _without_nodes(cells)
    if not cells:
        return Rows(cells.source, [Column.of_values([])] * 3, cells.skipped, cells.place)
    layout = find_layout(cells, choices.columns, choices.weight, relations)
    _require_whole_labels(cells, layout)
    if unused := [n for n in cells.filled if n not in layout]:
        names = ", ".join(repr(cells.names[n]) if cells.names else str(n + 1) for n in unused)
        logger.warning("%s: these columns are not used: %s.", cells.source, names)
    if layout.relation is None and EDGE_RELATION not in relations:
        logger.warning("%s is an edge list. Its relation is %r.", cells.source, EDGE_RELATION)
    head, relation, tail, truth, _, direction = (
        n if n is None else cells.columns[n] for n in layout
    )
    assert head is not None
    assert tail is not None
    return Rows(
        cells.source,
        [head, relation or Column.repeating(EDGE_RELATION, len(cells)), tail],
        cells.skipped,
        cells.place,
        None if truth is None else truth.among(TRUE_WORDS),
        None if layout.weight is None else _weights(cells, cells.columns[layout.weight]),
        None if direction is None else direction.among(["undirected", "mutual"]),
    )


def without_comments(cells: Cells) -> Cells:
    """Drop the rows that start with "# " and happen to have the table's width.

    "# of legs" can be a head too. That shows by its row sharing a label with the other rows, while
    a fact that is commented out shows by the head after its hash.
    """
    if not cells.is_typed or not cells:
        return cells
    first, *others = cells.columns
    is_marked = pc.match_substring_regex(first.labels, r"^[#%](\s|$)")
    is_comment = first.where(is_marked)
    is_comment[0] &= not looks_like_header(cells.row(0))
    if not is_comment.any() or is_comment.all():
        return cells
    if any(column.share_among(first.labels.filter(is_marked)) for column in others):
        return cells
    rest = [column.take(~is_comment).labels for column in cells.columns]
    shares_label = np.zeros(len(cells), bool)
    for column, labels in zip(others, rest[1:], strict=True):
        shares_label |= column.where(pc.is_in(column.labels, labels)) & ~column.equals("")
    bare = pc.utf8_ltrim(first.labels, "#% ")
    for labels in rest:
        shares_label &= ~first.where(pc.is_in(bare, labels))
    return cells.without(is_comment & ~shares_label, "comment")


def _without_nodes(cells: Cells) -> Cells:
    """Neo4j's APOC writes nodes and relationships in one table."""
    if not cells.names or not {"_start", "_end", "_labels"} <= set(cells.names):
        return cells
    return cells.without(cells.columns[cells.names.index("_start")].equals(""), "node")


def _weights(cells: Cells, column: Column) -> Weights:
    # "1,250" could be a thousand or one, so only other commas are decimal marks.
    is_grouped = pc.match_substring_regex(column.labels, r"^[1-9]\d{0,2},\d{3}$")
    text = pc.if_else(is_grouped, "", pc.replace_substring(column.labels, ",", "."))
    values = pd.to_numeric(text.to_pandas(), errors="coerce").to_numpy(float, na_value=np.nan)
    if (is_bad := ~((values >= 0) & (values <= 1e30))).any():
        row = int(is_bad[column.codes].argmax())
        raise DataError(
            f"{cells.place(row)}: the weight is {column[row][:40]!r}. Write a plain number, zero "
            "or more, or pass --weight none to leave the weights out."
        )
    return np.asarray(values.astype(np.float32)[column.codes])


def _require_whole_labels(cells: Cells, layout: Layout) -> None:
    faults = []
    for role, position in zip(ROLES, layout[:3], strict=True):
        if position is None:
            continue
        column = cells.columns[position]
        faults.append((column.equals(""), f"the {role} is missing. Fill it in or remove the row."))
        if cells.is_typed:
            # An unclosed quote swallows the rows below it into one label.
            breaks = column.where(pc.match_substring_regex(column.labels, "[\n\r]"))
            runs_on = f"the {role} runs over several lines. Close its quote, or join the lines."
            faults.append((breaks, runs_on))
    if found := [(int(rows.argmax()), message) for rows, message in faults if rows.any()]:
        row, message = min(found)
        raise DataError(f"{cells.place(row)}, {[cell[:40] for cell in cells.row(row)]}: {message}")
