"""What may guide training besides the facts themselves."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from torch import Tensor

from tercet.links.lookup import Lookup
from tercet.links.scorer import Queries
from tercet.links.shape import GraphShape
from tercet.links.text.index import TextIndex
from tercet.links.types.index import TypeIndex
from tercet.training.tables import RowTable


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


class EntityEncoder(Protocol):
    """It stands in for a model's entity table during training.

    `paces` are its tables, each with a factor on the learning rate.
    """

    paces: dict[RowTable, float]

    def prepare(self, asked: Sequence[tuple[Queries, Tensor]]) -> None:
        """Called before each step, with its queries and their answers."""
        return

    def __getitem__(self, ids: Tensor) -> Tensor: ...

    def write(self) -> None:
        """Leave plain vectors in the model's table."""


class Extras(NamedTuple):
    """`log_rates` is for facts that are a biased sample of their graph.

    It has a number for each entity: a fact was taken with the larger of its two ends' rates.
    With `is_by_relation`, the facts of a batch all have one relation.
    """

    weights: FactWeights | None = None
    types: TypeIndex | None = None
    log_rates: Tensor | None = None
    text: TextIndex | None = None
    is_by_relation: bool = False


NO_EXTRAS = Extras()
