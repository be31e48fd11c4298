"""Loops over the edges into each node. One thread owns a node, and takes its edges in order."""

from typing import Any

import numpy as np
from numba import float32, prange

from tercet.kernels.loops.compiling import Array, helper, parallel_loop, serial_loop
from tercet.kernels.loops.lanes import (
    MEDIUM,
    NARROW,
    WIDE,
    bits,
    folded,
    load,
    prefetch,
    store,
    stretched,
    total,
    where_above,
    zeros,
)
from tercet.kernels.loops.rows import positions_by_row

# A source's row is asked for so many edges before it is needed.
_AHEAD = 32
# A node costs about as much as so many edges.
_NODE_COST = 4


@serial_loop
def group(keys: Array, count: int) -> tuple[Array, Array]:
    offsets, positions = positions_by_row(keys, count)
    return offsets[:-1], positions


@helper
def first_node(offsets: Array, thread: int, threads: int) -> int:
    """Where a thread's nodes start, so that all have equal work."""
    low, high = np.int64(0), np.int64(len(offsets) - 1)
    wanted = (offsets[high] + _NODE_COST * high) * np.int64(thread) // threads
    while low < high:
        middle = (low + high) >> 1
        if offsets[middle] + _NODE_COST * middle < wanted:
            low = middle + 1
        else:
            high = middle
    return int(low)


@helper
def fetch_ahead(like: Any, x: Array, sources: Array, edge: Any, column: int) -> None:
    later = min(edge + np.uint64(_AHEAD), np.uint64(len(sources) - 1))
    prefetch(like, x, sources[later], column)


@helper
def edges_of(offsets: Array, node: int) -> Any:
    """Unsigned, which spares each index a check for counting from the end."""
    return range(np.uint64(offsets[node]), np.uint64(offsets[node + 1]))


@helper
def _sum_block(zero: Any, count: int, node: int, head: int, column: int, arrays: Any) -> int:
    offsets, sources, weights, order, kinds, factors, x, sums = arrays
    running, slot = zero, np.uint64(head)
    if len(factors) or len(order):
        for edge in edges_of(offsets, node):
            fetch_ahead(zero, x, sources, edge, column)
            message, row = load(zero, x, sources[edge], column, count), edge
            if len(factors):
                message = message * load(zero, factors, kinds[edge], column, count)
            if len(order):
                fetch_ahead(zeros(NARROW), weights, order, edge, head)
                row = np.uint64(order[edge])
            running = running + message * weights[row, slot]
    else:
        for edge in edges_of(offsets, node):
            fetch_ahead(zero, x, sources, edge, column)
            running = running + load(zero, x, sources[edge], column, count) * weights[edge, slot]
    store(running, sums, node, column, count)
    return count


@helper
def _sum_eight_heads(node: int, arrays: Any) -> None:
    offsets, sources, weights, order, _, _, x, sums = arrays
    running, wide, narrow = zeros(WIDE), zeros(WIDE), zeros(NARROW)
    for edge in edges_of(offsets, node):
        fetch_ahead(wide, x, sources, edge, 0)
        row = edge
        if len(order):
            fetch_ahead(narrow, weights, order, edge, 0)
            row = np.uint64(order[edge])
        shares = stretched(load(narrow, weights, row, 0, NARROW))
        running = running + load(wide, x, sources[edge], 0, WIDE) * shares
    store(running, sums, node, 0, WIDE)


@helper
def _has_eight_heads(x: Array, by_head: Array, factors: Array) -> bool:
    """GAT's usual shape, eight heads of eight, takes one pass over the edges and not eight."""
    return x.shape[1] == WIDE and by_head.shape[1] == NARROW and not len(factors)


