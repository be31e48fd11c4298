"""Analogies: the answers of the entities that share a fact with a query's anchor."""

from typing import NamedTuple

import numpy as np

from tercet.kernels.adjacency import Adjacency
from tercet.kernels.loops.compiling import Array, routine
from tercet.kernels.loops.walks import fair_share, find_run, sample

# At hubs, an even sample of this many facts, peers for each fact, and answers for each peer.
FACTS, PEERS, ANSWERS = 192, 96, 48
_ROOM = 1 << 17


class Analogies(NamedTuple):
    """For each record: of the `cases` peers that share the anchor's `edge` and have an answer,
    `support` have this `candidate`, and `peer` is one of them. The others are working space."""

    edge: Array
    candidate: Array
    support: Array
    cases: Array
    peer: Array
    record_of: Array
    sizes: Array


@routine
def new_analogies(graph: Adjacency) -> Analogies:
    return Analogies(
        np.empty(_ROOM, np.int32),
        np.empty(_ROOM, np.int32),
        np.empty(_ROOM, np.int32),
        np.empty(_ROOM, np.int32),
        np.empty(_ROOM, np.int32),
        np.full(len(graph.first_run) - 1, -1, np.int32),
        np.empty(graph.directed_relations, np.int32),
    )


@routine
def facts_per_run(graph: Adjacency, entity: int, sizes: Array) -> int:
    """The cap on each of an entity's runs that samples its facts and keeps every relation."""
    start, stop = graph.first_run[entity], graph.first_run[entity + 1]
    for run in range(start, stop):
        sizes[run - start] = graph.first_edge[run + 1] - graph.first_edge[run]
    return fair_share(sizes, np.int64(stop - start), np.int64(FACTS))


@routine
def draw_analogies(graph: Adjacency, anchor: int, relation: int, found: Analogies) -> int:
    """Fill `found` and give the number of records."""
    first_run, relations, first_edge, end = graph[:4]
    candidate, support, record_of = found.candidate, found.support, found.record_of
    cap, count = facts_per_run(graph, anchor, found.sizes), 0
    for run in range(first_run[anchor], first_run[anchor + 1]):
        start, stride = sample(first_edge[run], first_edge[run + 1], cap, anchor)
        for edge in range(start, first_edge[run + 1], stride):
            if count + PEERS * ANSWERS > _ROOM:
                return count
            peers, earlier, cases = graph.way_back[edge], count, 0
            first_peer, peer_stride = sample(first_edge[peers], first_edge[peers + 1], PEERS, edge)
            for peer_edge in range(first_peer, first_edge[peers + 1], peer_stride):
                peer = end[peer_edge]
                answers = find_run(first_run, relations, peer, relation)
                if peer == anchor or answers < 0:
                    continue
                cases += 1
                first, step = sample(first_edge[answers], first_edge[answers + 1], ANSWERS, peer)
                for answer in range(first, first_edge[answers + 1], step):
                    record = record_of[end[answer]]
                    if record < 0:
                        record, record_of[end[answer]], count = count, count, count + 1
                        candidate[record], support[record] = end[answer], 0
                        found.edge[record], found.peer[record] = edge, peer
                    support[record] += 1
            for record in range(earlier, count):
                found.cases[record], record_of[candidate[record]] = cases, -1
    return count
