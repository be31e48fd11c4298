"""A knowledge graph: distinct facts over sorted vocabularies."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tercet.data.headers import ROLES
from tercet.data.rows import Rows
from tercet.data.split import choose_held_out
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError


@dataclass(frozen=True)
class Names:
    """The entity and relation vocabularies, which translate whole triples."""

    entities: Vocabulary
    relations: Vocabulary

    @property
    def by_column(self) -> tuple[Vocabulary, Vocabulary, Vocabulary]:
        return self.entities, self.relations, self.entities

    def ids_of(self, triples: Sequence[pa.ChunkedArray]) -> Ids:
        """[n, 3], with -1 for each unknown name."""
        pairs = zip(self.by_column, triples, strict=True)
        return np.stack([vocabulary.ids_of(labels) for vocabulary, labels in pairs], axis=1)

    def labels_of(self, facts: Ids) -> list[pa.Array]:
        return [names.labels_of(ids) for names, ids in zip(self.by_column, facts.T, strict=True)]

    def frame(self, facts: Ids) -> pd.DataFrame:
        return triples_frame(self.labels_of(facts))

    def keys(self, facts: Ids) -> Ids:
        """One number for each fact, in the order of head, relation and tail."""
        if 2 * len(self.relations) * len(self.entities) ** 2 >= 2**63:
            raise DataError(
                f"{len(self.entities):,} entities with {len(self.relations):,} relations are past "
                "the limit: relations x entities x entities must stay below 4.6e18."
            )
        return np.asarray(np.ravel_multi_index(tuple(facts.T), self._sizes), np.int64)

    def distinct(self, facts: Ids) -> Ids:
        keys = np.sort(self.keys(facts))
        return np.stack(np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], self._sizes), axis=1)

    @property
    def _sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.by_column))


def has_known_names(triples: Ids) -> NDArray[np.bool_]:
    """Which of the triples from `Names.ids_of` hold no -1."""
    return np.asarray((triples >= 0).all(1))


def triples_frame(
    triples: Sequence[pa.Array | pa.ChunkedArray], **more: NDArray[Any]
) -> pd.DataFrame:
    table = pa.table([*triples, *more.values()], names=[*ROLES, *more])
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    return frame


@dataclass(frozen=True, eq=False, repr=False)
class KnowledgeGraph:
    """Facts as read. `rows_read` is `len(graph)` plus the counts in `dropped`.

    A folder of splits gives its training graph, with the others as `valid` and `test`.
    Rows labelled false are no facts, and are kept apart as `false`.
    """

    names: Names
    ids: Ids
    dropped: Mapping[str, int] = field(default_factory=dict)
    valid: "KnowledgeGraph | None" = None
    test: "KnowledgeGraph | None" = None
    false: "KnowledgeGraph | None" = None

    @classmethod
    def from_rows(cls, rows: Rows) -> "KnowledgeGraph":
        triples = rows.triples
        if rows.is_true is not None:
            triples = [column.filter(rows.is_true) for column in triples]
        count = len(triples[0])
        if not count:
            raise DataError(f"{rows.source} holds no {'true ' if len(rows) else ''}facts.")
        graph = cls.from_triples(triples)
        lost = Counter({"labelled false": len(rows) - count, "duplicate": count - len(graph)})
        false = None
        if count < len(rows):
            false = cls.from_triples([c.filter(pc.invert(rows.is_true)) for c in rows.triples])
        return cls(graph.names, graph.ids, dict(rows.dropped + lost), false=false)

    @classmethod
    def from_triples(cls, triples: Sequence[pa.ChunkedArray]) -> "KnowledgeGraph":
        heads, relations, tails = triples
        names = Names(Vocabulary.of("entity", heads, tails), Vocabulary.of("relation", relations))
        return cls(names, names.distinct(names.ids_of(triples)))

    @property
    def entities(self) -> Vocabulary:
        return self.names.entities

    @property
    def relations(self) -> Vocabulary:
        return self.names.relations

    @property
    def rows_read(self) -> int:
        return len(self) + sum(self.dropped.values())

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[tuple[str, str, str]]:
        return zip(*(labels.to_pylist() for labels in self.names.labels_of(self.ids)), strict=True)

    def __repr__(self) -> str:
        return (
            f"<KnowledgeGraph: {len(self):,} facts, {len(self.entities):,} entities, "
            f"{len(self.relations):,} relations>"
        )

    def to_frame(self) -> pd.DataFrame:
        return self.names.frame(self.ids)

    def ids_under(self, names: Names) -> Ids:
        """These facts in another graph's numbering, with -1 for each name that it lacks."""
        mapped = names.entities.ids_of(self.entities.labels)
        relations = names.relations.ids_of(self.relations.labels)
        heads, middle, tails = self.ids.T
        return np.stack([mapped[heads], relations[middle], mapped[tails]], axis=1)

    def split(self, share: float = 0.1, seed: int = 0) -> tuple["KnowledgeGraph", "KnowledgeGraph"]:
        """The facts kept, among which every entity and relation occurs, and those held out."""
        held = choose_held_out(self.ids, share, seed)
        held_out = [pa.chunked_array([labels]) for labels in self.names.labels_of(self.ids[held])]
        return KnowledgeGraph(self.names, self.ids[~held]), KnowledgeGraph.from_triples(held_out)
