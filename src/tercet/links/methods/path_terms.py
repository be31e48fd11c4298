"""What the path and logic methods share: a term added to an embedding's best answers."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from tercet.kernels.adjacency import Array
from tercet.links.chances.assessor import Assessor
from tercet.links.chances.calibration import Fold
from tercet.links.evidence.joins import Joins, join_pairs
from tercet.links.evidence.rules import find_keys
from tercet.links.gaps import Gaps
from tercet.links.lessons import deal_folds
from tercet.links.methods.job import FEWEST_FACTS_TO_JUDGE, Fitted, Job, Record, uncrossed
from tercet.links.rerank import Rerank
from tercet.links.retrieval import Retrieval, Retriever, Shortlist

_SHORTLIST = 500
_STRENGTHS = (0.0, *(2.0**power for power in range(-1, 11)))
_USUAL_STRENGTH = 4.0


class PathTerm:
    """`weights` hold sorted rule `keys`, their `values`, the paths' `length` and a `strength`."""

    def __init__(self, weights: Mapping[str, Tensor], retrieval: Retrieval, gaps: Gaps) -> None:
        self.weights, self._index = weights, retrieval.index
        self._keys, self._values = (weights[name].numpy(force=True) for name in ("keys", "values"))

    def corrections(self, shortlist: Shortlist) -> Tensor:
        candidates = shortlist.candidates
        columns = (column[:, None].expand_as(candidates) for column in shortlist.queries)
        anchors, relations, ends = (c.flatten().numpy(force=True) for c in (*columns, candidates))
        joins = join_pairs(self._index, int(self.weights["length"]), anchors, ends)
        rows, places = find_keys(self._keys, joins.code * self._index.width + relations[joins.pair])
        values = np.zeros(len(joins.pair))
        values[rows] = self._values[places]
        terms = torch.from_numpy(self.combine(joins, values, len(ends))).float()
        return self.weights["strength"] * terms.view_as(candidates).to(candidates.device)

    def combine(self, joins: Joins, values: Array, pairs: int) -> Array:
        """Each pair's term, from the value of each of its paths' rules (0 where there is none)."""
        raise NotImplementedError


def add_path_term(
    job: Job, retriever: Retriever, kind: type[PathTerm], table: Mapping[str, Array], record: Record
) -> Fitted:
    """Choose the term's strength on held-out facts. Each half is ranked at the other's choice."""
    retrieval = Retrieval([retriever], job.index, None, [1.0], _SHORTLIST)
    weights = {name: torch.from_numpy(values).to(job.device) for name, values in table.items()}

    def term(strength: float) -> PathTerm:
        return kind(
            weights | {"strength": torch.tensor([strength], device=job.device)}, retrieval, job.gaps
        )

    def assessor(strength: float) -> Assessor:
        return Assessor(retriever, Rerank(retrieval, term(strength), job.gaps), job.gaps)

    if len(job.held) < FEWEST_FACTS_TO_JUDGE:
        record["paths"] = {"strength": _USUAL_STRENGTH}
        return uncrossed(job, assessor(_USUAL_STRENGTH), record)

    lessons = job.lessons(retrieval, term(1.0).corrections)
    ranks = torch.stack([lessons.ranks(s * lessons.features.float()) for s in _STRENGTHS])
    gains, half_of = ranks.reciprocal().mean(1), deal_folds(len(job.held), 2, job.seed, job.device)
    choices = [int(gains[:, half_of != half].sum(1).argmax()) for half in (0, 1)]
    folds = [Fold(assessor(_STRENGTHS[c]), job.held[half_of == h]) for h, c in enumerate(choices)]
    crossed = ranks[choices[0]].where(half_of == 0, ranks[choices[1]])
    strength = _STRENGTHS[int(gains.sum(1).argmax())]
    record["paths"] = {"strength": strength, "mrr_without": float(gains[0].mean())}
    return Fitted(assessor(strength), folds, record, crossed)
