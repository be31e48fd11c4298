"""What is known of each node, as named numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tercet.data.column import Column
from tercet.data.formats.objects import as_array
from tercet.data.headers import NUMBER_NAMES, folded
from tercet.data.nodes.tables import MISSING, Table, looks_numeric, numbers_of
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError

# For each column's heading, "number", "category" or "text". Empty for features that are listed.
Kinds = Mapping[str, str]

_LISTED_HEADINGS = {*NUMBER_NAMES, "value", "feature", "featureid", "attribute", "word", "term"}
_MOST_TERMS = 50_000
_LARGEST = 1e30


class Features(NamedTuple):
    """`matrix` is sparse, [nodes, names]. NaN in it is a missing number."""

    names: pa.Array
    matrix: Any
    kinds: Kinds = {}

    @classmethod
    def of_matrix(cls, values: Any, prefix: str = "") -> "Features":
        if hasattr(values, "to_sparse_coo"):
            entries = values.to_sparse_coo().coalesce()
            values = sparse.coo_array(
                (as_array(entries.values()), as_array(entries.indices())), values.shape
            )
        matrix = sparse.csr_array(values, dtype=np.float64)
        if (np.abs(matrix.data) > _LARGEST).any():
            raise DataError(f"Features must lie within {_LARGEST:g} of zero.")
        return cls(pa.array([f"{prefix}{n}" for n in range(matrix.shape[1])], pa.string()), matrix)

    @classmethod
    def of_terms(cls, owners: Ids, terms: Column, nodes: int, prefix: str) -> "Features":
        """1 for each term that a node has."""
        entries = np.ones(len(owners)), (owners, terms.codes)
        matrix = sparse.csr_array(entries, (nodes, len(terms.labels)))
        matrix.data[:] = 1
        return cls(pc.binary_join_element_wise(prefix, terms.labels, ""), matrix)

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        names = pa.concat_arrays([part.names for part in parts])
        kinds = {name: kind for part in parts for name, kind in part.kinds.items()}
        return cls(names, sparse.hstack([part.matrix for part in parts], "csr"), kinds)

    def common(self) -> "Features":
        """Those that more than one node has, and at most the 50,000 commonest."""
        counts, by_name = self.matrix.sum(0), pc.sort_indices(self.names).to_numpy()
        kept = by_name[np.argsort(-counts[by_name], kind="stable")][:_MOST_TERMS]
        kept = kept[counts[kept] > 1]
        return Features(self.names.take(kept), self.matrix[:, kept])


def read_features(table: Table, nodes: Vocabulary, kinds: Kinds | None) -> Features:
    """`kinds` are those of the table that a model was trained on."""
    owners = table.owners(nodes)
    is_repeated = np.bincount(owners)[owners] > 1
    if _is_listing(table, bool(is_repeated.any())) if kinds is None else not kinds:
        return _listed(table, owners, len(nodes))
    columns = {table.heading(n): table.cells.columns[n] for n in table.others}
    if len(columns) < len(table.others):
        raise DataError(f"{table.cells.source} has two columns of one name. Rename one.")
    if lacking := [name for name in kinds or () if name not in columns]:
        raise DataError(f"{table.cells.source} lacks the model's column {lacking[0]!r}. Add it.")
    found = kinds or {name: _kind_of(column) for name, column in columns.items()}
    if is_repeated.any() and (len(found) > 1 or "number" in found.values()):
        row = int(np.flatnonzero(owners == owners[is_repeated.argmax()])[1])
        raise DataError(
            f"{table.cells.place(row)}: {table.keys[row]!r} has a row already. Keep one."
        )
    parts = []
    for name, kind in found.items():
        if kind == "number":
            values = np.full((len(nodes), 1), np.nan)
            values[owners, 0] = numbers_in(table, columns[name])
            parts.append(Features(pa.array([name]), sparse.csr_array(values)))
        else:
            rows, terms = (_words if kind == "text" else _categories)(columns[name])
            part = Features.of_terms(owners[rows], terms, len(nodes), f"{name}: ")
            parts.append(part if kinds else part.common())
    return Features.joined(parts)._replace(kinds=found)


def numbers_in(table: Table, column: Column) -> Any:
    values = numbers_of(column)[column.codes]
    if (is_bad := ~(np.abs(values) <= _LARGEST) & ~column.among(MISSING)).any():
        row = int(is_bad.argmax())
        raise DataError(
            f"{table.cells.place(row)}: {column[row][:40]!r} is in a column of numbers. Write a "
            "plain number, such as 1250 or 1.25, or leave the cell empty."
        )
    return values


def _is_listing(table: Table, has_repeats: bool) -> bool:
    """Whether each row is a node, a feature and its value."""
    if len(table.others) != 2 or _kind_of(table.cells.columns[table.others[1]]) != "number":
        return False
    said = sum(folded(table.heading(n)) in _LISTED_HEADINGS for n in table.others)
    return said == 2 or (has_repeats and (said > 0 or table.cells.names is None))


def _listed(table: Table, owners: Ids, nodes: int) -> Features:
    if len(table.others) != 2:
        raise DataError(
            f"{table.cells.source} needs rows of node, feature and value, as in training."
        )
    names, column = (table.cells.columns[n] for n in table.others)
    values, keys = numbers_in(table, column), owners * len(names.labels) + names.codes
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    if (differs := ~np.isclose(values, values[firsts][places], equal_nan=True)).any():
        row = int(differs.argmax())
        raise DataError(
            f"{table.cells.place(row)}: this feature has another value above. Keep one."
        )
    entries = values[firsts], (owners[firsts], names.codes[firsts])
    return Features(names.labels, sparse.csr_array(entries, (nodes, len(names.labels))))


def _kind_of(column: Column) -> str:
    given = column.take(~column.among(MISSING))
    if not given or looks_numeric(given).mean() >= 0.9:
        return "number"
    has_spaces = given.where(pc.match_substring(given.labels, " ")).mean() >= 0.5
    return "text" if has_spaces and 4 * len(given.labels) > len(given) else "category"


def _categories(column: Column) -> tuple[Ids, Column]:
    rows = np.flatnonzero(~column.equals(""))
    return rows, column.renamed(pc.utf8_lower(pc.utf8_normalize(column.labels, "NFKD"))).take(rows)


def _words(column: Column) -> tuple[Ids, Column]:
    lists = pc.split_pattern_regex(pc.utf8_lower(column.text()), r"[^\pL\pN\pM]+")
    rows, words = _categories(Column.of(lists.flatten()))
    return pc.list_parent_indices(lists).to_numpy()[rows], words
