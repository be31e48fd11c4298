"""The known answers to every query."""

from torch import Tensor

from tercet.kernels.known import mark_known
from tercet.links.scorer import Queries, ask_both_sides


class KnownAnswers:
    """Both readings of each fact, as sorted keys ordered by relation, anchor and answer."""

    def __init__(self, facts: Tensor, entities: int) -> None:
        self.entities = entities
        queries, answers = ask_both_sides(facts)
        keys = self.bases(queries).add_(answers)
        if keys.is_cpu:
            # NumPy sorts in place, and several times as fast.
            keys.numpy().sort()
        self.keys: Tensor = keys.unique_consecutive() if keys.is_cpu else keys.unique()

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
