"""The statistics of a training graph, and the sizes that follow from them."""

import math
from typing import NamedTuple

_FEWEST_STEPS = 1000
_MOST_EPOCHS = 200
_SMALL_GRAPH_FACTS = 50_000
_TABLE_NUMBERS = 1 << 28


class GraphShape(NamedTuple):
    facts: int
    entities: int
    relations: int

    @property
    def batch_size(self) -> int:
        """A power of two that gives at least 16 steps an epoch, from 16 to 1,024."""
        return min(max(_power_of_two_below(self.facts / 16), 16), 1024)

    @property
    def thinness(self) -> float:
        """1 with 20 or more facts for each entity, rising to 2.2 with two or fewer.

        An entity with few facts gets few updates, so it needs more epochs and longer steps.
        """
        return min(max(math.pow(20 * self.entities / self.facts, 0.35), 1), 2.2)

    @property
    def emptiness(self) -> float:
        """1 when at most one in 20,000 entity pairs is linked, falling to 0.14 when all are.

        Penalties scale with it: the emptier a graph, the easier it is to memorise.
        """
        return min(math.pow(self.entities**2 / (20_000 * self.facts), 0.2), 1)

    @property
    def crowding(self) -> float:
        """1 until one in 600 entity pairs is linked, rising to 5 when one in three is.

        There nearly every entity is a near miss, and telling them apart takes long steps.
        """
        return min(max(math.pow(0.5 / self.emptiness, 1.5), 1), 5)

    def is_huge(self, dim: int) -> bool:
        """Whether the entity table has half a gigabyte, so that a copy of it is dear."""
        return self.entities * dim >= _TABLE_NUMBERS // 2

    def epochs(self, usual: int) -> int:
        """`usual` on a large, well-linked graph, and more on a thin or small one."""
        enough_steps = _FEWEST_STEPS / math.ceil(self.facts / self.batch_size)
        return min(round(max(usual * self.thinness, enough_steps)), _MOST_EPOCHS)

    def dim(self, usual: int) -> int:
        """`usual`, but at most 256 on a small graph, and less if the table would pass 1 GB."""
        small = 256 if self.facts < _SMALL_GRAPH_FACTS else usual
        return min(usual, small, max(_power_of_two_below(_TABLE_NUMBERS / self.entities), 32))


def _power_of_two_below(number: float) -> int:
    return 1 << max(int(number).bit_length() - 1, 0)
