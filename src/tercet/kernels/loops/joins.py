"""Loops that list paths and analogies one by one, for explanations and the logic methods."""

import numpy as np

from tercet.kernels.adjacency import Adjacency, Reach
from tercet.kernels.loops.analogies import draw_analogies, new_analogies
from tercet.kernels.loops.clues import find_rule
from tercet.kernels.loops.compiling import Array, serial_loop
from tercet.kernels.loops.walks import new_paths, walk

# Rows are returned as one flat array of whole numbers, so a flow is counted in these parts.
FLOW_PARTS = 1 << 40


@serial_loop
def paths_to(graph: Adjacency, reach: Reach, anchors: Array, ends: Array, merge: bool) -> Array:
    """Rows of pair, code, count, flow and the entities passed, padded with -1.

    The pairs are distinct, with equal anchors together. `merge` sums a pair's paths of one code.
    """
    paths, width = new_paths(graph, reach), 3 + reach.length
    pair_of = np.full(len(graph.first_run) - 1, -1, np.int64)
    last_row = np.full(len(anchors), -1, np.int64)
    rows, start = [np.int64(x) for x in range(0)], 0
    while start < len(anchors):
        stop = start
        while stop < len(anchors) and anchors[stop] == anchors[start]:
            pair_of[ends[stop]] = stop
            stop += 1
        for group in range(1, walk(graph, anchors[start], reach, paths)):
            code = paths.code[group]
            for path in range(paths.first[group], paths.first[group + 1]):
                pair = pair_of[paths.end[path]]
                if pair < 0:
                    continue
                if not merge or last_row[pair] < 0 or rows[last_row[pair] + 1] != code:
                    last_row[pair] = len(rows)
                    for column in range(width):
                        rows.append(np.int64(-1 if column > 3 else 0))
                    rows[last_row[pair]], rows[last_row[pair] + 1] = pair, code
                    passed = path
                    for step in range(paths.length[group] - 1, 0, -1):
                        passed = paths.parent[passed]
                        rows[last_row[pair] + 3 + step] = paths.end[passed]
                rows[last_row[pair] + 2] += 1
                rows[last_row[pair] + 3] += np.int64(paths.flow[path] * FLOW_PARTS)
        for pair in range(start, stop):
            pair_of[ends[pair]] = -1
        start = stop
    return np.array(rows).reshape(-1, width)


@serial_loop
def paths_along(graph: Adjacency, reach: Reach, anchors: Array, codes: Array) -> Array:
    """Rows of anchor, place in the sorted `codes`, and end, for each path with such a code."""
    paths, rows = new_paths(graph, reach), [np.int64(x) for x in range(0)]
    for anchor in anchors:
        for group in range(1, walk(graph, anchor, reach, paths)):
            place = find_rule(codes, paths.code[group])
            if place >= 0:
                for path in range(paths.first[group], paths.first[group + 1]):
                    rows.append(anchor)
                    rows.append(place)
                    rows.append(np.int64(paths.end[path]))
    return np.array(rows).reshape(-1, 3)


@serial_loop
def analogies_of(graph: Adjacency, anchor: int, relation: int) -> tuple[Array, ...]:
    """The edge, candidate, support, cases and peer of each of a query's analogies."""
    found = new_analogies(graph)
    count = draw_analogies(graph, anchor, relation, found)
    edge, candidate, support, cases, peer = found[:5]
    return edge[:count], candidate[:count], support[:count], cases[:count], peer[:count]
