"""What may guide training besides the facts themselves."""

from typing import NamedTuple

import torch
from torch import Tensor

from tercet.links.shape import GraphShape
from tercet.links.types.index import TypeIndex


class FactWeights:
    """Looked up by fact, so that any part of a graph finds its own."""

    def __init__(self, facts: Tensor, weights: Tensor, shape: GraphShape) -> None:
        self._shape = shape
        self._keys, order = self._keys_of(facts).sort()
        self._weights = weights[order].double() / weights.double().mean()

    def of(self, facts: Tensor) -> Tensor:
        """With a mean of 1 over the graph, which is what any other fact gets."""
        wanted = self._keys_of(facts)
        places = torch.searchsorted(self._keys, wanted).clamp_(max=len(self._keys) - 1)
        return self._weights[places].where(self._keys[places] == wanted, 1)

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
