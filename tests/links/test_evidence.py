"""The walks, rules, analogies and their sums, against brute force over sets of triples."""

from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tercet.kernels import loops
from tercet.kernels.adjacency import ANALOGY_CLUES, DOUBT, PATH_CLUES, AnalogyClue, PathClue
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.joins import conclusions, join_pairs
from tercet.links.evidence.rules import (
    choose_length,
    code_of,
    from_other_end,
    mine_rules,
    reach_of,
    steps_of,
)
from tercet.links.shape import GraphShape

ENTITIES, RELATIONS = 7, 2
WIDTH = 2 * RELATIONS
entity = st.integers(0, ENTITIES - 1)
graphs = st.sets(st.tuples(entity, st.integers(0, RELATIONS - 1), entity), min_size=1, max_size=24)
lengths = st.integers(1, 4)


def indexed(facts, entities=ENTITIES, relations=RELATIONS):
    return PathIndex(torch.tensor(sorted(facts)), GraphShape(len(facts), entities, relations))


def answers_of(facts):
    answers = defaultdict(set)
    for head, relation, tail in facts:
        answers[head, 2 * relation].add(tail)
        answers[tail, 2 * relation + 1].add(head)
    return answers


def simple_paths(answers, stops, length, steps=(), flow=1.0):
    """The steps, entities and flow of each path that goes on from `stops`."""
    for step in range(WIDTH if len(steps) < length else 0):
        for end in answers[stops[-1], step] - set(stops):
            path = (*steps, step), (*stops, end), flow / len(answers[stops[-1], step])
            yield path
            yield from simple_paths(answers, path[1], length, path[0], path[2])


def counted_rules(facts, length):
    answers, joined = answers_of(facts), defaultdict(set)
    for anchor in range(ENTITIES):
        for steps, stops, _ in simple_paths(answers, (anchor,), length):
            joined[steps].add((anchor, stops[-1]))
    rules = {}
    for steps, pairs in joined.items():
        for relation in range(WIDTH):
            support = sum(end in answers[start, relation] for start, end in pairs)
            cases = sum(bool(answers[start, relation]) for start, _ in pairs)
            if support >= 2 and steps != (relation,):
                rules[code_of(steps, WIDTH) * WIDTH + relation] = support, cases, len(pairs)
    return rules


@given(graphs, lengths)
def test_mined_rules_equal_a_count_over_all_paths(facts, length):
    keys, *counts = mine_rules(indexed(facts), length).table
    assert dict(zip(keys, zip(*counts, strict=True), strict=True)) == counted_rules(facts, length)
    assert {from_other_end(int(key), WIDTH) for key in keys} == set(keys)


@given(graphs, lengths, st.lists(st.tuples(entity, entity), min_size=1, max_size=6))
def test_joining_paths_and_their_flow(facts, length, pairs):
    index, (anchors, ends) = indexed(facts), np.array(pairs).T
    wanted, flows = [], Counter()
    for number, (anchor, end) in enumerate(pairs):
        for steps, stops, flow in simple_paths(answers_of(facts), (anchor,), length):
            if stops[-1] == end:
                wanted.append((number, list(steps), list(stops[1:-1])))
                flows[number, code_of(steps, WIDTH)] += flow
    single = join_pairs(index, length, anchors, ends, merge=False)
    rows = zip(single.pair, single.code, single.via, strict=True)
    found = [(pair, steps_of(code, WIDTH), list(via[via >= 0])) for pair, code, via in rows]
    assert sorted(found) == sorted(wanted)
    merged = join_pairs(index, length, anchors, ends)
    keys = zip(merged.pair, merged.code, strict=True)
    assert dict(zip(keys, merged.flow, strict=True)) == pytest.approx(dict(flows))
    assert merged.paths.sum() == len(wanted)


@given(graphs)
def test_conclusions_of_a_rule_read_from_either_end(facts):
    # r0(X, Y) <- r1(X, A), r0(Y, A)
    key = code_of([2, 1], WIDTH) * WIDTH
    wanted = sorted(
        [x, 0, y]
        for x, first, a in facts
        for y, second, b in facts
        if (first, second) == (1, 0) and a == b and len({x, a, y}) == 3
    )
    for keys in ([key], [from_other_end(key, WIDTH)]):
        ((triples, _),) = conclusions(indexed(facts), 2, np.array(keys), np.arange(ENTITIES))
        assert sorted(triples.tolist()) == wanted


