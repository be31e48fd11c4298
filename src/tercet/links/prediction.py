"""Exact scores of single facts, and similar entities."""

import torch
from torch import Tensor

from tercet.links.factorized import Factorized
from tercet.links.ranking import require_finite
from tercet.links.scorer import LinkScorer, Queries, Side, ask

_CHUNK_FACTS = 2048
_CHUNK_RELATIONS = 64


@torch.no_grad()
def score_facts(scorer: LinkScorer, facts: Tensor, side: Side | None) -> Tensor:
    """Each fact as an answer on one side. With no side, the mean of the two."""
    if side is None:
        return (score_facts(scorer, facts, Side.TAIL) + score_facts(scorer, facts, Side.HEAD)) / 2
    return score_answers(scorer, *ask(facts, side))


@torch.no_grad()
def score_answers(scorer: LinkScorer, queries: Queries, answers: Tensor) -> Tensor:
    scores = torch.empty(len(answers), device=answers.device)
    relations, order = (queries.relations >> 1).sort()
    _, sizes = (relations // _CHUNK_RELATIONS).unique_consecutive(return_counts=True)
    for group in order.split(sizes.tolist()):
        for rows in group.split(_CHUNK_FACTS):
            scores[rows] = scorer.score_own(queries.take(rows), answers[rows, None])[:, 0]
    require_finite(scores)
    return scores


def nearest_entities(
    model: Factorized, entity: int, top: int, allowed: Tensor
) -> tuple[Tensor, Tensor]:
    """The other `allowed` entities with the highest cosine to this one, and those cosines."""
    positions = model.positions(model.entities.values)
    lengths = torch.linalg.vector_norm(positions, dim=1).clamp(min=1e-18)
    cosines = (positions @ positions[entity] / (lengths * lengths[entity])).clamp(-1, 1)
    require_finite(cosines)
    cosines[entity] = cosines[~allowed] = -torch.inf
    cosines, ids = cosines.topk(min(top, int(cosines.isfinite().sum())))
    return ids, cosines
