"""Searches of up to three steps: for the paths between entities, and for routes to answers."""

from typing import Any

import numpy as np
from numba import prange

from tercet.kernels.adjacency import Adjacency
from tercet.kernels.loops.compiling import Array, helper, parallel_loop, routine
from tercet.kernels.loops.known import first_not_below


@helper
def _edges(graph: Adjacency, entity: int) -> tuple[Any, Any]:
    return graph.first_edge[graph.first_run[entity]], graph.first_edge[graph.first_run[entity + 1]]


@routine
def _paths_of_pair(
    graph: Adjacency, start: int, goal: int, length: int, widest: int, into: Array, paths: Array
) -> None:
    """`into` is -1 throughout, before and after. Meanwhile it has each entity's way to `goal`."""
    relation, end, way_back = graph.relation, graph.end, graph.way_back
    first, stop = _edges(graph, start)
    last_first, last_stop = _edges(graph, goal)
    for edge in range(last_stop - 1, last_first - 1, -1):
        into[end[edge]] = relation[way_back[edge]]
    count = 0
    for steps in range(1, length + 1):
        for edge in range(first, stop):
            second, step = end[edge], relation[way_back[edge]] ^ 1
            if count == len(paths) or second == start or (second == goal) != (steps == 1):
                continue
            if steps == 1 or (steps == 2 and into[second] >= 0):
                row, count = paths[count], count + 1
                row[0], row[1], row[2] = start, step, second
                if steps == 2:
                    row[3], row[4] = into[second], goal
            middle_first, middle_stop = _edges(graph, second)
            if steps < 3 or middle_stop - middle_first > widest:
                continue
            for middle in range(middle_first, middle_stop):
                third = end[middle]
                if into[third] >= 0 and third != start and third != second and third != goal:
                    row, count = paths[count], count + 1
                    row[0], row[1], row[2] = start, step, second
                    row[3], row[4] = relation[way_back[middle]] ^ 1, third
                    row[5], row[6] = into[third], goal
                    break
    for edge in range(last_first, last_stop):
        into[end[edge]] = -1


@helper
def _turn_round(path: Array) -> None:
    last = len(path) - 1
    while last >= 0 and path[last] < 0:
        last -= 1
    for place in range((last + 2) // 2):
        turn = place & 1
        path[place], path[last - place] = path[last - place] ^ turn, path[place] ^ turn


@parallel_loop
def paths_between(
    threads: int, graph: Adjacency, pairs: Array, length: int, widest: int, paths: Array
) -> None:
    for thread in prange(threads):
        into = np.full(len(graph.first_run) - 1, -1, np.int32)
        for i in range(thread, len(pairs), threads):
            start, goal = pairs[i, 0], pairs[i, 1]
            (first, stop), (last_first, last_stop) = _edges(graph, start), _edges(graph, goal)
            if stop - first > last_stop - last_first:
                _paths_of_pair(graph, goal, start, length, widest, into, paths[i])
                for path in paths[i]:
                    _turn_round(path)
            elif start != goal:
                _paths_of_pair(graph, start, goal, length, widest, into, paths[i])


@routine
def _step(
    graph: Adjacency, here: Array, directed: int, avoided: int, is_met: Array, there: Array
) -> int:
    """How many entities lie one step on, now in `there`; or -1 if they do not fit in it."""
    count, is_full = 0, False
    for entity in here:
        stop = graph.first_run[entity + 1]
        run = first_not_below(graph.relation, graph.first_run[entity], stop, directed)
        if run == stop or graph.relation[run] != directed:
            continue
        first, last = graph.first_edge[run], graph.first_edge[run + 1]
        is_full = last - first > len(there) + 1
        for edge in range(first, first if is_full else last):
            other = graph.end[edge]
            if other != avoided and not is_met[other]:
                is_full = count == len(there)
                if is_full:
                    break
                is_met[other], there[count], count = True, other, count + 1
        if is_full:
            break
    for n in range(count):
        is_met[there[n]] = False
    return -1 if is_full else count


@routine
def _leaving(graph: Adjacency, entities: Array, marks: Array) -> None:
    marks[:] = False
    for entity in entities:
        for run in range(graph.first_run[entity], graph.first_run[entity + 1]):
            marks[graph.relation[run]] = True


@routine
def _routes_of_topic(
    graph: Adjacency,
    topic: int,
    answers: Array,
    avoids: int,
    budget: int,
    is_answer: Array,
    is_met: Array,
    levels: Array,
    routes: Array,
    fits: Array,
) -> None:
    """Depth first. A route that is found takes the place of the worst, if it fits better."""
    width = graph.directed_relations
    is_open, is_last = np.zeros((3, width), np.bool_), np.zeros(width, np.bool_)
    route, sizes = np.full(3, -1), np.ones(4, np.int64)
    _leaving(graph, answers, is_last)
    levels[0, 0], depth = topic, 0
    _leaving(graph, levels[0, :1], is_open[0])
    while depth >= 0:
        route[depth] += 1
        directed = route[depth]
        if directed == width or (budget < 0 and depth > 0):
            route[depth], depth = -1, depth - 1
            continue
        if not is_open[depth, directed] or (depth == 2 and not is_last[directed ^ 1]):
            continue
        here, there = levels[depth, : sizes[depth]], levels[depth + 1]
        room = there if depth < 2 else there[: 4 * len(answers) + 200]
        count = _step(graph, here, directed, topic if avoids else -1, is_met, room)
        budget -= len(here) + max(count, 0)
        if count <= 0:
            continue
        hits = 0
        for n in range(count):
            hits += is_answer[there[n]]
        # Of equally good routes, the shorter are kept.
        fit, worst = 2 * hits / (count + len(answers)) * (1 - 1e-3 * depth), fits.argmin()
        if fit > fits[worst]:
            routes[worst, :3], routes[worst, 3], fits[worst] = route, avoids, fit
        if depth < 2:
            depth += 1
            sizes[depth] = count
            _leaving(graph, there[:count], is_open[depth])


@parallel_loop
def routes_to_answers(
    threads: int,
    graph: Adjacency,
    topics: Array,
    offsets: Array,
    answers: Array,
    widest: int,
    budget: int,
    routes: Array,
    fits: Array,
) -> None:
    for thread in prange(threads):
        is_answer = np.zeros(len(graph.first_run) - 1, np.bool_)
        is_met, levels = np.zeros_like(is_answer), np.empty((4, widest), np.int64)
        for i in range(thread, len(topics), threads):
            own = answers[offsets[i] : offsets[i + 1]]
            is_answer[own] = True
            for avoids in range(2):
                scratch = is_answer, is_met, levels
                found = routes[i, avoids], fits[i, avoids]
                _routes_of_topic(graph, topics[i], own, avoids, budget, *scratch, *found)
            is_answer[own] = False
