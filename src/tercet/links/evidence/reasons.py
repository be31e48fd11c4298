"""The strongest paths and analogies behind triples, with the facts that they rest on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tercet.kernels import loops
from tercet.kernels.adjacency import DOUBT, Array
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.joins import join_pairs
from tercet.links.evidence.rules import Rules, find_keys, steps_of

Fact = tuple[int, int, int]


class Reason(NamedTuple):
    """A path has the `code` of its steps. An analogy has a `peer`, and three `facts`: the anchor's,
    the peer's like one, and the peer's answer."""

    confidence: float
    support: int
    cases: int
    relation: int
    facts: tuple[Fact, ...]
    code: int = 0
    peer: int | None = None


def find_reasons(
    index: PathIndex, rules: Rules, anchor: int, relation: int, candidates: Array, most: int
) -> list[list[Reason]]:
    """For each candidate, up to `most` paths and as many analogies, the most confident first."""
    found: list[list[Reason]] = [[] for _ in candidates]
    for finder in (_paths, _analogies):
        for slot, reason in finder(index, rules, anchor, relation, candidates, most):
            found[slot].append(reason)
    return [strongest_first(reasons) for reasons in found]


def strongest_first(reasons: Sequence[Reason]) -> list[Reason]:
    """A path that was found from both of its ends is kept once."""
    kept: dict[frozenset[Fact], Reason] = {}
    for reason in sorted(reasons, key=lambda reason: -reason.confidence):
        kept.setdefault(frozenset(reason.facts), reason)
    return list(kept.values())


def _paths(
    index: PathIndex, rules: Rules, anchor: int, relation: int, candidates: Array, most: int
) -> list[tuple[int, Reason]]:
    anchors = np.full(len(candidates), anchor)
    joins = join_pairs(index, rules.length, anchors, candidates, merge=False)
    rows, places = find_keys(rules.table.keys, joins.code * index.width + relation)
    support, cases = rules.table.support[places], rules.table.cases[places]
    confidences = support / (cases.astype(np.float64) + DOUBT)
    found = []
    for i in _best_of_each(joins.pair[rows], confidences, most):
        slot, steps = int(joins.pair[rows[i]]), steps_of(int(joins.code[rows[i]]), index.width)
        stops = [anchor, *joins.via[rows[i], : len(steps) - 1].tolist(), int(candidates[slot])]
        facts = tuple(map(_fact, stops, steps, stops[1:]))
        counts = float(confidences[i]), int(support[i]), int(cases[i])
        found.append((slot, Reason(*counts, relation, facts, code=int(joins.code[rows[i]]))))
    return found


def _analogies(
    index: PathIndex, rules: Rules, anchor: int, relation: int, candidates: Array, most: int
) -> list[tuple[int, Reason]]:
    arrays, order = index.arrays, np.argsort(candidates)
    edges, answers, support, cases, peers = loops.joins.analogies_of(arrays, anchor, relation)
    rows, places = find_keys(candidates[order], answers)
    shared, steps = arrays.end[edges[rows]], arrays.relation[arrays.way_back[edges[rows]]] ^ 1
    # A known fact is no evidence for itself.
    is_other = (steps != relation) | (shared != answers[rows])
    confidences = is_other * support[rows] / (cases[rows] + DOUBT)
    found = []
    for i in _best_of_each(places, confidences, most):
        row, step, end = rows[i], int(steps[i]), int(shared[i])
        peer = int(peers[row])
        answer = _fact(peer, relation, int(answers[row]))
        facts = _fact(anchor, step, end), _fact(peer, step, end), answer
        counts = float(confidences[i]), int(support[row]), int(cases[row])
        found.append((int(order[places[i]]), Reason(*counts, relation, facts, peer=peer)))
    return found


def _best_of_each(groups: Array, values: Array, most: int) -> Array:
    """The positions of each group's `most` highest values above zero."""
    order = np.lexsort((-values, groups))
    places = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[(places < most) & (values[order] > 0)]


def _fact(start: int, directed: int, end: int) -> Fact:
    return (end, directed >> 1, start) if directed & 1 else (start, directed >> 1, end)
