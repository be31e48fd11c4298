"""The softmax over the edges into each node, with one head in each lane."""

from typing import Any

import numpy as np
from numba import float32, prange

from tercet.kernels.loops.arithmetic import exp_of_negative
from tercet.kernels.loops.compiling import Array, helper, parallel_loop
from tercet.kernels.loops.lanes import NARROW, load, store, where_above, zeros
from tercet.kernels.loops.messages import edges_of, fetch_ahead, first_node

# Their logits stay in cache, and make a loop that is long enough to vectorise.
_NODES_A_BLOCK = 32


@helper
def _score(zero: Any, node: int, edge: Any, head: int, terms: Any) -> Any:
    sources, by_source, by_target, by_edge = terms
    count = by_source.shape[1] - head
    fetch_ahead(zero, by_source, sources, edge, head)
    score = load(zero, by_source, sources[edge], head, count)
    score = score + load(zero, by_target, node, head, count)
    return score + load(zero, by_edge, edge, head, count) if len(by_edge) else score


@parallel_loop
def shares(
    threads: int,
    offsets: Array,
    sources: Array,
    by_source: Array,
    by_target: Array,
    by_edge: Array,
    leak: float,
    out: Array,
) -> None:
    """`by_edge` may have no rows."""
    flat = out.reshape(-1)
    for thread in prange(threads):
        terms, zero, heads = (sources, by_source, by_target, by_edge), zeros(NARROW), out.shape[1]
        stop = first_node(offsets, thread + 1, threads)
        for start in range(first_node(offsets, thread, threads), stop, _NODES_A_BLOCK):
            end = min(start + _NODES_A_BLOCK, stop)
            for node in range(start, end):
                for head in range(0, heads, NARROW):
                    top, count = zero - float32(np.inf), heads - head
                    for edge in edges_of(offsets, node):
                        score = _score(zero, node, edge, head, terms)
                        logit = where_above(score, zero, score, score * float32(leak))
                        top = where_above(logit, top, logit, top)
                        store(logit, out, edge, head, count)
                    for edge in edges_of(offsets, node):
                        store(load(zero, out, edge, head, count) - top, out, edge, head, count)
            block = flat[offsets[start] * heads : offsets[end] * heads]
            for k in range(len(block)):
                block[k] = exp_of_negative(block[k])
            for node in range(start, end):
                for head in range(0, heads, NARROW):
                    whole, count = zero, heads - head
                    for edge in edges_of(offsets, node):
                        whole = whole + load(zero, out, edge, head, count)
                    unit = (zero + float32(1)) / whole
                    for edge in edges_of(offsets, node):
                        store(load(zero, out, edge, head, count) * unit, out, edge, head, count)


@parallel_loop
def slopes(
    threads: int,
    offsets: Array,
    sources: Array,
    by_source: Array,
    by_target: Array,
    by_edge: Array,
    leak: float,
    shares: Array,
    share_slopes: Array,
    edge_slopes: Array,
    target_slopes: Array,
) -> None:
    for thread in prange(threads):
        terms, zero = (sources, by_source, by_target, by_edge), zeros(NARROW)
        first, stop = first_node(offsets, thread, threads), first_node(offsets, thread + 1, threads)
        for node in range(first, stop):
            for head in range(0, shares.shape[1], NARROW):
                mean, whole, count = zero, zero, shares.shape[1] - head
                for edge in edges_of(offsets, node):
                    share = load(zero, shares, edge, head, count)
                    mean = mean + share * load(zero, share_slopes, edge, head, count)
                for edge in edges_of(offsets, node):
                    excess = load(zero, share_slopes, edge, head, count) - mean
                    slope = excess * load(zero, shares, edge, head, count)
                    score = _score(zero, node, edge, head, terms)
                    slope = where_above(score, zero, slope, slope * float32(leak))
                    store(slope, edge_slopes, edge, head, count)
                    whole = whole + slope
                store(whole, target_slopes, node, head, count)
