"""What a trained model needs in order to read an entity's text."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, Self

from torch import Tensor

from tercet.data.texts import Texts
from tercet.links.chances.assessor import Assessor
from tercet.training.checkpoints import State

# From an embedding's entity table, the rows that it should have for some entities.
Placer = Callable[[Tensor], Tensor]

PEERS = 8


class TextModel(ABC):
    texts: Texts
    # Whether an entity's vector follows from its text alone, whatever facts it has.
    fixes_vectors: ClassVar[bool] = False

    @abstractmethod
    def reading(self, texts: Texts) -> Self:
        """With other texts. Every entity keeps its id, and new ones follow."""

    @abstractmethod
    def placer(self, entities: Tensor, has_facts: Tensor) -> Placer:
        """For entities whose vectors no fact has set. `has_facts` marks those whose have been."""

    def attach(self, assessor: Assessor) -> Assessor:
        """With whatever part this model has in scoring."""
        return assessor

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def restored(cls, state: State, texts: Texts) -> Self: ...


def among_peers(peers: Tensor) -> Placer:
    """Each entity goes to the mean of its row of `peers`."""
    return lambda table: table[peers].mean(1)
