"""The path index: a graph's adjacency arrays, and lookups in them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tercet.kernels.adjacency import Adjacency, Array
from tercet.links.scorer import Queries, sorted_readings
from tercet.links.shape import GraphShape
from tercet.links.types.features import TypeFeatures
from tercet.links.types.index import TypeIndex


class Runs(NamedTuple):
    """An `Adjacency` without its way back. A run's key is `start * width + directed relation`."""

    first_run: Array
    relation: Array
    first_edge: Array
    end: Array
    keys: Array


class PathIndex:
    """The facts that serve as evidence. It lives on the CPU, and answers on the asker's device.

    Each part is built on first use. A plain embedding never needs more than the `runs`.
    """

    def __init__(self, facts: Tensor, shape: GraphShape, types: TypeIndex | None = None) -> None:
        self.facts, self.types = facts, types
        self.entities, self.width = shape.entities, 2 * shape.relations

    @cached_property
    def runs(self) -> Runs:
        entities, width = self.entities, self.width
        keys = sorted_readings(
            self.facts, lambda q, answers: (q.anchors * width + q.relations) * entities + answers
        ).numpy(force=True)
        end, is_first = np.empty(len(keys), np.int32), np.ones(len(keys) + 1, bool)
        np.divmod(keys, entities, keys, end, casting="unsafe")
        np.not_equal(keys[1:], keys[:-1], out=is_first[1:-1])
        keys = keys.astype(np.int32 if entities * width < 2**31 else np.int64, copy=False)
        keys = keys[is_first[:-1]]
        first_run = np.searchsorted(keys, np.arange(entities + 1, dtype=keys.dtype) * width)
        columns = first_run, keys % width, np.flatnonzero(is_first)
        first_run, relation, first_edge = (one.astype(np.int32, copy=False) for one in columns)
        return Runs(first_run, relation, first_edge, end, keys)

    @cached_property
    def arrays(self) -> Adjacency:
        runs, sizes = self.runs, self.run_sizes
        backward = runs.end.astype(np.int64) * self.width + np.repeat(runs.relation ^ 1, sizes)
        backward *= self.entities
        backward += np.repeat(runs.keys // self.width, sizes)
        # Read backward and sorted, the edges are themselves again.
        way_back = np.empty(len(runs.end), np.int32)
        way_back[np.argsort(backward)] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        return Adjacency(*runs[:4], way_back, self.width)

    @cached_property
    def degrees(self) -> Array:
        return np.diff(self.runs.first_edge[self.runs.first_run])

    @cached_property
    def type_features(self) -> TypeFeatures:
        assert self.types is not None
        return TypeFeatures(self.types, self.facts, self.width)

    @cached_property
    def run_sizes(self) -> Array:
        return np.diff(self.runs.first_edge)

    @property
    def run_starts(self) -> Array:
        return (self.runs.keys // self.width).astype(np.int64)

    @cached_property
    def holders(self) -> tuple[Array, Array]:
        """The entities that have each directed relation, end to end, and their numbers."""
        relations = self.runs.relation.astype(np.min_scalar_type(self.width))
        sizes = np.bincount(relations, minlength=self.width)
        entities = self.runs.keys[np.argsort(relations, kind="stable")]
        entities //= self.width
        return entities, sizes

    def count_answers(self, anchors: Tensor, relations: Tensor) -> Tensor:
        """How many answers each query has. The two arguments broadcast."""
        return torch.from_numpy(self.edges_of(anchors, relations)[1]).to(anchors.device)

    def answers(self, queries: Queries) -> tuple[Tensor, Tensor]:
        """Every answer to the queries, as the query's row and the entity."""
        rows, edges = spread(*self.edges_of(*queries))
        pair = torch.from_numpy(np.stack([rows, self.runs.end[edges]]))
        found, entities = pair.to(queries.anchors.device)
        return found, entities

    def edges_of(self, entities: Tensor, relations: Tensor | None) -> tuple[Array, Array]:
        """The first of each entity's edges and their number, by one relation or by any."""
        if relations is None:
            ids = entities.numpy(force=True)
            return self.runs.first_edge[self.runs.first_run[ids]], self.degrees[ids]
        return self.edges_by((entities * self.width + relations).numpy(force=True))

    def edges_by(self, keys: Array) -> tuple[Array, Array]:
        """The same, for each `entity * width + directed relation`."""
        known = self.runs.keys
        runs = np.searchsorted(known, keys.astype(known.dtype)).clip(max=len(known) - 1)
        return self.runs.first_edge[runs], self._sizes(runs) * (known[runs] == keys)

    def kinds(self, entities: Tensor) -> tuple[Array, Array, Array]:
        """For each run of these entities: the entity's place, the relation and the size."""
        ids, first_run = entities.numpy(force=True), self.runs.first_run
        rows, runs = spread(first_run[ids], first_run[ids + 1] - first_run[ids])
        return rows, self.runs.relation[runs], self._sizes(runs)

    def profiles(self, entities: Tensor) -> Tensor:
        """[B, directed relations]: how many answers each entity has by each relation."""
        rows, relations, sizes = self.kinds(entities)
        counts = np.zeros((len(entities), self.width), np.float32)
        counts[rows, relations] = sizes
        return torch.from_numpy(counts).to(entities.device)

    def fact_keys(self, triples: Array) -> Array:
        """A number for each triple [n, 3], which rises in the order of the edges."""
        heads, relations, tails = triples.T
        return np.asarray((heads * self.width + 2 * relations) * self.entities + tails)

    def holds(self, triples: Array) -> Array:
        """Which triples [n, 3] are facts."""
        (heads, relations, tails), ends = triples.T, self.runs.end
        places, sizes = self.edges_by(heads * self.width + 2 * relations)
        # Each run is halved until one edge is left.
        while (halves := sizes >> 1).any():
            places = places + halves * (ends[places + halves] <= tails)
            sizes = sizes - halves
        return np.asarray((sizes > 0) & (ends[places] == tails))

    def _sizes(self, runs: Array) -> Array:
        return np.asarray(self.runs.first_edge[runs + 1] - self.runs.first_edge[runs])


def spread(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Every index of some ranges, beside the number of its range."""
    rows = np.repeat(np.arange(len(sizes)), sizes)
    return rows, np.arange(len(rows)) + (starts - (sizes.cumsum() - sizes))[rows]
