"""Loops that sum up the paths and analogies between anchors and candidates."""

import math

import numpy as np
from numba import prange

from tercet.kernels.adjacency import DOUBT, Adjacency, AnalogyClue, PathClue, Reach, RuleTable
from tercet.kernels.loops.analogies import (
    Analogies,
    draw_analogies,
    facts_per_run,
    new_analogies,
)
from tercet.kernels.loops.compiling import Array, helper, parallel_loop, routine
from tercet.kernels.loops.known import first_not_below
from tercet.kernels.loops.walks import Paths, find_run, new_paths, sample, walk

_KNOWN_ANSWERS = 256


@helper
def find_rule(keys: Array, key: int) -> int:
    rule = first_not_below(keys, 0, len(keys), key)
    return rule if rule < len(keys) and keys[rule] == key else -1


@parallel_loop
def leads(
    threads: int,
    graph: Adjacency,
    reach: Reach,
    rules: RuleTable,
    anchors: Array,
    relations: Array,
    out: Array,
) -> None:
    """Add to `out` [2, B, entities] each path's confidence and each analogy's, squared."""
    for thread in prange(min(threads, len(anchors))):
        paths, found = new_paths(graph, reach), new_analogies(graph)
        for i in range(thread, len(anchors), threads):
            _leads(
                graph, reach, rules, anchors[i], relations[i], paths, found, out[0, i], out[1, i]
            )


@routine
def _leads(
    graph: Adjacency,
    reach: Reach,
    rules: RuleTable,
    anchor: int,
    relation: int,
    paths: Paths,
    found: Analogies,
    by_paths: Array,
    by_analogies: Array,
) -> None:
    for group in range(1, walk(graph, anchor, reach, paths)):
        rule = find_rule(rules.keys, paths.code[group] * graph.directed_relations + relation)
        if rule >= 0:
            weight = np.float32(rules.support[rule] / (rules.cases[rule] + DOUBT))
            for path in range(paths.first[group], paths.first[group + 1]):
                by_paths[paths.end[path]] += weight
    for record in range(draw_analogies(graph, anchor, relation, found)):
        confidence = found.support[record] / (found.cases[record] + DOUBT)
        by_analogies[found.candidate[record]] += confidence * confidence


@parallel_loop
def clues(
    threads: int,
    graph: Adjacency,
    reach: Reach,
    rules: RuleTable,
    anchors: Array,
    relations: Array,
    candidates: Array,
    of_paths: Array,
    of_anchor: Array,
    of_candidate: Array,
) -> None:
    """Fill three arrays [B, K, clues], which start as zeros. A row's candidates are distinct."""
    for thread in prange(min(threads, len(anchors))):
        paths, found = new_paths(graph, reach), new_analogies(graph)
        slots = np.full(len(graph.first_run) - 1, -1, np.int32)
        tally = np.zeros(len(graph.relation), np.int16)
        for i in range(thread, len(anchors), threads):
            anchor, relation, own = anchors[i], relations[i], candidates[i]
            for slot in range(len(own)):
                slots[own[slot]] = slot
            _path_clues(graph, reach, rules, anchor, relation, slots, paths, of_paths[i])
            _anchor_clues(graph, anchor, relation, slots, found, of_anchor[i])
            _candidate_clues(graph, anchor, relation, own, tally, found.sizes, of_candidate[i])
            for slot in range(len(own)):
                slots[own[slot]] = -1


