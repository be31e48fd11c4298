"""A retriever joined to a scorer of single triples."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.rules import mine_rules
from tercet.links.gaps import Gaps
from tercet.links.retrieval import Retrieval, Shortlist
from tercet.links.scorer import Queries, all_scores, answered, query_blocks


class TripleScorer(Protocol):
    """Judges each shortlisted triple. All that it has learned is in `weights`."""

    weights: Mapping[str, Tensor]

    def __init__(self, weights: Mapping[str, Tensor], retrieval: Retrieval, gaps: Gaps) -> None: ...

    def corrections(self, shortlist: Shortlist) -> Tensor:
        """[B, K]: what to add to each candidate's log share."""


class TripleReader(ABC):
    """A judge that reads a triple's text, and needs no graph. Each triple is costly."""

    weights: Mapping[str, Tensor] = {}

    @abstractmethod
    def logits(self, triples: Tensor) -> Tensor:
        """[n] log odds that each is true."""

    @abstractmethod
    def relation_logits(self, pairs: Tensor) -> Tensor:
        """[n, relations], for rows of a head and a tail."""

    def corrections(self, shortlist: Shortlist) -> Tensor:
        """The listed candidates keep their total share, and divide it by their logits alone."""
        rows, slots = shortlist.is_listed.nonzero().unbind(1)
        triples = answered(shortlist.queries.take(rows), shortlist.candidates[rows, slots])
        before = shortlist.listed_shares
        logits = torch.full_like(before, -1e4).index_put_((rows, slots), self.logits(triples))
        return logits.log_softmax(1) + before.logsumexp(1, True) - before


@dataclass(frozen=True)
class Rerank:
    """A `LinkScorer` whose score is log(x / (1 + x)), for x = missing answers * share.

    The shortlist is reordered by `judge`, and all other entities follow it in the retrieval's
    order. A fact of the graph scores 0, which no other triple reaches.
    """

    retrieval: Retrieval
    judge: TripleScorer | TripleReader | None
    gaps: Gaps

    def score_all(self, queries: Queries) -> Iterator[Tensor]:
        blocks = query_blocks(len(queries.anchors), self.retrieval.index.entities)
        rows = [self._score_block(queries.take(block)) for block in blocks]
        yield rows[0] if len(rows) == 1 else torch.cat(rows)

    def score_own(self, queries: Queries, candidates: Tensor) -> Tensor:
        return all_scores(self, queries).gather(1, candidates)

    @staticmethod
    def logits(scores: Tensor) -> Tensor:
        """log(x), from a score."""
        return scores - scores.expm1().neg_().clamp_(min=1e-30).log_()

    def over(self, index: PathIndex, seed: int) -> "Rerank":
        """The same learned weights, with other facts as the evidence."""
        rules = self.retrieval.rules
        mined = None if rules is None else mine_rules(index, rules.length, seed)
        retrieval = replace(self.retrieval, index=index, rules=mined)
        return self.using(retrieval, Gaps(self.gaps.weights, index))

    def using(self, retrieval: Retrieval, gaps: Gaps) -> "Rerank":
        judge = self.judge
        if judge is not None and not isinstance(judge, TripleReader):
            judge = type(judge)(judge.weights, retrieval, gaps)
        return Rerank(retrieval, judge, gaps)

    def _score_block(self, queries: Queries) -> Tensor:
        shortlist = self.retrieval.shortlist(queries)
        logs, offsets = shortlist.log_shares, self.gaps.log_missing(*queries)[:, None]
        if self.judge is not None:
            listed = shortlist.listed_shares + self.judge.corrections(shortlist)
            listed = kept_above(listed, shortlist.log_cut).where(shortlist.is_listed, -1e4)
            offsets = offsets - torch.cat([listed, shortlist.log_rest], 1).logsumexp(1, True)
            before = logs.gather(1, shortlist.candidates)
            logs.scatter_(1, shortlist.candidates, listed.where(shortlist.is_listed, before))
        scores = logsigmoid(logs.add_(offsets))
        scores[shortlist.known] = 0
        return scores


def kept_above(log_shares: Tensor, log_cut: Tensor) -> Tensor:
    """In the same order, but none below the best entity that was left off the list."""
    return torch.logaddexp(log_shares, log_cut + 1e-3)
