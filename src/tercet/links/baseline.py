"""The counting baseline that a model has to beat."""

from collections.abc import Iterator

import torch
from torch import Tensor

from tercet.links.lookup import Lookup
from tercet.links.scorer import Queries, ask_both_sides

_TILE_WIDTH = 1024


class CountingBaseline:
    """Scores an entity by how many facts have it on that side of that relation."""

    def __init__(self, facts: Tensor, entities: int) -> None:
        queries, answers = ask_both_sides(facts)
        self._entities = entities
        self._counts = Lookup.of_counts(queries.relations * entities + answers)

    def score_all(self, queries: Queries) -> Iterator[Tensor]:
        relations, rows = queries.relations.unique(return_inverse=True)
        everyone = torch.arange(self._entities, device=relations.device)
        for candidates in everyone.split(_TILE_WIDTH):
            yield self._count(relations, candidates).index_select(0, rows)

    def score_own(self, queries: Queries, candidates: Tensor) -> Tensor:
        return self._count(queries.relations, candidates)

    def _count(self, relations: Tensor, candidates: Tensor) -> Tensor:
        return self._counts[relations[:, None] * self._entities + candidates]