@parallel_loop
def sums(
    threads: int,
    offsets: Array,
    sources: Array,
    weights: Array,
    order: Array,
    kinds: Array,
    factors: Array,
    x: Array,
    out: Array,
) -> None:
    """Each column of `weights` serves an equal part of a row.

    `order` gives each edge's row of `weights`. It and `factors` may be empty.
    """
    for thread in prange(threads):
        arrays = offsets, sources, weights, order, kinds, factors, x, out
        size = x.shape[1] // weights.shape[1]
        first, stop = first_node(offsets, thread, threads), first_node(offsets, thread + 1, threads)
        for node in range(first, stop):
            if _has_eight_heads(x, weights, factors):
                _sum_eight_heads(node, arrays)
                continue
            for head in range(weights.shape[1]):
                column, end = head * size, (head + 1) * size
                while end - column >= WIDE:
                    column += _sum_block(zeros(WIDE), WIDE, node, head, column, arrays)
                while end - column >= MEDIUM:
                    column += _sum_block(zeros(MEDIUM), MEDIUM, node, head, column, arrays)
                while column < end:
                    count = min(end - column, NARROW)
                    column += _sum_block(zeros(NARROW), count, node, head, column, arrays)


@helper
def _dot_block(zero: Any, count: int, node: int, head: int, column: int, arrays: Any) -> int:
    offsets, sources, kinds, factors, x, y, dots = arrays
    own, slot = load(zero, y, node, column, count), np.uint64(head)
    is_first = column == head * (x.shape[1] // dots.shape[1])
    for edge in edges_of(offsets, node):
        fetch_ahead(zero, x, sources, edge, column)
        products = load(zero, x, sources[edge], column, count) * own
        if len(factors):
            products = products * load(zero, factors, kinds[edge], column, count)
        dots[edge, slot] = total(products) + (float32(0) if is_first else dots[edge, slot])
    return count


@helper
def _dot_eight_heads(node: int, arrays: Any) -> None:
    offsets, sources, _, _, x, y, dots = arrays
    wide = zeros(WIDE)
    own = load(wide, y, node, 0, WIDE)
    for edge in edges_of(offsets, node):
        fetch_ahead(wide, x, sources, edge, 0)
        store(folded(load(wide, x, sources[edge], 0, WIDE) * own), dots, edge, 0, NARROW)


@parallel_loop
def dots(
    threads: int,
    offsets: Array,
    sources: Array,
    kinds: Array,
    factors: Array,
    x: Array,
    y: Array,
    out: Array,
) -> None:
    """Of x at each edge's source and y at its target, with a column of `out` for each head."""
    for thread in prange(threads):
        arrays = offsets, sources, kinds, factors, x, y, out
        size = x.shape[1] // out.shape[1]
        first, stop = first_node(offsets, thread, threads), first_node(offsets, thread + 1, threads)
        for node in range(first, stop):
            if _has_eight_heads(x, out, factors):
                _dot_eight_heads(node, arrays)
                continue
            for head in range(out.shape[1]):
                column, end = head * size, (head + 1) * size
                while end - column >= WIDE:
                    column += _dot_block(zeros(WIDE), WIDE, node, head, column, arrays)
                while column < end:
                    count = min(end - column, NARROW)
                    column += _dot_block(zeros(NARROW), count, node, head, column, arrays)


@helper
def _largest_block(zero: Any, count: int, node: int, column: int, arrays: Any) -> int:
    offsets, sources, x, largest, winners = arrays
    best = winner = zero
    if offsets[node] < offsets[node + 1]:
        best, winner = zero - float32(np.inf), bits(zero, sources[offsets[node]])
    for edge in edges_of(offsets, node):
        fetch_ahead(zero, x, sources, edge, column)
        values = load(zero, x, sources[edge], column, count)
        winner = where_above(values, best, bits(zero, sources[edge]), winner)
        best = where_above(values, best, values, best)
    store(best, largest, node, column, count)
    store(winner, winners, node, column, count)
    return count


@parallel_loop
def largest(
    threads: int, offsets: Array, sources: Array, x: Array, out: Array, winners: Array
) -> None:
    """`winners` gets the bits of the source that gave each number."""
    for thread in prange(threads):
        arrays = offsets, sources, x, out, winners
        first, stop = first_node(offsets, thread, threads), first_node(offsets, thread + 1, threads)
        for node in range(first, stop):
            column = np.int64(0)
            while x.shape[1] - column >= WIDE:
                column += _largest_block(zeros(WIDE), WIDE, node, column, arrays)
            while column < x.shape[1]:
                count = min(x.shape[1] - column, NARROW)
                column += _largest_block(zeros(NARROW), count, node, column, arrays)
