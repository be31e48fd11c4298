"""Filtered ranks of facts among all entities."""

import torch
from torch import Tensor

from tercet.errors import NonFiniteError
from tercet.kernels.ranks import filtered_ranks
from tercet.links.answers import KnownAnswers
from tercet.links.factorized import Factorized
from tercet.links.scorer import LinkScorer, Queries, all_scores, ask_both_sides
from tercet.training.shards import ShardedTable

_BLOCK_SCORES = 1 << 24
_BLOCK_QUERIES = (16, 1024)


@torch.no_grad()
def rank_facts(scorer: LinkScorer, facts: Tensor, known: KnownAnswers) -> Tensor:
    """[2, n] ranks of each fact's tail and head. Other known answers are not rivals.

    A query is scored once, however many facts answer it, and a target's score comes from the
    same computation as its rivals'.
    """
    queries, targets = ask_both_sides(facts)
    bases, order = known.bases(queries).sort()
    bases, rows = bases.unique_consecutive(return_inverse=True)
    queries, targets = known.queries(bases), targets[order]
    block = min(max(_BLOCK_SCORES // known.entities, _BLOCK_QUERIES[0]), _BLOCK_QUERIES[1])
    firsts = torch.arange(0, len(bases) + block, block, device=facts.device)
    edges = torch.searchsorted(rows, firsts).tolist()
    buffer = torch.empty(min(block, len(bases)), known.entities, device=facts.device)
    ranks = torch.empty(len(order), dtype=torch.float64, device=facts.device)
    for number, first in enumerate(range(0, len(bases), block)):
        some, answered = slice(first, first + block), slice(edges[number], edges[number + 1])
        scores, column = buffer[: len(bases[some])], 0
        for tile in scorer.score_all(queries.take(some)):
            scores[:, column : column + tile.shape[1]] = tile
            column += tile.shape[1]
        ranks[order[answered]] = filtered_ranks(
            scores, known.keys, bases[some], rows[answered] - first, targets[answered]
        )
    require_finite(ranks)
    return ranks.view(2, len(facts))


@torch.no_grad()
def rank_in_shards(model: Factorized, facts: Tensor, known: KnownAnswers) -> Tensor:
    """As `rank_facts`, for facts that are `known`. Each process counts the rivals that it owns."""
    table = model.entities
    assert isinstance(table, ShardedTable)
    team, (queries, targets), ranks = table.team, ask_both_sides(facts), []
    answers = known.keys % known.entities
    keys = (known.keys - answers + answers // team.size)[answers % team.size == team.rank]
    size = min(max(_BLOCK_SCORES * team.size // table.rows, _BLOCK_QUERIES[0]), _BLOCK_QUERIES[1])
    for rows in torch.arange(len(targets), device=facts.device).split(size):
        some, own, places = queries.take(rows), targets[rows], rows - rows[0]
        table.fetch(some.anchors)
        scores = all_scores(model, some)
        score = scores[places, (own // team.size).clamp(max=len(table) - 1)]
        score = team.sum(score.where(own % team.size == team.rank, 0))
        # The target stands in for itself in a last column, in every shard.
        scores, last = torch.cat([scores, score[:, None]], 1), torch.full_like(own, len(table))
        ranks.append(filtered_ranks(scores, keys, known.bases(some), places, last) - 1)
    require_finite(found := team.sum(torch.cat(ranks)) + 1)
    return found.view(2, len(facts))


def rank_relations(scores: Tensor, facts: Tensor, known: KnownAnswers) -> Tensor:
    """Ranks of the facts' relations by `scores` [n, relations]. `known` holds the facts too."""
    require_finite(scores)
    own, ranks = scores.gather(1, facts[:, 1:2])[:, 0], scores.new_ones(len(facts)).double()
    for relation, rivals in enumerate(scores.T):
        queries = Queries(facts[:, 0], torch.full_like(facts[:, 0], 2 * relation))
        is_open = ~known.mark(queries, facts[:, 2:].contiguous())[:, 0]
        ranks += is_open * ((rivals > own) + (rivals == own) / 2)
    return ranks


def require_finite(scores: Tensor) -> None:
    if not scores.isfinite().all():
        raise NonFiniteError(
            "The model gives non-finite scores (NaN or infinity), which cannot be ranked. "
            "Train it again with a lower learning rate."
        )
