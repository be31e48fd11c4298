"""Finding the triples most likely to be missing, without scoring every triple."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tercet.kernels.adjacency import Array
from tercet.links.chances.assessor import Assessor
from tercet.links.evidence.joins import conclusions
from tercet.links.scorer import Queries, answered, query_blocks

_PROFILE_NUMBERS = 1 << 22
_ANSWERS_A_QUERY = (3, 50)
_LEAST_CONFIDENCE = 0.4


class Focus(NamedTuple):
    """The relation and the entity that every triple must have, if any."""

    relation: int | None = None
    entity: int | None = None

    def anchors(self, entities: int) -> Array:
        return np.arange(entities) if self.entity is None else np.array([self.entity])


@torch.no_grad()
def propose(
    assessor: Assessor, focus: Focus, queries: int, count: int, seed: int | None = None
) -> Tensor:
    """Distinct new triples [n, 3] that deserve a closer look, at most `2 * count`.

    Up to `count` are the best answers to the `queries` that are likeliest to lack one, and as
    many follow from strong rules. With a `seed` the queries and the rules' anchors are a sample.
    """
    asked = _open_queries(assessor, focus, queries, seed)
    each = min(max(4 * count // len(asked.anchors), _ANSWERS_A_QUERY[0]), _ANSWERS_A_QUERY[1])
    best = _Best(count, asked.anchors.device)
    for block in query_blocks(len(asked.anchors), assessor.index.entities):
        answers = assessor.answer(asked.take(block))
        rows, entities = answers.best_new(each)
        triples = answered(asked.take(block).take(rows), entities)
        best.offer(triples, answers.log_shares[rows, entities] + answers.log_missing[rows])
    concluded = _concluded(assessor, focus, queries, count, seed)
    found: Tensor = torch.cat([best.rows, concluded.to(best.rows.device)]).unique(dim=0)
    return found


class _Best:
    """The rows with the highest values so far."""

    def __init__(self, count: int, device: torch.device, width: int = 3) -> None:
        self.rows = torch.empty(0, width, dtype=torch.long, device=device)
        self._values, self._count = torch.empty(0, device=device), count

    def offer(self, rows: Tensor, values: Tensor) -> None:
        values = torch.cat([self._values, values.float()])
        self._values, places = values.topk(min(self._count, len(values)))
        self.rows = torch.cat([self.rows, rows])[places]


def _open_queries(assessor: Assessor, focus: Focus, count: int, seed: int | None) -> Queries:
    index, device = assessor.index, assessor.device
    directed = torch.arange(index.width, device=device)
    if (relation := focus.relation) is not None:
        directed = directed[2 * relation : 2 * relation + 2]
    best, random = _Best(count, device, 2), torch.Generator().manual_seed(seed or 0)
    everyone = torch.from_numpy(focus.anchors(index.entities)).to(device)
    for entities in everyone.split(max(1, _PROFILE_NUMBERS // index.width)):
        logs = assessor.gaps.log_missing_of(index.profiles(entities))[:, directed]
        if seed is not None:
            # Gumbel noise draws each query in proportion to its chance of lacking an answer.
            noise = torch.empty(logs.shape).exponential_(generator=random).log_().to(device)
            logs = logs.clamp(max=0) - noise
        logs, places = logs.flatten().topk(min(count, logs.numel()))
        pairs = entities[places // len(directed)], directed[places % len(directed)]
        best.offer(torch.stack(pairs, 1), logs)
    return Queries(*best.rows[best.rows[:, 1].argsort(stable=True)].T.contiguous())


def _concluded(
    assessor: Assessor, focus: Focus, queries: int, count: int, seed: int | None
) -> Tensor:
    """Strong rules find the missing facts of queries that look complete, such as a lone mirror."""
    rules, index, best = assessor.rules, assessor.index, _Best(count, torch.device("cpu"))
    if rules is None:
        return best.rows
    keys, confidences = rules.table.keys, rules.confidences
    is_used = (confidences >= _LEAST_CONFIDENCE) & (keys // index.width < (index.width + 1) ** 2)
    if (relation := focus.relation) is not None:
        is_used &= keys % index.width >> 1 == relation
    anchors = focus.anchors(index.entities)
    if seed is not None:
        anchors = np.random.default_rng(seed).permutation(anchors)[:queries]
    for triples, places in conclusions(index, 2, keys[is_used], anchors):
        is_new = ~index.holds(triples)
        order = np.argsort(-confidences[is_used][places[is_new]], kind="stable")
        triples, firsts = np.unique(triples[is_new][order[: 8 * count]], axis=0, return_index=True)
        values = confidences[is_used][places[is_new][order[firsts]]]
        best.offer(torch.from_numpy(triples), torch.from_numpy(values))
    return best.rows
