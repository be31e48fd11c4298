"""The paths that join given pairs of entities, and the triples that given rules conclude."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tercet.kernels import loops
from tercet.kernels.adjacency import Array
from tercet.links.evidence.index import PathIndex, spread
from tercet.links.evidence.rules import reach_of

_ANCHORS_A_CALL = 128


class Joins(NamedTuple):
    """So many `paths` with this `code` join this `pair`. `via` has the entities on the first."""

    pair: Array
    code: Array
    paths: Array
    flow: Array
    via: Array


def join_pairs(
    index: PathIndex, length: int, anchors: Array, ends: Array, *, merge: bool = True
) -> Joins:
    """Pairs may repeat. With `merge` a pair has one row for each code, else one for each path."""
    keys, places = np.unique(anchors * index.entities + ends, return_inverse=True)
    pairs = np.divmod(keys, index.entities)
    rows = loops.joins.paths_to(index.arrays, reach_of(length), *pairs, merge)
    sizes = np.bincount(rows[:, 0], minlength=len(keys))
    pair, chosen = spread((sizes.cumsum() - sizes)[places], sizes[places])
    rows = rows[np.argsort(rows[:, 0], kind="stable")[chosen]]
    return Joins(pair, rows[:, 1], rows[:, 2], rows[:, 3] / loops.joins.FLOW_PARTS, rows[:, 4:])


def conclusions(
    index: PathIndex, length: int, keys: Array, anchors: Array
) -> Iterator[tuple[Array, Array]]:
    """Chunks of triples [n, 3] with the place in the sorted `keys` of the rule that gives each.

    A triple comes once for each path that supports it.
    """
    codes, firsts, sizes = np.unique(keys // index.width, return_index=True, return_counts=True)
    for start in range(0, len(anchors), _ANCHORS_A_CALL):
        some = anchors[start : start + _ANCHORS_A_CALL]
        found = loops.joins.paths_along(index.arrays, reach_of(length), some, codes)
        rows, rules = spread(firsts[found[:, 1]], sizes[found[:, 1]])
        directed, (anchor, _, end) = keys[rules] % index.width, found[rows].T
        heads, tails = np.where(directed & 1, [end, anchor], [anchor, end])
        yield np.stack([heads, directed >> 1, tails], 1), rules
