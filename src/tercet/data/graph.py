"""A knowledge graph: distinct facts over sorted vocabularies."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tercet.data.column import Column, Marks
from tercet.data.headers import ROLES
from tercet.data.mirrors import inverse_families
from tercet.data.rows import Rows, Weights
from tercet.data.split import choose_held_out
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError, suggestion
from tercet.pages.rendering import render

_REPEATS_KEPT, _FACTS_SHOWN = 5, 8


@dataclass(frozen=True)
class Names:
    """The entity and relation vocabularies, which translate whole triples."""

    entities: Vocabulary
    relations: Vocabulary

    @property
    def by_column(self) -> tuple[Vocabulary, Vocabulary, Vocabulary]:
        return self.entities, self.relations, self.entities

    def ids_of(self, triples: Sequence[Column]) -> Ids:
        """[n, 3], with -1 for each unknown label."""
        pairs = zip(self.by_column, triples, strict=True)
        return np.stack([names.ids_of(column.labels)[column.codes] for names, column in pairs], 1)

    def labels_of(self, facts: Ids) -> list[pa.Array]:
        return [names.labels_of(ids) for names, ids in zip(self.by_column, facts.T, strict=True)]

    def frame(self, facts: Ids, **more: NDArray[Any]) -> pd.DataFrame:
        frame: pd.DataFrame = self.table(facts, **more).to_pandas(use_threads=False)
        return frame

    def table(self, facts: Ids, **more: NDArray[Any]) -> pa.Table:
        """The labels, then `more`, then any display names."""
        columns = dict(zip(ROLES, self.labels_of(facts), strict=True)) | more
        for role, names, ids in zip(ROLES, self.by_column, facts.T, strict=True):
            if names.names is not None:
                columns[f"{role}_name"] = names.names_of(ids)
        return pa.table(columns)

    def named(self, frame: pd.DataFrame, facts: Ids) -> pd.DataFrame:
        """With a column of display names for each role that has them."""
        for role, names, ids in zip(ROLES, self.by_column, facts.T, strict=True):
            if names.names is not None:
                shown = names.names_of(ids.clip(min=0)).to_pandas()
                frame = frame.assign(**{f"{role}_name": shown.where(ids >= 0, frame[role])})
        return frame

    def keys(self, facts: Ids) -> Ids:
        """One number for each fact, in the order of head, relation and tail."""
        return self.keys_of(*facts.T)

    def keys_of(self, heads: NDArray[Any], relations: NDArray[Any], tails: NDArray[Any]) -> Ids:
        if 2 * len(self.relations) * len(self.entities) ** 2 >= 2**63:
            raise DataError(
                f"{len(self.entities):,} entities with {len(self.relations):,} relations are past "
                "the limit: relations x entities x entities must stay below 4.6e18."
            )
        keys = heads.astype(np.int64)
        for size, ids in ((len(self.relations), relations), (len(self.entities), tails)):
            keys *= size
            keys += ids
        return keys

    def facts_of(self, keys: Ids) -> Ids:
        facts = np.empty((len(keys), 3), np.int64)
        heads, relations, tails = facts.T
        np.divmod(keys, len(self.entities), heads, tails)
        np.divmod(heads, len(self.relations), heads, relations)
        return facts

    def distinct(self, facts: Ids) -> Ids:
        keys = np.sort(self.keys(facts))
        return self.facts_of(keys[_firsts(keys)])

    def among(self, triples: Ids, facts: Ids) -> Marks:
        """Which triples, which may hold -1, are among the facts."""
        known, keys = np.append(np.sort(self.keys(facts)), -1), self.keys(triples)
        is_found: Marks = known[np.searchsorted(known[:-1], keys)] == keys
        return has_known_names(triples) & is_found


def has_known_names(triples: Ids) -> Marks:
    """Which of the triples from `Names.ids_of` hold no -1."""
    return np.asarray((triples >= 0).all(1))


def triples_frame(triples: Sequence[Column], **more: NDArray[Any]) -> pd.DataFrame:
    texts = [part.text() for part in triples]
    table = pa.table([*texts, *more.values()], names=[*ROLES, *more])
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    return frame


@dataclass(frozen=True, eq=False, repr=False)
class KnowledgeGraph:
    """Facts as read. `rows_read` is `len(graph)` plus the counts in `dropped`.

    A folder of splits gives its training graph, with the others as `valid` and `test`.
    Rows labelled false are no facts, and are kept apart as `false`. `weights` has one for each
    fact, if the input had any, and `repeats` a few of the facts that came more than once.
    """

    names: Names
    ids: Ids
    dropped: Mapping[str, int] = field(default_factory=dict)
    valid: "KnowledgeGraph | None" = None
    test: "KnowledgeGraph | None" = None
    false: "KnowledgeGraph | None" = None
    weights: Weights | None = None
    repeats: Sequence[tuple[str, str, str]] = ()

    @classmethod
    def from_rows(cls, rows: Rows) -> "KnowledgeGraph":
        rows, false = rows.both_ways(), None
        triples, weights, count = rows.triples, rows.weights, len(rows)
        if rows.is_true is not None and not rows.is_true.all():
            false = cls.from_triples([column.take(~rows.is_true) for column in triples])
            triples = [column.take(rows.is_true) for column in triples]
            weights, count = _some(weights, rows.is_true), int(rows.is_true.sum())
        graph = cls.from_triples(triples, weights)
        lost = Counter({"labelled false": len(rows) - count, "duplicate": count - len(graph)})
        return replace(graph, dropped=dict(rows.dropped + lost), false=false)

    @classmethod
    def from_triples(
        cls, triples: Sequence[Column], weights: Weights | None = None
    ) -> "KnowledgeGraph":
        """A fact that comes more than once gets the largest of its weights."""
        entities, (heads, tails) = Vocabulary.number("entity", triples[0], triples[2])
        relations, (middle,) = Vocabulary.number("relation", triples[1])
        names = Names(entities, relations)
        keys = names.keys_of(heads, middle, tails)
        del heads, middle, tails
        if weights is not None:
            weights = weights[np.argsort(keys)]
        keys.sort()
        is_first = _firsts(keys)
        if weights is not None:
            weights = np.maximum.reduceat(weights, np.flatnonzero(is_first))
        repeats = cls(names, names.facts_of(np.unique(keys[~is_first][:1000])[:_REPEATS_KEPT]))
        keys = keys[is_first]
        return cls(names, names.facts_of(keys), weights=weights, repeats=list(repeats))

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

    def _repr_html_(self) -> str:
        spread = np.linspace(0, len(self) - 1, min(len(self), _FACTS_SHOWN)).astype(int)
        rows = self.names.frame(self.ids[spread]).to_dict("records")
        splits = {"validation": self.valid, "test": self.test}
        note = " ".join(f"With {len(own):,} {name} facts." for name, own in splits.items() if own)
        return render("notebook", title=repr(self)[1:-1], rows=rows, note=note)

    def to_frame(self) -> pd.DataFrame:
        frame = self.names.frame(self.ids)
        return frame if self.weights is None else frame.assign(weight=self.weights)

    def ids_under(self, names: Names) -> Ids:
        """These facts in another graph's numbering, with -1 for each name that it lacks."""
        mapped = names.entities.ids_of(self.entities.labels)
        relations = names.relations.ids_of(self.relations.labels)
        heads, middle, tails = self.ids.T
        return np.stack([mapped[heads], relations[middle], mapped[tails]], axis=1)

    def split(
        self, share: float = 0.1, seed: int = 0, relation: str | None = None
    ) -> tuple["KnowledgeGraph", "KnowledgeGraph"]:
        """The facts kept, among which every entity and relation occurs, and those held out.

        With a `relation`, the share is of its facts alone.
        """
        if relation is not None and relation not in self.relations:
            hint = suggestion(relation, self.relations)
            raise DataError(f"The graph has no relation {relation!r}.{hint}")
        only = None if relation is None else self.relations.id_of(relation)
        families = inverse_families(self.ids, len(self.relations))
        held = choose_held_out(self.ids, share, seed, families, only)
        kept = KnowledgeGraph(
            self.names, self.ids[~held], false=self.false, weights=_some(self.weights, ~held)
        )
        held_out = [Column.of(labels) for labels in self.names.labels_of(self.ids[held])]
        return kept, KnowledgeGraph.from_triples(held_out, _some(self.weights, held))


def _firsts(keys: Ids) -> Marks:
    """Which of some sorted keys differ from the one before."""
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return is_first


def _some(weights: Weights | None, chosen: Marks) -> Weights | None:
    return None if weights is None else weights[chosen]