@given(graphs, entity, st.integers(0, WIDTH - 1))
def test_clues_equal_their_definitions(facts, anchor, relation):
    answers, index, counted = answers_of(facts), indexed(facts), counted_rules(facts, 3)
    rules, query = mine_rules(index, 3), np.array([[anchor], [relation]])
    candidates = np.arange(ENTITIES)[None, ::-1].copy()
    clues = [np.zeros((1, ENTITIES, n), np.float32) for n in (PATH_CLUES, *[ANALOGY_CLUES] * 2)]
    loops.clues.clues(index.arrays, *rules.walked, *query, candidates, *clues)
    leads = np.zeros((2, 1, ENTITIES), np.float32)
    loops.clues.leads(index.arrays, *rules.walked, *query, leads)

    def confidence(steps):
        support, cases, _ = counted.get(code_of(steps, WIDTH) * WIDTH + relation, (0, 0, 0))
        return support / (cases + DOUBT)

    def peer_groups(of):
        return [answers[x, step ^ 1] - {of} for step in range(WIDTH) for x in answers[of, step]]

    for slot, candidate in enumerate(candidates[0]):
        of_paths, of_anchor, of_candidate = (clue[0, slot] for clue in clues)
        paths = [p for p in simple_paths(answers, (anchor,), 3) if p[1][-1] == candidate]
        ranked = [*sorted(map(confidence, {steps for steps, _, _ in paths}), reverse=True), 0, 0, 0]
        assert of_paths[:3] == pytest.approx(ranked[:3])
        assert of_paths[PathClue.SUM] == pytest.approx(sum(ranked))
        by_flow = sum(confidence(steps) * flow for steps, _, flow in paths)
        assert of_paths[PathClue.SUM_BY_FLOW] == pytest.approx(by_flow, rel=1e-5)
        for length in (1, 2, 3):
            count = sum(len(steps) == length for steps, _, _ in paths)
            assert of_paths[PathClue.COUNT_OF_LENGTH + length - 1] == count
        shares = [
            sum(candidate in answers[peer, relation] for peer in peers)
            / (sum(bool(answers[peer, relation]) for peer in peers) + DOUBT)
            for peers in peer_groups(anchor)
        ]
        assert of_anchor[AnalogyClue.BEST] == pytest.approx(max(shares, default=0))
        assert of_anchor[AnalogyClue.SUM] == pytest.approx(sum(shares))
        by_paths = sum(confidence(steps) for steps, _, _ in paths)
        assert leads[:, 0, candidate] == pytest.approx(
            [by_paths, np.square(shares).sum()], rel=1e-5
        )
        if candidate not in answers[anchor, relation]:
            known = answers[anchor, relation]
            shares = [len(peers & known) / (len(peers) + DOUBT) for peers in peer_groups(candidate)]
            assert of_candidate[AnalogyClue.SUM] == pytest.approx(sum(shares))


def test_a_hub_is_sampled_within_the_limit_and_keeps_its_rare_relation():
    leaves = 200_000
    facts = [(leaf, 0, 0) for leaf in range(2, leaves)] + [(0, 1, 1)]
    index = indexed(facts, leaves)
    assert choose_length(index, usual_walks=10_000) == 2
    every_code = np.array(sorted([code_of([0, 1], WIDTH), code_of([0, 2], WIDTH)]))
    found = loops.joins.paths_along(index.arrays, reach_of(2), np.array([5]), every_code)
    assert 10_000 < len(found) <= reach_of(2).paths
    assert [5, 1, 1] in found.tolist()
    joins = join_pairs(index, 2, np.full(leaves, 5), np.arange(leaves))
    # The sample carries the flow of all the hub's other leaves.
    assert joins.flow[joins.code == every_code[0]].sum() == pytest.approx(1, abs=1e-3)


def test_sparse_graphs_get_longer_paths():
    ring = indexed([(i, 0, (i + 1) % 50) for i in range(50)], 50)
    clique = indexed([(i, 0, j) for i in range(50) for j in range(i)], 50)
    assert (choose_length(ring, 1000), choose_length(clique, 1000)) == (6, 2)
