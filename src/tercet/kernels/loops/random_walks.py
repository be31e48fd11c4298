"""node2vec's walks. A step is proposed by weight and then accepted, so no table is needed."""

from typing import Any

import numpy as np
from numba import prange, uint64

from tercet.kernels.loops.compiling import Array, helper, parallel_loop
from tercet.kernels.loops.known import first_not_below


@helper
def _draw(state: Any) -> tuple[Any, float]:
    """SplitMix64: the next state, and a number in [0, 1)."""
    state = mixed = state + uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state, ((mixed ^ (mixed >> uint64(31))) >> uint64(11)) * 2.0**-53


@parallel_loop
def walk(
    threads: int,
    offsets: Array,
    ends: Array,
    weight_sums: Array,
    back: float,
    away: float,
    seeds: Array,
    walks: Array,
) -> None:
    """Fill `walks` from their first column. `weight_sums` is empty or starts with a zero."""
    for i in prange(len(walks)):
        state, before, here = uint64(seeds[i]), np.int64(-1), walks[i, 0]
        most = max(back, away, 1.0)
        for step in range(1, walks.shape[1]):
            first, stop = offsets[here], offsets[here + 1]
            if first == stop:
                break
            while True:
                state, place = _draw(state)
                edge = first + np.int64(place * (stop - first))
                if len(weight_sums):
                    wanted = weight_sums[first] + place * (weight_sums[stop] - weight_sums[first])
                    edge = first_not_below(weight_sums, first + 1, stop, wanted) - 1
                after = np.int64(ends[edge])
                state, level = _draw(state)
                if before < 0 or stop - first == 1:
                    break
                bias = back if after == before else away
                # Whether the two are linked is looked up only where it decides.
                if after != before and min(away, 1.0) <= level * most < max(away, 1.0):
                    found = first_not_below(ends, offsets[before], offsets[before + 1], after)
                    bias = 1.0 if found < offsets[before + 1] and ends[found] == after else away
                if level * most < bias:
                    break
            before, here, walks[i, step] = here, after, after
