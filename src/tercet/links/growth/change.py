"""What an update asks of the model."""

from dataclasses import dataclass

from torch import Tensor

from tercet.links.evidence.index import PathIndex
from tercet.links.extras import Extras
from tercet.links.shape import GraphShape


@dataclass(frozen=True)
class Change:
    """`train` and `index` are the changed graph's. New entities and relations follow the old.

    The entities marked in `moving` learn, and those of them in `fresh` start anew. With
    `is_apart` the graph shares its relations with the old one, and none of its entities.
    """

    train: Tensor
    shape: GraphShape
    index: PathIndex
    extras: Extras
    fresh: Tensor
    moving: Tensor
    is_apart: bool = False
