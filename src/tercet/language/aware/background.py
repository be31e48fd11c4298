"""The graph that stands behind a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from tercet.data.graph import Names
from tercet.data.texts import Texts
from tercet.kernels.adjacency import Array
from tercet.language.linker import Linker
from tercet.language.verbaliser import Verbaliser
from tercet.links.evidence.index import PathIndex, spread
from tercet.links.shape import GraphShape

_MOST_NEIGHBOURS = 256


@dataclass(frozen=True)
class Background:
    """`vectors` has a row for each entity, which is zero for one that has no vector."""

    names: Names
    facts: Tensor
    vectors: Tensor | None = None
    aliases: Sequence[tuple[int, str]] = ()

    @property
    def shape(self) -> GraphShape:
        return GraphShape(len(self.facts), len(self.names.entities), len(self.names.relations))

    @property
    def contents(self) -> tuple[object, ...]:
        """Equal for two that would teach the same."""
        return Texts.of(self.names), self.facts, self.vectors, self.aliases

    @cached_property
    def index(self) -> PathIndex:
        return PathIndex(self.facts, self.shape)

    @cached_property
    def linker(self) -> Linker:
        degrees = self.index.degrees
        if self.vectors is not None:
            degrees = np.where(self.vectors.any(1).numpy(force=True), degrees, -1)
        return Linker.of(self.names, degrees, self.aliases)

    @cached_property
    def verbaliser(self) -> Verbaliser:
        return Verbaliser(self.names)

    def edges_of(self, entities: Array) -> Array:
        """Of a hub, only so many, evenly spaced."""
        arrays, degrees = self.index.arrays, self.index.degrees[entities]
        sizes = degrees.clip(max=_MOST_NEIGHBOURS)
        rows, places = spread(np.zeros_like(sizes), sizes)
        firsts = arrays.first_edge[arrays.first_run[entities]]
        return np.asarray(firsts[rows] + places * degrees[rows] // sizes[rows])

    def around(self, entities: Array) -> Array:
        """These, and their neighbours."""
        return np.union1d(entities, self.index.arrays.end[self.edges_of(entities)])
