"""Loops that mark the candidates which are known answers. See `kernels.known` for the keys."""

import numpy as np
from numba import prange

from tercet.kernels.loops.compiling import Array, helper, parallel_loop


@helper
def first_not_below(keys: Array, start: int, stop: int, key: int) -> int:
    count = stop - start
    while count > 1:
        half = count >> 1
        start += half * (keys[start + half - 1] < key)
        count -= half
    return start + (count == 1 and keys[start] < key)


@helper
def span(keys: Array, base: int, entities: int) -> tuple[int, int]:
    """Where the answers of one query lie in `keys`."""
    start = first_not_below(keys, 0, len(keys), base)
    reach = 1
    while start + reach < len(keys) and keys[start + reach] < base + entities:
        reach *= 4
    return start, first_not_below(keys, start, min(start + reach, len(keys)), base + entities)


@helper
def _mark_by_search(
    keys: Array, start: int, stop: int, base: int, candidates: Array, marks: Array
) -> None:
    for j in range(len(candidates)):
        place = first_not_below(keys, start, stop, base + candidates[j])
        marks[j] = place < stop and keys[place] == base + candidates[j]


@parallel_loop
def mark_own(
    threads: int, keys: Array, entities: int, bases: Array, candidates: Array, marks: Array
) -> None:
    for i in prange(len(bases)):
        start, stop = span(keys, bases[i], entities)
        _mark_by_search(keys, start, stop, bases[i], candidates[i], marks[i])


@parallel_loop
def mark_shared(
    threads: int, keys: Array, entities: int, bases: Array, candidates: Array, marks: Array
) -> None:
    """`marks` starts all false."""
    # A chain through the columns, counted from 1, that hold each entity.
    first_column = np.zeros(entities, np.int32)
    next_column = np.empty(len(candidates), np.int32)
    for j in range(len(candidates)):
        next_column[j] = first_column[candidates[j]]
        first_column[candidates[j]] = j + 1
    for thread in prange(threads):
        for i in range(thread, len(bases), threads):
            start, stop = span(keys, bases[i], entities)
            if stop - start > 16 * len(candidates):
                _mark_by_search(keys, start, stop, bases[i], candidates, marks[i])
                continue
            for place in range(start, stop):
                column = first_column[keys[place] - bases[i]]
                while column:
                    marks[i, column - 1] = True
                    column = next_column[column - 1]
