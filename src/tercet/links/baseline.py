"""The counting baseline that a model has to beat."""

from collections.abc import Iterator

import torch
from torch import Tensor

from tercet.links.scorer import Queries, all_scores, sorted_readings
from tercet.links.shape import GraphShape

_TILE_WIDTH = 1 << 14


class CountingBaseline:
    """Scores an entity by how many facts have it on that side of that relation."""

    def __init__(self, facts: Tensor, shape: GraphShape) -> None:
        self._entities = entities = shape.entities
        dtype = torch.int if 2 * shape.relations * entities < 2**31 else torch.long
        self._keys = sorted_readings(facts, lambda q, ends: q.relations * entities + ends, dtype)
        self._bases = (torch.arange(2 * shape.relations + 1) * entities).to(self._keys)
        self._starts = torch.searchsorted(self._keys, self._bases)

    def score_all(self, queries: Queries) -> Iterator[Tensor]:
        relations, rows = queries.relations.unique(return_inverse=True)
        spans = torch.stack([relations, self._starts[relations], self._starts[relations + 1]], 1)
        counts = torch.zeros(len(relations), self._entities, device=rows.device)
        for own, (relation, start, stop) in zip(counts, spans.tolist(), strict=True):
            answers, sizes = self._keys[start:stop].unique_consecutive(return_counts=True)
            own[answers - relation * self._entities] = sizes.float()
        for tile in counts.split(_TILE_WIDTH, 1):
            yield tile.index_select(0, rows)

    def score_own(self, queries: Queries, candidates: Tensor) -> Tensor:
        return all_scores(self, queries).gather(1, candidates)

    def answers_per_query(self) -> Tensor:
        """[relations, 2]: each relation's mean tails per head, and heads per tail."""
        answers = torch.searchsorted(self._keys.unique_consecutive(), self._bases).diff()
        return self._starts.diff().view(-1, 2) / answers.view(-1, 2).flip(1)
