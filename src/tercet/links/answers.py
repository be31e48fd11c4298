"""The known answers to every query."""

import torch
from torch import Tensor

from tercet.kernels.known import mark_known
from tercet.links.scorer import BLOCK_FACTS, Queries, sorted_readings


class KnownAnswers:
    """Both readings of each fact, as sorted keys ordered by relation, anchor and answer."""

    def __init__(self, facts: Tensor, entities: int) -> None:
        self.entities = entities
        keys = sorted_readings(facts, lambda queries, answers: self.bases(queries) + answers)
        self.keys: Tensor = keys.unique_consecutive()

    @classmethod
    def for_ranking(cls, asked: Tensor, entities: int, *known: Tensor) -> "KnownAnswers":
        """Enough to filter the queries that the `asked` facts answer. They count as known."""
        return cls(torch.cat([asked, facts_near(asked, entities, *known)]), entities)

    def bases(self, queries: Queries) -> Tensor:
        """A number for each query, to which an answer is added to give its key."""
        return (queries.relations * self.entities + queries.anchors) * self.entities

    def queries(self, bases: Tensor) -> Queries:
        """The inverse of `bases`. It also takes whole keys."""
        return Queries(bases // self.entities % self.entities, bases // self.entities**2)

    def mark(self, queries: Queries, candidates: Tensor) -> Tensor:
        """[B, K] booleans: which candidates, [K] or [B, K], are known answers."""
        return mark_known(self.keys, self.entities, self.bases(queries), candidates)

    def answers_per_query(self, relations: int) -> Tensor:
        """[relations, 2]: each relation's mean tails per head, and heads per tail."""
        asked = (self.keys // self.entities).unique_consecutive() // self.entities
        answered = self.keys // self.entities**2
        queries, answers = (ids.bincount(minlength=2 * relations) for ids in (asked, answered))
        return (answers / queries).view(relations, 2)


def facts_near(asked: Tensor, entities: int, *parts: Tensor) -> Tensor:
    """Those of the `parts` that share an entity with an `asked` fact."""
    is_asked = asked.new_zeros(entities, dtype=torch.bool).index_fill_(
        0, asked[:, ::2].flatten(), 1
    )
    blocks = (block for part in parts for block in part.split(BLOCK_FACTS))
    return torch.cat([block[is_asked[block[:, 0]] | is_asked[block[:, 2]]] for block in blocks])
