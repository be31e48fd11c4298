"""The path index: a graph's adjacency arrays, and lookups in them."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tercet.kernels.adjacency import Adjacency, Array
from tercet.links.scorer import Queries, ask_both_sides
from tercet.links.shape import GraphShape
from tercet.links.types.features import TypeFeatures
from tercet.links.types.index import TypeIndex


class PathIndex:
    """The facts that serve as evidence. It lives on the CPU, and answers on the asker's device."""

    def __init__(self, facts: Tensor, shape: GraphShape, types: TypeIndex | None = None) -> None:
        self.facts, self.types = facts, types
        queries, answers = ask_both_sides(facts.cpu())
        self.entities, self.width = shape.entities, 2 * shape.relations
        starts = (queries.anchors * self.width + queries.relations).numpy()
        order = np.argsort(starts * self.entities + answers.numpy())
        starts = starts[order]
        is_first = np.diff(starts, prepend=-1) > 0
        run_of_reading = np.empty(len(order), np.int32)
        run_of_reading[order] = is_first.cumsum() - 1
        self._run_keys = starts[is_first]
        first_run = np.searchsorted(self._run_keys, np.arange(self.entities + 1) * self.width)
        self.arrays = Adjacency(
            first_run=first_run.astype(np.int32),
            relation=(self._run_keys % self.width).astype(np.int32),
            first_edge=np.append(is_first.nonzero()[0], len(order)).astype(np.int32),
            end=answers.numpy()[order].astype(np.int32),
            way_back=np.roll(run_of_reading, len(facts))[order],
            directed_relations=self.width,
        )

    @cached_property
    def degrees(self) -> Array:
        return np.diff(self.arrays.first_edge[self.arrays.first_run])

    @cached_property
    def type_features(self) -> TypeFeatures:
        assert self.types is not None
        return TypeFeatures(self.types, self.facts, self.width)

    @cached_property
    def run_sizes(self) -> Array:
        return np.diff(self.arrays.first_edge)

    @property
    def run_starts(self) -> Array:
        return np.asarray(self._run_keys // self.width)

    @cached_property
    def holders(self) -> tuple[Array, Array]:
        """The entities that have each directed relation, end to end, and their numbers."""
        relations = self.arrays.relation
        entities = self.run_starts[np.argsort(relations, kind="stable")]
        return entities, np.bincount(relations, minlength=self.width)

    def count_answers(self, anchors: Tensor, relations: Tensor) -> Tensor:
        """How many answers each query has. The two arguments broadcast."""
        return torch.from_numpy(self.edges_of(anchors, relations)[1]).to(anchors.device)

    def answers(self, queries: Queries) -> tuple[Tensor, Tensor]:
        """Every answer to the queries, as the query's row and the entity."""
        rows, edges = spread(*self.edges_of(*queries))
        pair = torch.from_numpy(np.stack([rows, self.arrays.end[edges]]))
        found, entities = pair.to(queries.anchors.device)
        return found, entities

    def edges_of(self, entities: Tensor, relations: Tensor | None) -> tuple[Array, Array]:
        """The first of each entity's edges and their number, by one relation or by any."""
        if relations is None:
            ids = entities.numpy(force=True)
            return self.arrays.first_edge[self.arrays.first_run[ids]], self.degrees[ids]
        return self.edges_by((entities * self.width + relations).numpy(force=True))

    def edges_by(self, keys: Array) -> tuple[Array, Array]:
        """The same, for each `entity * width + directed relation`."""
        runs = np.searchsorted(self._run_keys, keys).clip(max=len(self._run_keys) - 1)
        return self.arrays.first_edge[runs], self.run_sizes[runs] * (self._run_keys[runs] == keys)

    def profiles(self, entities: Tensor) -> Tensor:
        """[B, directed relations]: how many answers each entity has by each relation."""
        ids, first_run = entities.numpy(force=True), self.arrays.first_run
        rows, runs = spread(first_run[ids], first_run[ids + 1] - first_run[ids])
        counts = np.zeros((len(ids), self.width), np.float32)
        counts[rows, self.arrays.relation[runs]] = self.run_sizes[runs]
        return torch.from_numpy(counts).to(entities.device)

    def fact_keys(self, triples: Array) -> Array:
        """A number for each triple [n, 3], which rises in the order of the edges."""
        heads, relations, tails = triples.T
        return np.asarray((heads * self.width + 2 * relations) * self.entities + tails)

    def holds(self, triples: Array) -> Array:
        """Which triples [n, 3] are facts."""
        keys, wanted = self._edge_keys, self.fact_keys(triples)
        return np.asarray(keys[np.searchsorted(keys, wanted).clip(max=len(keys) - 1)] == wanted)

    @cached_property
    def _edge_keys(self) -> Array:
        return np.asarray(
            np.repeat(self._run_keys, self.run_sizes) * self.entities + self.arrays.end
        )


def spread(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Every index of some ranges, beside the number of its range."""
    rows = np.repeat(np.arange(len(sizes)), sizes)
    return rows, np.arange(len(rows)) + (starts - (sizes.cumsum() - sizes))[rows]
