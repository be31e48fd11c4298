"""Finding the entities that are one and the same, from what they are linked to.

Entities known to be the same share a random vector. Those vectors spread along the edges, by
themselves and bound to their relations, so that entities with like surroundings end up near. This
is a relational graph network with nothing to train, after LightEA (Mao et al. 2022).
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from tercet.graphs.nearest import nearest
from tercet.graphs.shaping import inverse
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate, sum_by_source
from tercet.kernels.relational import run_totals

_DIM = 192
_CANDIDATES = 30
_SHARPNESS, _BALANCINGS = 25.0, 10
# Staying unmatched is as good as a match of this cosine.
_NO_MATCH = 0.3
_ROUNDS = 4
_TRUSTED_FROM = 0.5


class Matches(NamedTuple):
    """For each of the `lefts`, its best `rights` [lefts, candidates] and their `shares`."""

    lefts: Tensor
    rights: Tensor
    shares: Tensor

    def trusted(self) -> Tensor:
        """[pairs, 2] of which each is the other's clear choice."""
        is_clear = self.shares[:, 0] > _TRUSTED_FROM
        pairs = torch.stack([self.lefts, self.rights[:, 0]], 1)[is_clear]
        return pairs[pairs[:, 1].bincount()[pairs[:, 1]] == 1]


class Aligner:
    """`graph` holds both graphs, the first `lefts` nodes being one. `spelling` has their rows."""

    def __init__(
        self, graph: Graph, kinds: int, lefts: int, spelling: Tensor | None, seed: int
    ) -> None:
        self._graph = graph.weighted(inverse(graph.degrees.float(), 0.5)[graph.sources])
        assert graph.kinds is not None
        self._by_kind = Graph.joining(graph.sources, graph.kinds, (graph.rows, kinds))
        ones = torch.ones_like(graph.weights)
        self._profiles = Graph(
            graph.offsets, graph.kinds, kinds, ones / run_totals(graph.weighted(ones))
        )
        self._lefts, self._spelling = lefts, spelling
        self._random = torch.Generator().manual_seed(seed)

    def rounds(self, known: Tensor) -> Iterator[Matches]:
        """Each round takes the clear matches of the one before as known too."""
        guessed = known[:0]
        for _ in range(_ROUNDS):
            yield (matches := self.match(known, guessed))
            guessed = matches.trusted()

    def match(self, known: Tensor, guessed: Tensor) -> Matches:
        """For the entities that are in no `known` pair."""
        vectors = self._vectors(torch.cat([known, guessed]))
        is_open = torch.ones_like(vectors[:, 0], dtype=torch.bool).index_fill_(
            0, known.flatten(), False
        )
        nodes = is_open.nonzero()[:, 0]
        lefts, rights = nodes[nodes < self._lefts], nodes[nodes >= self._lefts]
        if not len(lefts) or not len(rights):
            return Matches(lefts[:0], lefts[:0, None], vectors[:0, :1])
        scores, places = nearest(vectors[lefts], vectors[rights], _CANDIDATES)
        shares, order = _balanced(scores, places, len(rights)).sort(descending=True, stable=True)
        return Matches(lefts, rights[places.gather(1, order)], shares)

    def _vectors(self, pairs: Tensor) -> Tensor:
        graph = self._graph
        marks = normalize(torch.randn(len(pairs), _DIM, generator=self._random)).to(pairs.device)
        holders = torch.arange(len(pairs), device=pairs.device).repeat_interleave(2)
        own = aggregate(Graph.joining(holders, pairs.flatten(), (len(pairs), graph.rows)), marks)
        near = normalize(aggregate(graph, own))
        relations = normalize(aggregate(self._by_kind, own))
        # A relation is known by both of its ends. Shifting makes two uses of a vector independent.
        opposite = relations[torch.arange(len(relations), device=pairs.device) ^ 1]
        relations = (relations + opposite.roll(1, 1)).roll(2, 1)
        parts = [
            near,
            aggregate(graph, near),
            aggregate(graph, own, relations),
            aggregate(graph, near, relations),
            aggregate(self._profiles, relations),
        ]
        return with_spelling(
            torch.cat([*map(normalize, parts)], 1) / len(parts) ** 0.5, self._spelling
        )


def with_spelling(vectors: Tensor, spelling: Tensor | None) -> Tensor:
    return vectors if spelling is None else torch.cat([vectors, spelling], 1) / 2**0.5


def _balanced(scores: Tensor, places: Tensor, count: int) -> Tensor:
    """Sinkhorn's scaling: no candidate is the match of many. An entity may stay unmatched."""
    offsets = torch.arange(0, places.numel() + 1, places.shape[1], device=places.device)
    graph = Graph(offsets, places.flatten().int(), count, scores.flatten())
    powers = (_SHARPNESS * scores).exp()
    unmatched, columns = math.exp(_SHARPNESS * _NO_MATCH), powers.new_ones(count)
    for _ in range(_BALANCINGS):
        rows = 1 / ((powers * columns[places]).sum(1, keepdim=True) + unmatched)
        columns = 1 / (sum_by_source(graph, (powers * rows).view(-1, 1))[:, 0] + 1 / unmatched)
    weights = powers * columns[places]
    return weights / (weights.sum(1, keepdim=True) + unmatched)
