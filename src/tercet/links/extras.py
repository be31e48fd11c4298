"""What may guide training besides the facts themselves."""

from typing import NamedTuple

from torch import Tensor

from tercet.links.lookup import Lookup
from tercet.links.shape import GraphShape
from tercet.links.types.index import TypeIndex


class FactWeights:
    """Looked up by fact, so that any part of a graph finds its own."""

    def __init__(self, facts: Tensor, weights: Tensor, shape: GraphShape) -> None:
        self._shape = shape
        keys, order = self._keys_of(facts).sort()
        self._weights = Lookup(keys, weights[order].double() / weights.double().mean(), 1)

    def of(self, facts: Tensor) -> Tensor:
        """With a mean of 1 over the graph, which is what any other fact gets."""
        return self._weights[self._keys_of(facts)]

    def _keys_of(self, facts: Tensor) -> Tensor:
        heads, relations, tails = facts.unbind(1)
        return (heads * self._shape.relations + relations) * self._shape.entities + tails


class Extras(NamedTuple):
    """`log_rates` is for facts that are a biased sample of their graph.

    It has a number for each entity: a fact was taken with the larger of its two ends' rates.
    """

    weights: FactWeights | None = None
    types: TypeIndex | None = None
    log_rates: Tensor | None = None


NO_EXTRAS = Extras()
