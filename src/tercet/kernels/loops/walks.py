"""The one walk over a graph: all simple paths from an entity, sampled evenly at hubs."""

from typing import NamedTuple

import numpy as np

from tercet.kernels.adjacency import Adjacency, Reach
from tercet.kernels.loops.compiling import Array, helper, routine
from tercet.kernels.loops.known import first_not_below


class Paths(NamedTuple):
    """A walk's result. Path 0 is empty; each other is its `parent` plus one step to its `end`.

    `flow` is the share of a unit that reaches the end, split evenly at each step among the
    entities that the step's relation leads to. Paths with the same relations form a group, which
    has a `code`, a `length` and a `first` path. The other arrays are working space.
    """

    end: Array
    parent: Array
    flow: Array
    code: Array
    length: Array
    first: Array
    sizes: Array
    origins: Array
    runs: Array
    branch_codes: Array
    tally: Array
    relations: Array


@routine
def new_paths(graph: Adjacency, reach: Reach) -> Paths:
    room = reach.length * reach.paths + 2
    return Paths(
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
        np.empty(room, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.int32),
        np.empty(reach.paths, np.int32),
        np.empty(reach.paths, np.int32),
        np.empty(reach.paths, np.int32),
        np.empty(reach.paths, np.int64),
        np.zeros(graph.directed_relations, np.int32),
        np.empty(graph.directed_relations, np.int32),
    )


@helper
def sample(start: int, stop: int, most: int, salt: int) -> tuple[int, int]:
    """The first index and the stride that pick at most `most`, evenly, from a range."""
    if stop - start <= most:
        return start, 1
    stride = (stop - start + most - 1) // most
    return start + salt % stride, stride


@helper
def find_run(first_run: Array, relations: Array, entity: int, relation: int) -> int:
    """The entity's run of this relation, or -1."""
    stop = np.int64(first_run[entity + 1])
    run = first_not_below(relations, np.int64(first_run[entity]), stop, relation)
    return run if run < stop and relations[run] == relation else -1


@routine
def fair_share(sizes: Array, count: int, budget: int) -> int:
    """A cap on each of the first `count` sizes that keeps their sum in budget, if 1 would."""
    cap = budget
    while cap > 1:
        total = 0
        for i in range(count):
            total += min(sizes[i], cap)
        if total <= budget:
            break
        cap = cap * 2 // 3
    return cap


@routine
def walk(graph: Adjacency, anchor: int, reach: Reach, paths: Paths) -> int:
    """Fill `paths` and give the number of groups. Group 0 holds the empty path."""
    paths.end[0], paths.parent[0], paths.flow[0] = anchor, -1, 1
    paths.code[0], paths.length[0], paths.first[0], paths.first[1] = 0, 0, 0, 1
    shorter, groups = np.int64(0), np.int64(1)
    for _ in range(reach.length):
        branches = _branch(graph, anchor, reach, paths, shorter, groups)
        shorter, groups = groups, _follow(graph, anchor, reach, paths, branches, groups)
    return int(groups)


@routine
def _branch(
    graph: Adjacency, salt: int, reach: Reach, paths: Paths, first_group: int, stop_group: int
) -> int:
    """List the runs that lead on from the paths of some groups, with equal codes together."""
    first_run, relation = graph.first_run, graph.relation
    end, first, tally, relations = paths.end, paths.first, paths.tally, paths.relations
    origins, runs, codes = paths.origins, paths.runs, paths.branch_codes
    for group in range(first_group, stop_group):
        paths.sizes[group - first_group] = first[group + 1] - first[group]
    cap = fair_share(paths.sizes, stop_group - first_group, reach.width)
    count = 0
    for group in range(first_group, stop_group):
        start, stride = sample(first[group], first[group + 1], cap, salt)
        stop, room, kinds = first[group + 1], reach.paths - count, 0
        for path in range(start, stop, stride):
            room -= first_run[end[path] + 1] - first_run[end[path]]
            if room < 0:
                stop = path
                break
            for run in range(first_run[end[path]], first_run[end[path] + 1]):
                if not tally[relation[run]]:
                    relations[kinds] = relation[run]
                    kinds += 1
                tally[relation[run]] += 1
        for kind in range(kinds):
            size = tally[relations[kind]]
            tally[relations[kind]] = count
            count += size
        prefix = paths.code[group] * (graph.directed_relations + 1) + 1
        for path in range(start, stop, stride):
            for run in range(first_run[end[path]], first_run[end[path] + 1]):
                place = tally[relation[run]]
                tally[relation[run]] += 1
                origins[place], runs[place], codes[place] = path, run, prefix + relation[run]
        for kind in range(kinds):
            tally[relations[kind]] = 0
    return count


@routine
def _follow(
    graph: Adjacency, salt: int, reach: Reach, paths: Paths, branches: int, groups: int
) -> int:
    """Add the paths along the listed runs, and give the new number of groups."""
    first_edge, edge_end = graph.first_edge, graph.end
    end, parent, flow, first, code = paths.end, paths.parent, paths.flow, paths.first, paths.code
    sizes, runs, codes = paths.sizes, paths.runs, paths.branch_codes
    for branch in range(branches):
        sizes[branch] = first_edge[runs[branch] + 1] - first_edge[runs[branch]]
    cap = fair_share(sizes, branches, reach.paths)
    count, length = first[groups], paths.length[groups - 1] + 1
    for branch in range(branches):
        origin, run = paths.origins[branch], runs[branch]
        start, stride = sample(first_edge[run], first_edge[run + 1], cap, salt)
        share = flow[origin] * stride / sizes[branch]
        for edge in range(start, first_edge[run + 1], stride):
            visited = origin
            while visited >= 0 and end[visited] != edge_end[edge]:
                visited = parent[visited]
            if visited < 0:
                end[count], parent[count], flow[count] = edge_end[edge], origin, share
                count += 1
        if count > first[groups]:
            groups += code[groups - 1] != codes[branch]
            code[groups - 1], paths.length[groups - 1], first[groups] = codes[branch], length, count
    return groups
