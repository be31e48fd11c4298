"""Narrowing the entities that may answer a query."""

from collections.abc import Iterator
from functools import lru_cache

import torch
from torch import Tensor

from tercet.links.scorer import LinkScorer, Queries, all_scores
from tercet.links.types.index import TypeIndex

_LOWEST = -1e30


class Restriction:
    """To those marked in `allowed` and, given `types`, to those of a type that suits the relation.

    A type suits a relation's head or tail if one of its members is there in one of the `facts`.
    An entity with no type is never ruled out by that.
    """

    def __init__(self, allowed: Tensor, types: TypeIndex | None, facts: Tensor) -> None:
        self._allowed, self._types, self._facts = allowed, types, facts
        self._of_relation = lru_cache(maxsize=64)(self._find)

    def marks(self, relations: Tensor) -> Tensor:
        """[B, entities]: who may answer each of these directed relations."""
        distinct, rows = relations.unique(return_inverse=True)
        return torch.stack([self._of_relation(number) for number in distinct.tolist()])[rows]

    def admits(self, relations: Tensor, answers: Tensor) -> Tensor:
        found = torch.empty_like(answers, dtype=torch.bool)
        for number in relations.unique().tolist():
            found[relations == number] = self._of_relation(number)[answers[relations == number]]
        return found

    def _find(self, directed: int) -> Tensor:
        if self._types is None:
            return self._allowed
        answers = self._facts[self._facts[:, 1] == directed >> 1, 0 if directed & 1 else 2]
        return self._allowed & self._types.like(answers)


class Restricted:
    """A `LinkScorer` under which all who are ruled out come last."""

    def __init__(self, scorer: LinkScorer, restriction: Restriction) -> None:
        self._scorer, self._restriction = scorer, restriction

    def score_all(self, queries: Queries) -> Iterator[Tensor]:
        marks = self._restriction.marks(queries.relations)
        yield all_scores(self._scorer, queries).masked_fill(~marks, _LOWEST)

    def score_own(self, queries: Queries, candidates: Tensor) -> Tensor:
        return all_scores(self, queries).gather(1, candidates)
