"""The first stage of reranking: a share for every entity, and a shortlist of the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from tercet.kernels import loops
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.rules import Rules
from tercet.links.factorized import Factorized
from tercet.links.scorer import Queries, all_scores, ask_both_sides, query_blocks
from tercet.links.settings import Settings
from tercet.links.text.retriever import TextRetriever

# No share falls to zero, so that every entity keeps a finite score.
_LEAST_LOG_SHARE = -80.0
# Paths and analogies hand out their full weight only where they add up to much more than this.
_FAINT_LEADS = 0.02


@dataclass(frozen=True)
class Retriever:
    """An embedding model, with the settings that trained it."""

    model: Factorized
    settings: Settings

    def logits(self, scores: Tensor) -> Tensor:
        """Scores as the training loss saw them."""
        if self.model.is_squared and self.settings.loss == "softmax":
            return scores.abs().sqrt_().mul_(-self.settings.scale)
        return scores * self.settings.scale

    @cached_property
    def mirrored(self) -> Factorized:
        return self.model.mirrored()


class Shortlist(NamedTuple):
    """`candidates` [B, K] are each query's best new answers, where `is_listed`.

    `log_shares` [B, entities] is the mixture, and `sources` [B, K, sources] the log of each part.
    Of the entities left off, `log_rest` [B, 1] is the whole share and `log_cut` the largest.
    `known` holds the rows and entities of the answers that the graph already has.
    """

    queries: Queries
    candidates: Tensor
    is_listed: Tensor
    log_shares: Tensor
    sources: Tensor
    log_rest: Tensor
    log_cut: Tensor
    known: tuple[Tensor, Tensor]

    @property
    def listed_shares(self) -> Tensor:
        return self.log_shares.gather(1, self.candidates).masked_fill_(~self.is_listed, -1e4)


@dataclass(frozen=True)
class Retrieval:
    """Mixes, by `weights`, each retriever's softmax and, given rules, paths and analogies.

    `text` adds two sources: its softmax, and mentions.
    `uses_types` says that the reranker was fitted with the index's types among its inputs.
    """

    retrievers: Sequence[Retriever]
    index: PathIndex
    rules: Rules | None
    weights: Sequence[float]
    size: int
    uses_types: bool = False
    text: TextRetriever | None = None

    def shortlist(self, queries: Queries) -> Shortlist:
        known = self.index.answers(queries)
        sources = self.sources(queries, known)
        shares = sources[0] * self.weights[0]
        for source, weight in zip(sources[1:], self.weights[1:], strict=True):
            shares.add_(source, alpha=weight)
        shares[known] = 0
        size = min(self.size, shares.shape[1])
        best, candidates = shares.topk(min(size + 1, shares.shape[1]))
        cut = best[:, size:] if best.shape[1] > size else torch.zeros_like(best[:, :1])
        # Entities tied at the cut all stay off the list, so that their ids do not decide.
        best, candidates = best[:, :size], candidates[:, :size].contiguous()
        is_listed = best > cut
        rest = shares.scatter_(1, candidates, best * ~is_listed).sum(1, keepdim=True)
        shares.scatter_(1, candidates, best)
        parts = torch.stack([source.gather(1, candidates) for source in sources], 2)
        for values in (shares, parts, rest, cut):
            values.clamp_(min=1e-37).log_()
        return Shortlist(queries, candidates, is_listed, shares, parts, rest, cut, known)

    def listed(self, facts: Tensor) -> int:
        """How many of the facts' heads and tails reach their shortlists."""
        (queries, answers), count = ask_both_sides(facts), 0
        for block in query_blocks(len(answers), self.index.entities):
            found = self.shortlist(queries.take(block))
            count += int(((found.candidates == answers[block, None]) & found.is_listed).sum())
        return count

    def sources(self, queries: Queries, known: tuple[Tensor, Tensor]) -> list[Tensor]:
        """Each source's shares [B, entities] among the entities that are not `known` answers."""
        shares = [
            _shares_among_new(retriever.logits(all_scores(retriever.model, queries)), known)
            for retriever in self.retrievers
        ]
        if self.rules is not None:
            leads = torch.zeros(2, *shares[0].shape)
            loops.clues.leads(self.index.arrays, *self.rules.walked, *queries, leads)
            for lead in leads.to(shares[0].device):
                lead[known] = 0
                shares.append(lead.div_(lead.sum(1, keepdim=True) + _FAINT_LEADS))
        if self.text is not None:
            shares.append(_shares_among_new(self.text.logits(queries), known))
            shares.append(self.text.index.wording.mentions(queries.anchors, known))
        return shares


def _shares_among_new(logits: Tensor, known: tuple[Tensor, Tensor]) -> Tensor:
    return log_shares_among_new(logits, known).clamp_(min=_LEAST_LOG_SHARE).exp_()


def log_shares_among_new(logits: Tensor, known: tuple[Tensor, Tensor]) -> Tensor:
    """A log softmax that gives the `known` answers next to nothing. It overwrites `logits`."""
    logits[known] = -1e30
    return logits.log_softmax(1)
