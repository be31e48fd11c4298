"""False triples that look like facts."""

import numpy as np

from tercet.kernels.adjacency import Array
from tercet.links.evidence.index import PathIndex

_DRAWS = 8


def corrupt(
    facts: Array, index: PathIndex, avoided: Array, random: np.random.Generator, draws: int = _DRAWS
) -> Array:
    """Each fact with its head or tail replaced by an entity that has that role in the graph.

    A fact is left out when its `draws` give only facts of the graph or `avoided` ones.
    """
    holders, sizes = index.holders
    drawn = np.tile(facts, (draws, 1))
    is_tail = random.integers(2, size=len(drawn))
    # Heads are the entities that start a forward edge, and tails those that start a reverse one.
    role = 2 * drawn[:, 1] + is_tail
    places = (sizes.cumsum() - sizes)[role] + (random.random(len(drawn)) * sizes[role]).astype(int)
    drawn[np.arange(len(drawn)), 2 * is_tail] = holders[places.clip(max=len(holders) - 1)]
    is_false = ~index.holds(drawn) & ~np.isin(index.fact_keys(drawn), index.fact_keys(avoided))
    is_false = is_false.reshape(draws, len(facts))
    chosen = drawn.reshape(draws, len(facts), 3)[is_false.argmax(0), np.arange(len(facts))]
    return np.asarray(chosen[is_false.any(0)])
