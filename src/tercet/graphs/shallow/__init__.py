"""Methods that learn one vector for each node from the edges alone, by name."""

from collections.abc import Callable
from typing import NamedTuple

from tercet.graphs.shallow.embedding import Embedding, ShallowPlan
from tercet.graphs.shallow.factors import factorise_adjacency, factorise_hops
from tercet.graphs.shallow.skip_gram import deepwalk, node2vec
from tercet.kernels.graph import Graph


class ShallowMethod(NamedTuple):
    """`fit` takes a graph whose rows list where each node leads, and whether it is directed."""

    fit: Callable[[Graph, bool, ShallowPlan, bool | None], Embedding]
    options: tuple[str, ...]


_WALKING = "dim", "seed", "walks", "length", "window", "negatives", "learning_rate"

SHALLOW = {
    "adjacency": ShallowMethod(factorise_adjacency, ("dim", "seed")),
    "multi-hop": ShallowMethod(factorise_hops, ("dim", "seed", "hops")),
    "deepwalk": ShallowMethod(deepwalk, _WALKING),
    "node2vec": ShallowMethod(node2vec, (*_WALKING, "p", "q")),
}
