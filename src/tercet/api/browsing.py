"""A model as the server and the explorer read it: plain values, ready for JSON."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from tercet.api.asking import Asking
from tercet.api.mapping import entity_map
from tercet.api.model import Model
from tercet.api.results import rows_of
from tercet.data.headers import ROLES
from tercet.data.queries import GAP
from tercet.data.vocabulary import Ids
from tercet.kernels.adjacency import Array
from tercet.language.verbaliser import Verbaliser
from tercet.links.evidence.index import PathIndex

Row = dict[str, Any]

_HUBS, _REASONS, _MOST_GROUPS = 24, 4, 200


class Browser:
    def __init__(self, model: Model) -> None:
        self.model, self._knowledge = model, model._knowledge
        self._entities, self._relations = model.entities, model.relations

    def pattern(self, head: str | None, relation: str | None, tail: str | None) -> Ids:
        return self.model._pattern(head, relation, tail)

    def predictions(self, asking: Asking, patterns: Sequence[Ids]) -> list[list[Row]]:
        return self.model._answerer.rows(np.stack(patterns), asking)

    def scores(self, triples: Sequence[Sequence[str]], **options: Any) -> list[Row]:
        return rows_of(self.model.score(pd.DataFrame(triples, columns=list(ROLES)), **options))

    def labels(self, head: str, relation: str, tail: str) -> tuple[str, str, str]:
        ids = self.model._ids(head, relation, tail)
        return self._entities[ids[0]], self._relations[ids[1]], self._entities[ids[2]]

    @cached_property
    def summary(self) -> Row:
        valid, degrees = self.model.training["valid"] or {}, self._index.degrees
        return {
            "model": self.model.name,
            "facts": len(self._knowledge.facts),
            "entities": int(self._knowledge.in_use[0].sum()),
            "relations": int(self._knowledge.in_use[1].sum()),
            "mrr": valid.get("mrr"),
            "baseline_mrr": valid.get("baseline_mrr"),
            "hubs": self._named(np.argsort(-degrees, kind="stable")[:_HUBS]),
        }

    def entity(self, name: str, top: int) -> Row:
        """With the first `top` facts by each of its relations, those that it heads first."""
        number, graph = self._entities.id_of(name), self._index.runs
        directed = graph.relation[graph.first_run[number] : graph.first_run[number + 1]]
        directed = directed[np.argsort(directed & 1, kind="stable")[:_MOST_GROUPS]]
        types, descriptions = self._knowledge.types, self._entities.descriptions
        kinds = types.types.names_of(types.pairs[types.pairs[:, 0] == number, 1]) if types else None
        return {
            **self._named(np.array([number]))[0],
            "description": None if descriptions is None else descriptions[number].as_py(),
            "types": [] if kinds is None else kinds.to_pylist(),
            "groups": [self._group(number, one, 0, top) for one in directed.tolist()],
        }

    def facts(self, name: str, relation: str, side: str, start: int, top: int) -> Row:
        """The entities at one `side` of the facts that have this one at the other."""
        directed = 2 * self._relations.id_of(relation) + (side == "head")
        return self._group(self._entities.id_of(name), directed, start, top)

    def evidence(self, head: str, relation: str, tail: str) -> Row:
        """The triple and the facts of its best reasons, each with its sentence."""
        reasons: dict[frozenset[str], Row] = {}
        for reason in rows_of(self.model.explain(head, relation, tail, 5 * _REASONS)):
            # Mirrored facts make many reasons that pass through the same entities.
            reasons.setdefault(frozenset(e for fact in reason["facts"] for e in fact[::2]), reason)
        return {
            "triple": self._worded((head, relation, tail)),
            "reasons": [
                {key: reason[key] for key in ("kind", "confidence", "support", "cases")}
                | {"facts": list(map(self._worded, reason["facts"]))}
                for reason in islice(reasons.values(), _REASONS)
            ],
        }

    def map(self) -> Row:
        """A point's group is its place in `groups`, or -1."""
        frame = entity_map(self.model._embedding, self._knowledge, self._index)
        points = frame.assign(group=frame["group"].cat.codes)
        return {
            "entities": self.summary["entities"],
            "has_types": self._knowledge.types is not None,
            "groups": frame["group"].cat.categories.tolist(),
            **{str(name): column.tolist() for name, column in points.items()},
        }

    def warm_up(self) -> None:
        """Ask everything once, but load no language model."""
        model, names, facts = self.model, self._knowledge.names, self._knowledge.train[:1]
        fact = [labels[0].as_py() for labels in names.labels_of(facts.numpy(force=True))]
        patterns = list(np.where(np.eye(3, dtype=bool), GAP, model._ids(*fact)))
        # A lone query and a batch take different kernels.
        for batch in (patterns[:1], patterns):
            self.predictions(Asking(10, None, None, False, False, True), batch)
        self.scores([fact])
        question = self.evidence(*fact)["triple"]["sentence"][:200].rpartition(" ")[0]
        model.discover(entity=fact[0])
        for find in (model.similar, model.search):
            find(self.summary["hubs"][0]["label"])
        questioner = replace(model._asker.questioner, meanings=lambda _: None)
        questioner.find([questioner.topics(f"{question} what?")], None)

    @property
    def _index(self) -> PathIndex:
        """Of all known facts, which the evidence need not be."""
        return self.model._asker.questioner.index

    @property
    def _verbaliser(self) -> Verbaliser:
        return self.model._asker.questioner.verbaliser

    def _group(self, entity: int, directed: int, start: int, top: int) -> Row:
        (first,), (count,) = self._index.edges_by(np.array([entity * self._index.width + directed]))
        ends = self._index.runs.end[first : first + count]
        ends = ends[np.argsort(-self._index.degrees[ends], kind="stable")[start : start + top]]
        return {
            "relation": self._relations[directed >> 1],
            "relation_name": self._relations.shown[directed >> 1].as_py(),
            "side": "head" if directed & 1 else "tail",
            "count": int(count),
            "entities": self._named(ends),
        }

    def _named(self, ids: Array) -> list[Row]:
        labels, names = self._entities.labels_of(ids), self._entities.names_of(ids)
        columns = labels.to_pylist(), names.to_pylist(), self._index.degrees[ids].tolist()
        return [{"label": a, "name": b, "facts": c} for a, b, c in zip(*columns, strict=True)]

    def _worded(self, fact: Sequence[str]) -> Row:
        ids = self.model._ids(*fact)
        row = {"sentence": self._verbaliser.fact(*ids.tolist())}
        for role, names, number in zip(ROLES, self._knowledge.names.by_column, ids, strict=True):
            row |= {role: names[number], f"{role}_name": names.shown[number].as_py()}
        return row
