from itertools import product

import numpy as np
import pytest
import torch

from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.paths import facts_on, paths_between, random_paths, routes_to_answers
from tercet.links.shape import GraphShape

ENTITIES, RELATIONS = 12, 3


@pytest.fixture(params=range(4))
def facts(request):
    drawn = np.random.default_rng(request.param).integers(
        [ENTITIES, RELATIONS, ENTITIES], size=(20, 3)
    )
    return set(map(tuple, drawn.tolist()))


def index_of(facts):
    return PathIndex(torch.tensor(sorted(facts)), GraphShape(len(facts), ENTITIES, RELATIONS))


def edges_of(facts):
    return [edge for h, r, t in facts for edge in ((h, 2 * r, t), (t, 2 * r + 1, h))]


def simple_paths(facts, start):
    paths = found = [(start,)]
    for _ in range(3):
        paths = [
            (*p, r, b)
            for p in paths
            for a, r, b in edges_of(facts)
            if a == p[-1] and b not in p[::2]
        ]
        found = found + paths
    return found[1:]


def test_paths_are_real_simple_and_miss_no_length(facts):
    pairs = list(product(range(ENTITIES), repeat=2))
    found = paths_between(index_of(facts), np.array(pairs), 3, 60).tolist()
    every = {start: simple_paths(facts, start) for start in range(ENTITIES)}
    for (start, goal), rows in zip(pairs, found, strict=True):
        paths = [tuple(n for n in row if n >= 0) for row in rows if row[0] >= 0]
        wanted = {path for path in every[start] if path[-1] == goal}
        assert set(paths) <= wanted
        assert set(map(len, paths)) == set(map(len, wanted))
        assert list(map(len, paths)) == sorted(map(len, paths))


def test_routes_and_fits_equal_brute_force(facts):
    answers, topics = [1, 4, 7], list(range(ENTITIES))
    routes, fits = routes_to_answers(index_of(facts), topics, [answers] * ENTITIES, 300)
    for topic in topics:
        wanted = {}
        for length, avoids in product((1, 2, 3), (0, 1)):
            for steps in product(range(2 * RELATIONS), repeat=length):
                here = {topic}
                for step in steps:
                    here = {b for a, r, b in edges_of(facts) if a in here and r == step}
                    here -= {topic} if avoids else set()
                if hits := len(here.intersection(answers)):
                    wanted[*steps, *[-1] * (3 - length), avoids] = 2 * hits / (len(here) + 3)
        found = {tuple(r): f for r, f in zip(routes[topic].tolist(), fits[topic], strict=True) if f}
        assert found == pytest.approx(wanted, rel=3e-3)


def test_random_paths_repeat_no_entity_or_relation(facts):
    paths = random_paths(index_of(facts), 300, np.random.default_rng(0)).tolist()
    assert {len(facts_on(path)) for path in paths} == {1, 2, 3}
    for path in paths:
        own = facts_on(path)
        assert facts.issuperset(own)
        assert len({r for _, r, _ in own}) == len(own) == len(set(path[::2]) - {-1}) - 1
