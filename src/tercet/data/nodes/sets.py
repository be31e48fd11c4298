"""Named sets of nodes: subgraphs to embed, or the graphs of a collection."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tercet.data.nodes.tables import Table, read_table
from tercet.data.side import listed
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError


@dataclass(frozen=True)
class Sets:
    """`pairs` [n, 2] are distinct and sorted: a set, and one of its nodes."""

    names: Vocabulary
    pairs: Ids

    @classmethod
    def read(cls, source: Any, nodes: Vocabulary, encoding: str) -> "Sets":
        """From rows of a node and its set, or from a mapping of each set to its nodes."""
        if isinstance(source, Mapping):
            source = [(node, name) for name, members in source.items() for node in listed(members)]
        return cls.of(read_table(source, nodes.labels, encoding), nodes, "set")

    @classmethod
    def of(cls, table: Table, nodes: Vocabulary, kind: str) -> "Sets":
        column = table.values("set")
        if (is_blank := column.equals("")).any():
            raise DataError(f"{table.cells.place(int(is_blank.argmax()))}: the {kind} is missing.")
        names, (sets,) = Vocabulary.number(kind, column)
        keys = np.unique(sets.astype(np.int64) * len(nodes) + table.owners(nodes))
        return cls(names, np.stack(np.divmod(keys, len(nodes)), 1))
