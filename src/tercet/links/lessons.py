"""Held-out facts as a reranker meets them: shortlisted once, then fitted and ranked many times."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from tercet.kernels.ranks import filtered_ranks
from tercet.links.answers import KnownAnswers
from tercet.links.ranking import require_finite
from tercet.links.rerank import kept_above
from tercet.links.retrieval import Retrieval, Shortlist
from tercet.links.scorer import ask_both_sides, query_blocks
from tercet.training.halting import halt_if_asked
from tercet.training.progress import progress_bar


@dataclass(frozen=True)
class Lessons:
    """The first six have a row for each distinct query, the others one for each side of a fact.

    `is_answer` marks the listed candidates that are true. `slots` holds the place of a fact's
    answer on its query's list, or -1, and `first_ranks` its filtered rank before reranking.
    `weights`, if the facts have any, has one for each.
    """

    relations: Tensor
    features: Tensor
    log_shares: Tensor
    log_rest: Tensor
    log_cut: Tensor
    is_answer: Tensor
    rows: Tensor
    slots: Tensor
    first_ranks: Tensor
    weights: Tensor | None = None

    def ranks(self, corrections: Tensor) -> Tensor:
        """[2, facts] filtered ranks among all entities, as `Rerank` gives with these."""
        logs = kept_above(self.log_shares + corrections, self.log_cut)
        require_finite(logs)
        scores = logs[self.rows]
        target = scores.gather(1, self.slots.clamp(min=0)[:, None])
        rivals = (~self.is_answer & (self.log_shares > -1e4))[self.rows]
        above, level = (
            (rivals & test).sum(1).double() for test in (scores > target, scores == target)
        )
        return torch.where(self.slots >= 0, 1 + above + level / 2, self.first_ranks).view(2, -1)

    def targets(self, is_used: Tensor | None) -> Tensor:
        """[queries, K + 1]: how many of the used facts each slot answers. The last is the rest."""
        counts = torch.zeros(
            len(self.relations), self.is_answer.shape[1] + 1, device=self.rows.device
        )
        chosen = slice(None) if is_used is None else is_used.repeat(2)
        amounts = counts.new_ones(()) if self.weights is None else self.weights.repeat(2)[chosen]
        return counts.index_put_((self.rows[chosen], self.slots[chosen]), amounts, True)


@torch.no_grad()
def gather_lessons(
    retrieval: Retrieval,
    describe: Callable[[Shortlist], Tensor],
    facts: Tensor,
    known: KnownAnswers,
    progress: bool | None,
) -> Lessons:
    """`known` holds these facts and the graph's. `describe` gives [B, K, features]."""
    queries, targets = ask_both_sides(facts)
    bases, rows = known.bases(queries).unique(return_inverse=True)
    queries, slots = known.queries(bases), torch.empty_like(rows)
    ranks = torch.empty_like(rows, dtype=torch.float64)
    blocks = query_blocks(len(bases), known.entities)
    columns: list[Tensor] = []
    with progress_bar(len(blocks), progress) as advance:
        for block in blocks:
            found = retrieval.shortlist(queries.take(block))
            is_answer = known.mark(found.queries, found.candidates) & found.is_listed
            shares = found.listed_shares, found.log_rest, found.log_cut
            parts = describe(found).half(), *shares, is_answer
            # Filled in place: small pieces kept from every block would fragment the heap.
            columns = columns or [part.new_empty(len(bases), *part.shape[1:]) for part in parts]
            for column, part in zip(columns, parts, strict=True):
                column[block] = part
            asked = ((rows >= block.start) & (rows < block.stop)).nonzero()[:, 0]
            own, answers = rows[asked] - block.start, targets[asked]
            ranks[asked] = filtered_ranks(found.log_shares, known.keys, bases[block], own, answers)
            hits = (found.candidates[own] == answers[:, None]) & found.is_listed[own]
            slots[asked] = hits.byte().argmax(1).where(hits.any(1), -1)
            advance("gathering evidence")
            halt_if_asked()
    features, log_shares, log_rest, log_cut, is_answer = columns
    return Lessons(
        queries.relations, features, log_shares, log_rest, log_cut, is_answer, rows, slots, ranks
    )


def deal_folds(count: int, folds: int, seed: int, device: torch.device) -> Tensor:
    """A fold number for each of `count` facts, evenly and at random."""
    return (torch.randperm(count, generator=torch.Generator().manual_seed(seed)) % folds).to(device)


def is_covered(facts: Tensor, others: Tensor) -> Tensor:
    """Which facts have all three of their names among the `others`."""
    has_entities = torch.isin(facts[:, ::2].contiguous(), others[:, ::2].flatten()).all(1)
    return has_entities & torch.isin(facts[:, 1].contiguous(), others[:, 1].contiguous())
