"""Path rules: a sequence of relations implies a relation between its two ends."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from tercet.kernels import loops
from tercet.kernels.adjacency import DOUBT, Array, Reach, RuleTable
from tercet.links.evidence.index import PathIndex

_PATHS_OF_A_LENGTH = 1 << 15
_PATHS_EXTENDED = 1 << 10
_LONGEST = 6
_LEAST_SUPPORT = 2
_ANCHORS = 50_000
_ANCHORS_A_CALL = 256
_KEYS_BEFORE_MERGING = 1 << 22
_MOST_KEYS = 1 << 22


class Rules(NamedTuple):
    """Rules whose paths have at most `length` steps."""

    length: int
    table: RuleTable

    @property
    def walked(self) -> tuple[Reach, RuleTable]:
        """The rules as the loops take them."""
        return reach_of(self.length), self.table

    @property
    def confidences(self) -> Array:
        return self.table.support / (self.table.cases.astype(np.float64) + DOUBT)


def reach_of(length: int) -> Reach:
    return Reach(length, _PATHS_EXTENDED, _PATHS_OF_A_LENGTH)


def longest_path(width: int) -> int:
    """A rule's key, with a digit for each step and one for its relation, must fit 63 bits."""
    return min(_LONGEST, int(62 / math.log2(width + 1)) - 1)


def choose_length(index: PathIndex, usual_walks: int, longest: int = _LONGEST) -> int:
    """Two steps, and more while the median entity starts at most `usual_walks` walks that long."""
    longest = min(longest, longest_path(index.width))
    starts = np.repeat(np.arange(index.entities), index.degrees)
    walks = index.degrees
    for length in range(2, longest + 1):
        walks = np.bincount(starts, walks[index.arrays.end], index.entities)
        if length > 2 and np.median(walks) > usual_walks:
            return length - 1
    return longest


def mine_rules(index: PathIndex, length: int, seed: int = 0) -> Rules:
    """Count from every entity, or on a large graph from a sample that covers each relation."""
    anchors, reach = _anchors(index, np.random.default_rng(seed)), reach_of(length)
    keys, support, done = _count_support(index, reach, anchors)
    keys, support = keys[support >= _LEAST_SUPPORT], support[support >= _LEAST_SUPPORT]
    counts = np.zeros((min(torch.get_num_threads(), 8), len(keys), 2), np.int64)
    loops.mining.count_pairs(index.arrays, reach, anchors[:done], keys, counts)
    columns = (column.astype(np.float32) for column in (support, *counts.sum(0).T))
    return Rules(length, RuleTable(keys, *columns))


def steps_of(code: int, width: int) -> list[int]:
    """The directed relations along a path with this code. `width` is how many there are."""
    steps: list[int] = []
    while code:
        code, digit = divmod(code, width + 1)
        steps.insert(0, digit - 1)
    return steps


def code_of(steps: Sequence[int], width: int) -> int:
    code = 0
    for step in steps:
        code = code * (width + 1) + step + 1
    return code


def from_other_end(key: int, width: int) -> int:
    """The key of the same rule, read from the far end of its path."""
    code, relation = divmod(key, width)
    return code_of([step ^ 1 for step in steps_of(code, width)[::-1]], width) * width + (
        relation ^ 1
    )


def find_keys(keys: Array, wanted: Array) -> tuple[Array, Array]:
    """The positions in `wanted` of those that are among the sorted `keys`, and their places."""
    places = np.searchsorted(keys, wanted)
    rows = (np.append(keys, -1)[places] == wanted).nonzero()[0]
    return rows, places[rows]


def _anchors(index: PathIndex, random: np.random.Generator) -> Array:
    if index.entities <= _ANCHORS:
        return random.permutation(index.entities)
    relations = index.arrays.relation
    chances = (_ANCHORS / index.width) / np.bincount(relations)[relations]
    return random.permutation(np.unique(index.run_starts[random.random(len(chances)) < chances]))


def _count_support(index: PathIndex, reach: Reach, anchors: Array) -> tuple[Array, Array, int]:
    """Sorted keys, their support, and how many anchors were counted before the table was full."""
    keys, support = np.empty((2, 0), np.int64)
    pending, done = [], 0
    while done < len(anchors) and len(keys) < _MOST_KEYS:
        some = anchors[done : done + _ANCHORS_A_CALL]
        pending.append(loops.mining.supported_keys(index.arrays, reach, some))
        done += len(some)
        if done == len(anchors) or sum(map(len, pending)) > _KEYS_BEFORE_MERGING:
            new, counts = np.unique(np.concatenate(pending), return_counts=True)
            keys, places = np.unique(np.concatenate([keys, new]), return_inverse=True)
            support, pending = np.bincount(places, np.concatenate([support, counts])), []
    return keys, support, done
