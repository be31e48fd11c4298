"""Tables with a row for a node, or for a graph: which column names it, and is there a header."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tercet.data.cells import Cells
from tercet.data.column import Column, Marks
from tercet.data.formats.objects import as_array
from tercet.data.headers import folded
from tercet.data.layout import first_rows
from tercet.data.reading import Reader
from tercet.data.rows import without_comments
from tercet.data.side import listed
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError, suggestion

# Header words, the most specific first.
HEADINGS = {
    "node": ("node", "nodeid", "entity", "entityid", "vertex", "member", "id"),
    "graph": ("graph", "graphid", "id"),
    "class": ("class", "classes", "label", "labels", "target", "y", "category", "group"),
    "split": ("split", "subset", "partition", "set"),
    "set": ("set", "graph", "graphid", "group"),
}
MISSING = ("", "na", "n/a", "nan", "null", "none", "?")

_OTHER_HEADINGS = ("name", "text", "title", "description", "abstract", "feature", "value")
_ROW_NUMBERS = ("", "unnamed0", "index")
_NUMBER = r"^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$"


class Table(NamedTuple):
    """`key` is the position of the column that names the nodes, and `others` are the rest."""

    cells: Cells
    key: int
    others: list[int]

    @property
    def keys(self) -> Column:
        return self.cells.columns[self.key]

    def heading(self, position: int) -> str:
        return self.cells.names[position] if self.cells.names else f"column {position + 1}"

    def headed(self, what: str) -> int | None:
        return _headed(self.cells.names or [], what, self.others)

    def values(self, what: str) -> Column:
        """The only other column, or the one whose header says that it holds this."""
        position = self.others[0] if len(self.others) == 1 else self.headed(what)
        if position is None:
            raise DataError(
                f"{self.cells.source} starts {first_rows(self.cells)}. Which column holds the "
                f"{what}? Give the file a header that calls it {what!r}."
            )
        return self.cells.columns[position]

    def owners(self, known: Vocabulary) -> Ids:
        """The id of each row's key."""
        ids = known.ids_of(self.keys.labels)[self.keys.codes]
        if (ids < 0).any():
            name = self.keys[row := int(ids.argmin())]
            raise DataError(
                f"{self.cells.place(row)}: there is no {known.kind} {name!r}."
                f"{suggestion(name, known)} Correct the row, or remove it."
            )
        return ids


def read_table(source: Any, known: pa.Array, encoding: str, kind: str = "node") -> Table:
    """Of a file, a DataFrame, a mapping, pairs, or an array whose place i is for the key i."""
    source, reader = _tabular(source), Reader(encoding=encoding)
    cells = _list_or_table(source, reader, known) if kind == "list" else reader.cells(source)
    cells = without_comments(cells.without_empty_rows())
    if not cells:
        raise DataError(f"{cells.source} has no rows.")
    first = cells.names or cells.row(0)
    is_data = cells.names is None and pc.any(pc.is_in(pa.array(first[:1]), known)).as_py()
    key = None if is_data else _headed(first, "graph" if kind == "graph" else "node", cells.filled)
    if cells.names is None and (key is not None or _has_header(cells, known)):
        cells = cells.with_header()
    if key is None:
        key = _matching(cells, known, kind)
    counters = [n for n, name in enumerate(cells.names or ()) if folded(name) in _ROW_NUMBERS]
    table = Table(cells, key, [n for n in cells.filled if n not in (key, *counters)])
    if kind != "list" and not (cells and table.others and table.keys.share_among(known)):
        raise DataError(
            f"{cells.source} says nothing of any {kind} in the data. It needs a column of {kind}s "
            f"and one more, and starts {first_rows(cells)}."
        )
    if (is_blank := table.keys.equals("")).any():
        raise DataError(f"{cells.place(int(is_blank.argmax()))}: the name is missing. Fill it in.")
    return table