@routine
def _path_clues(
    graph: Adjacency,
    reach: Reach,
    rules: RuleTable,
    anchor: int,
    relation: int,
    slots: Array,
    paths: Paths,
    out: Array,
) -> None:
    end, first, flow = paths.end, paths.first, paths.flow
    last_group = np.zeros(len(out), np.int32)
    for group in range(1, walk(graph, anchor, reach, paths)):
        length, is_looked_up = min(paths.length[group], 4) - 1, False
        support = confidence = of_pairs = 0.0
        for path in range(first[group], first[group + 1]):
            slot = slots[end[path]]
            if slot < 0:
                continue
            if not is_looked_up:
                rule = find_rule(
                    rules.keys, paths.code[group] * graph.directed_relations + relation
                )
                is_looked_up = True
                if rule >= 0:
                    support = rules.support[rule]
                    confidence = support / (rules.cases[rule] + DOUBT)
                    of_pairs = support / (rules.pairs[rule] + DOUBT)
            out[slot, PathClue.COUNT_OF_LENGTH.value + length] += 1
            out[slot, PathClue.FLOW_OF_LENGTH.value + length] += flow[path]
            out[slot, PathClue.SUM_BY_PATH.value] += confidence
            out[slot, PathClue.SUM_BY_FLOW.value] += confidence * flow[path]
            out[slot, PathClue.SUM_SHARED.value] += confidence / (first[group + 1] - first[group])
            if last_group[slot] == group:
                continue
            last_group[slot] = group
            out[slot, PathClue.SUM.value] += confidence
            if confidence > out[slot, PathClue.BEST.value]:
                out[slot, PathClue.BEST_SUPPORT.value] = support
            _keep_best(out, slot, PathClue.BEST.value, 3, confidence)
            _keep_best(out, slot, PathClue.BEST_OF_PAIRS.value, 1, of_pairs)
            _keep_best(out, slot, PathClue.BEST_OF_LENGTH.value + length, 1, confidence)


@routine
def _anchor_clues(
    graph: Adjacency, anchor: int, relation: int, slots: Array, found: Analogies, out: Array
) -> None:
    for record in range(draw_analogies(graph, anchor, relation, found)):
        slot = slots[found.candidate[record]]
        if slot >= 0:
            peers = graph.way_back[found.edge[record]]
            support, cases = found.support[record], found.cases[record]
            _add_analogy(out, slot, support, cases, graph.relation[peers] == relation ^ 1)


@routine
def _candidate_clues(
    graph: Adjacency,
    anchor: int,
    relation: int,
    candidates: Array,
    tally: Array,
    sizes: Array,
    out: Array,
) -> None:
    """For each fact of a candidate, the share of its peers that are known answers already."""
    first_run, relations, first_edge, _, way_back = graph[:5]
    answers = find_run(first_run, relations, anchor, relation)
    if answers < 0:
        return
    stride = _tally_facts(graph, answers, tally, np.int16(1))
    for slot, candidate in enumerate(candidates):
        cap = facts_per_run(graph, candidate, sizes)
        for run in range(first_run[candidate], first_run[candidate + 1]):
            start, step = sample(first_edge[run], first_edge[run + 1], cap, candidate)
            for edge in range(start, first_edge[run + 1], step):
                peers = way_back[edge]
                if tally[peers]:
                    cases = first_edge[peers + 1] - first_edge[peers] - 1
                    support = min(tally[peers] * stride, cases)
                    _add_analogy(out, slot, support, cases, relations[run] == relation ^ 1)
    _tally_facts(graph, answers, tally, np.int16(-1))


@routine
def _tally_facts(graph: Adjacency, answers: int, tally: Array, amount: int) -> int:
    """Count, in each run, a sample of these answers among its ends. Gives the sample's stride."""
    first_run, _, first_edge, end, way_back = graph[:5]
    start, stride = sample(first_edge[answers], first_edge[answers + 1], _KNOWN_ANSWERS, answers)
    for answer in range(start, first_edge[answers + 1], stride):
        low, high = first_edge[first_run[end[answer]]], first_edge[first_run[end[answer] + 1]]
        first, step = sample(low, high, 512, answer)
        for edge in range(first, high, step):
            tally[way_back[edge]] += amount
    return stride


@helper
def _add_analogy(out: Array, slot: int, support: int, cases: int, is_same_relation: bool) -> None:
    confidence = support / (cases + DOUBT)
    _keep_best(out, slot, AnalogyClue.BEST.value, 2, confidence)
    out[slot, AnalogyClue.SUM.value] += confidence
    out[slot, AnalogyClue.SQUARES.value] += confidence * confidence
    out[slot, AnalogyClue.COUNT.value] += 1
    out[slot, AnalogyClue.SUM_BY_RARITY.value] += confidence / math.sqrt(cases + 1)
    if is_same_relation:
        _keep_best(out, slot, AnalogyClue.BEST_BY_SAME_RELATION.value, 1, confidence)
        out[slot, AnalogyClue.SUM_BY_SAME_RELATION.value] += confidence


@helper
def _keep_best(out: Array, slot: int, first: int, count: int, value: float) -> None:
    """Insert a value among the `count` highest, which stand in order from column `first`."""
    for column in range(first, first + count):
        out[slot, column], value = max(out[slot, column], value), min(out[slot, column], value)
