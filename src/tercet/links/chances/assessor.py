"""Any model's scores on one scale: a share of a query's missing answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tercet.kernels.adjacency import Array
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.rules import Rules
from tercet.links.gaps import Gaps
from tercet.links.ranking import require_finite
from tercet.links.rerank import Rerank, TripleReader
from tercet.links.retrieval import Retriever, log_shares_among_new
from tercet.links.scorer import LinkScorer, Queries, Side, affordable, all_scores, ask, query_blocks

_LEAST_LOG_SHARE = -60.0
# A judge that reads every listed triple is asked one in so many of the usual queries.
_READING_COST = 16


class Assessment(NamedTuple):
    """Triples as answers on one side. `is_known` marks the graph's facts, whose share is 1."""

    score: Array
    log_share: Array
    log_missing: Array
    is_known: Array

    def take(self, rows: Array) -> "Assessment":
        return Assessment(*(column[rows] for column in self))

    @property
    def log_odds(self) -> Array:
        """The log of how many of the query's missing answers this triple is expected to be."""
        return np.asarray(self.log_share + self.log_missing)


@dataclass(frozen=True)
class Assessor:
    """`embedding` is the model itself or, under a `rerank`, its first retriever.

    `views` scores in its place, where each relation has its own view of the entities' text.
    """

    embedding: Retriever
    rerank: Rerank | None
    gaps: Gaps
    views: LinkScorer | None = None

    @property
    def scorer(self) -> LinkScorer:
        return self.rerank or self.views or self.embedding.model

    @property
    def reader(self) -> TripleReader | None:
        judge = self.rerank and self.rerank.judge
        return judge if isinstance(judge, TripleReader) else None

    def affordable(self, usual: int) -> int:
        """How many queries to sample."""
        return affordable(usual, self.index.entities) // (_READING_COST if self.reader else 1)

    @property
    def retrievers(self) -> Sequence[Retriever]:
        return self.rerank.retrieval.retrievers if self.rerank else [self.embedding]

    @property
    def index(self) -> PathIndex:
        return self.gaps.index

    @property
    def rules(self) -> Rules | None:
        return self.rerank.retrieval.rules if self.rerank else None

    @property
    def device(self) -> torch.device:
        return self.embedding.model.entities.values.device

    @torch.no_grad()
    def answer(self, queries: Queries) -> "Answers":
        scores, known = all_scores(self.scorer, queries), self.index.answers(queries)
        require_finite(scores.sum(1))
        logs = log_shares_among_new((self.rerank or self.embedding).logits(scores), known)
        logs[known] = torch.inf
        return Answers(scores, logs, self.gaps.log_missing(*queries))

    def assess(self, facts: Tensor, side: Side) -> Assessment:
        """Each distinct query is scored once, against all entities."""
        queries, targets = ask(facts, side)
        keys = queries.relations * self.index.entities + queries.anchors
        keys, order = keys.sort()
        keys, rows = keys.unique_consecutive(return_inverse=True)
        queries = Queries(keys % self.index.entities, keys // self.index.entities)
        found = Assessment._make(np.empty(len(facts), kind) for kind in (float, float, float, bool))
        for block in query_blocks(len(keys), self.index.entities):
            first, stop = torch.searchsorted(rows, rows.new_tensor([block.start, block.stop]))
            places = order[first:stop]
            part = self.answer(queries.take(block)).at(
                rows[first:stop] - block.start, targets[places]
            )
            for column, values in zip(found, part, strict=True):
                column[places.numpy(force=True)] = values
        return found

    def assess_both(self, facts: Tensor) -> tuple[Assessment, Assessment]:
        return self.assess(facts, Side.TAIL), self.assess(facts, Side.HEAD)

    def over(self, index: PathIndex, seed: int) -> "Assessor":
        """The same learned weights, with other facts as the evidence."""
        rerank = self.rerank and self.rerank.over(index, seed)
        gaps = rerank.gaps if rerank else Gaps(self.gaps.weights, index)
        return replace(self, rerank=rerank, gaps=gaps)


class Answers(NamedTuple):
    """Every entity as an answer to some queries. A known answer's log share is infinite."""

    scores: Tensor
    log_shares: Tensor
    log_missing: Tensor

    def at(self, rows: Tensor, entities: Tensor) -> Assessment:
        picked = (
            self.scores[rows, entities],
            self.log_shares[rows, entities],
            self.log_missing[rows],
        )
        score, log_share, log_missing = torch.stack(picked).double().numpy(force=True)
        return Assessment(score, log_share.clip(_LEAST_LOG_SHARE, 0), log_missing, log_share > 0)

    def best_new(self, top: int) -> tuple[Tensor, Tensor]:
        """The rows and entities of each query's `top` answers that are not known."""
        logs = self.log_shares.nan_to_num(posinf=-torch.inf)
        best, entities = logs.topk(min(top, logs.shape[1]))
        rows, columns = best.isfinite().nonzero().unbind(1)
        return rows, entities[rows, columns]