def numbers_of(column: Column) -> NDArray[np.float64]:
    """One for each label. NaN where it is none, or is one such as 1,250 that could be two."""
    text = column.labels
    for group, decimal in ((",", r"\."), (r"\.", ","), (r"[\pZ']", "[.,]")):
        # One group without decimals is a thousand only after a space.
        least = "+" if decimal == "[.,]" else rf"({group}\d{{3}}|{decimal}\d+$)"
        pattern = rf"^[-+]?\d{{1,3}}({group}\d{{3}})+({decimal}\d+)?$"
        is_grouped = pc.and_(
            pc.match_substring_regex(text, pattern),
            pc.match_substring_regex(text, rf"({group}\d{{3}}){least}"),
        )
        plain = pc.replace_substring(pc.replace_substring_regex(text, group, ""), ",", ".")
        text = pc.if_else(is_grouped, plain, text)
    is_number = pc.and_not(pc.match_substring_regex(text, _NUMBER), _is_ambiguous(text))
    return np.asarray(pc.if_else(is_number, pc.replace_substring(text, ",", "."), "nan").cast("f8"))


def looks_numeric(column: Column) -> Marks:
    return ~np.isnan(numbers_of(column))[column.codes] | column.where(_is_ambiguous(column.labels))


def _is_ambiguous(labels: pa.Array) -> pa.Array:
    return pc.match_substring_regex(labels, r"^-?[1-9]\d{0,2},\d{3}$")


def _list_or_table(source: Any, reader: Reader, known: pa.Array) -> Cells:
    """A list has no separator, and its names may hold any. The reading that knows more wins."""
    found, faults = [], []
    for fewest in (2, 1):
        try:
            found.append(reader.cells(source, fewest))
        except DataError as fault:
            faults.append(fault)
    if not found:
        raise faults[0]
    return max(found, key=lambda cells: (_matches(cells, known), -len(cells.columns)))


def _matches(cells: Cells, known: pa.Array) -> int:
    return max((round(c.share_among(known) * len(c.labels)) for c in cells.columns), default=0)


def _tabular(source: Any) -> Any:
    if isinstance(source, Mapping | pd.Series):
        pairs = [(key, one) for key, value in source.items() for one in listed(value)]
        return pd.DataFrame(pairs, columns=["id", "value"], dtype=object)
    if isinstance(source, pd.DataFrame):
        is_counted = isinstance(source.index, pd.RangeIndex) and source.index.name is None
        is_keyed = any(
            folded(str(name)) in (*HEADINGS["node"], *HEADINGS["graph"]) for name in source
        )
        return source if is_counted or is_keyed else source.rename_axis("id").reset_index()
    is_flat = isinstance(source, list | tuple) and all(map(pd.api.types.is_scalar, source))
    if is_flat or getattr(source, "ndim", 0) == 1:
        return _tabular(pd.Series(source if is_flat else as_array(source)))
    return source


def _headed(names: Sequence[str], what: str, positions: Sequence[int]) -> int | None:
    found = {folded(names[n]): n for n in reversed(positions) if names}
    return next((found[word] for word in HEADINGS[what] if word in found), None)


def _matching(cells: Cells, known: pa.Array, kind: str) -> int:
    """The first column, unless most of it is unknown and another does better."""
    if not cells or kind == "list" or cells.columns[cells.filled[0]].share_among(known) >= 0.5:
        return next(iter(cells.filled), 0)
    return int(np.argmax([c.share_among(known) * len(c.labels) for c in cells.columns]))


def _has_header(cells: Cells, known: pa.Array) -> bool:
    """A header names no known node, and its words stand out from the cells below."""
    key, first = _matching(cells, known, ""), cells.row(0)
    if len(cells) < 2 or pc.index(known, first[key]).as_py() >= 0:
        return False
    others = [n for n in cells.filled if n != key]
    if not first[key]:
        return True
    if any(cells.count(first[n], [n]) > 1 for n in others):
        return False
    words = {word for words in (*HEADINGS.values(), _OTHER_HEADINGS) for word in words}
    if not words.isdisjoint(map(folded, first)):
        return True
    for column in (cells.columns[n] for n in others):
        is_number = looks_numeric(column)
        if not is_number[0] and (
            is_number[1:].mean() > 0.5 or 4 * len(column.labels) <= len(cells)
        ):
            return True
    return False
