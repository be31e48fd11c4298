"""Which relations go together on one entity, as a stand-in for types."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from tercet.kernels.adjacency import Array
from tercet.links.evidence.index import PathIndex, spread

_SAMPLE = 5000


class Schema:
    def __init__(self, index: PathIndex) -> None:
        self._index = index
        self.after = cache(self._after)

    def profile(self, entities: Sequence[int]) -> frozenset[int]:
        """The directed relations that any of them has."""
        graph = self._index.arrays
        runs = (graph.relation[graph.first_run[n] : graph.first_run[n + 1]] for n in entities)
        return frozenset(directed for own in runs for directed in own.tolist())

    def fit(self, profile: frozenset[int], directed: int) -> float:
        """1 if the profile has the relation, else how often entities that share one of its do."""
        return max((float(self.after(own ^ 1)[directed]) for own in profile), default=0.0)

    def _after(self, directed: int) -> Array:
        """Of the entities that a step leads to, the share that each relation leads on from."""
        (holders, sizes), graph = self._index.holders, self._index.arrays
        first, count = sizes[: directed ^ 1].sum(), sizes[directed ^ 1]
        some = holders[first : first + count : count // _SAMPLE + 1]
        _, runs = spread(graph.first_run[some], graph.first_run[some + 1] - graph.first_run[some])
        return np.bincount(graph.relation[runs], minlength=self._index.width) / max(len(some), 1)
