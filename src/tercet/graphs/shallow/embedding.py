"""What a shallow method is told, and what it gives."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from tercet.errors import SettingError

# A step may take as many tries as the ratio of the largest bias to the smallest.
_MOST_BIAS = 100


@dataclass(frozen=True)
class ShallowPlan:
    """docs/embeddings.md explains each."""

    dim: int = 128
    hops: int = 4
    walks: int = 10
    length: int = 80
    window: int = 10
    negatives: int = 5
    p: float = 0.5
    q: float = 0.5
    learning_rate: float = 0.25
    seed: int = 0

    def __post_init__(self) -> None:
        if not all(1 / _MOST_BIAS <= bias <= _MOST_BIAS for bias in (self.p, self.q)):
            raise SettingError(f"p and q must lie between {1 / _MOST_BIAS} and {_MOST_BIAS}.")
        if self.length < 2:
            raise SettingError("length counts the nodes of a walk, so it must be 2 or more.")


class Embedding(NamedTuple):
    """An edge from u to v scores `starts[u] @ ends[v]`."""

    vectors: Tensor
    starts: Tensor
    ends: Tensor
