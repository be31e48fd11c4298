"""Loops that count how often a path's ends are also joined by a relation."""

import numpy as np
from numba import prange

from tercet.kernels.adjacency import Adjacency, Reach
from tercet.kernels.loops.compiling import Array, parallel_loop, routine, serial_loop
from tercet.kernels.loops.known import first_not_below
from tercet.kernels.loops.walks import Paths, new_paths, walk


@serial_loop
def supported_keys(graph: Adjacency, reach: Reach, anchors: Array) -> Array:
    """A rule's key for each pair of an anchor and an end that supports it."""
    paths, entities = new_paths(graph, reach), len(graph.first_run) - 1
    end, first, first_edge = paths.end, paths.first, graph.first_edge
    # Chains through the anchor's edges to each end, counted from 1.
    link = np.zeros(entities, np.int32)
    next_link = np.empty(len(graph.end) + 1, np.int32)
    counted_in = np.zeros(entities, np.int64)
    keys, visit = [np.int64(0)], 0
    for anchor in anchors:
        edges = range(first_edge[graph.first_run[anchor]], first_edge[graph.first_run[anchor + 1]])
        for edge in edges:
            next_link[edge + 1], link[graph.end[edge]] = link[graph.end[edge]], edge + 1
        for group in range(1, walk(graph, anchor, reach, paths)):
            visit += 1
            for path in range(first[group], first[group + 1]):
                linked = link[end[path]]
                if not linked or counted_in[end[path]] == visit:
                    continue
                counted_in[end[path]] = visit
                while linked:
                    relation = graph.relation[graph.way_back[linked - 1]] ^ 1
                    if paths.code[group] != relation + 1:
                        keys.append(paths.code[group] * graph.directed_relations + relation)
                    linked = next_link[linked]
        for edge in edges:
            link[graph.end[edge]] = 0
    return np.array(keys)[1:]


@parallel_loop
def count_pairs(
    threads: int, graph: Adjacency, reach: Reach, anchors: Array, keys: Array, counts: Array
) -> None:
    """Add to `counts` [parts, rules, 2] each rule's cases and pairs."""
    for part in prange(len(counts)):
        paths = new_paths(graph, reach)
        _count_pairs(graph, reach, anchors[part :: len(counts)], keys, counts[part], paths)


@routine
def _count_pairs(
    graph: Adjacency, reach: Reach, anchors: Array, keys: Array, counts: Array, paths: Paths
) -> None:
    end, first, width = paths.end, paths.first, graph.directed_relations
    counted_in = np.zeros(len(graph.first_run) - 1, np.int64)
    last_holder = np.full(width, -1)
    visit = 0
    for anchor in anchors:
        for run in range(graph.first_run[anchor], graph.first_run[anchor + 1]):
            last_holder[graph.relation[run]] = anchor
        for group in range(1, walk(graph, anchor, reach, paths)):
            visit, ends = visit + 1, 0
            for path in range(first[group], first[group + 1]):
                ends += counted_in[end[path]] != visit
                counted_in[end[path]] = visit
            base = paths.code[group] * width
            rule = first_not_below(keys, 0, len(keys), base)
            while rule < len(keys) and keys[rule] < base + width:
                counts[rule, 0] += ends * (last_holder[keys[rule] - base] == anchor)
                counts[rule, 1] += ends
                rule += 1
