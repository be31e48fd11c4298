"""The numbers that describe each shortlisted candidate to the reranker."""

import torch
from torch import Tensor

from tercet.kernels import loops
from tercet.kernels.adjacency import ANALOGY_CLUES, PATH_CLUES
from tercet.links.gaps import Gaps
from tercet.links.retrieval import Retrieval, Shortlist
from tercet.links.scorer import Queries
from tercet.links.text.features import text_features

# Evidence is told apart on a log scale down to about this strength.
_FAINT = 0.002


class Features:
    def __init__(self, retrieval: Retrieval, gaps: Gaps) -> None:
        self._retrieval, self._gaps, self._index = retrieval, gaps, retrieval.index

    def __call__(self, shortlist: Shortlist) -> Tensor:
        return torch.cat(list(self.groups(shortlist).values()), 2)

    def groups(self, shortlist: Shortlist) -> dict[str, Tensor]:
        """Named groups of features, each [B, K, n]."""
        queries, candidates = shortlist.queries, shortlist.candidates
        paths, analogies = self._clues(queries, candidates)
        groups = {
            "retrieval": self._from_retrieval(shortlist),
            "paths": paths,
            "analogies": analogies,
            "degrees": degree_features(self._gaps, queries, candidates),
        }
        if self._retrieval.uses_types:
            groups["types"] = self._index.type_features(queries, candidates)
        if self._retrieval.text is not None:
            groups["text"] = text_features(self._retrieval.text, self._index, queries, candidates)
        return groups

    def _from_retrieval(self, shortlist: Shortlist) -> Tensor:
        queries, candidates = shortlist.queries, shortlist.candidates
        columns = [
            shortlist.log_shares.gather(1, candidates).clamp(min=-20),
            shortlist.log_rest.clamp(min=-10),
            *shortlist.sources.clamp(min=-20).unbind(2),
        ]
        for retriever in self._retrieval.retrievers:
            for model in (retriever.model, retriever.mirrored):
                columns.append(retriever.logits(model.score_listed(queries, candidates)))
        return _stacked(columns)

    def _clues(self, queries: Queries, candidates: Tensor) -> tuple[Tensor, Tensor]:
        rules = self._retrieval.rules
        assert rules is not None
        clues = [torch.zeros(*candidates.shape, n) for n in (PATH_CLUES, *[ANALOGY_CLUES] * 2)]
        loops.clues.clues(self._index.arrays, *rules.walked, *queries, candidates, *clues)
        paths, *analogies = (c.to(candidates.device).div_(_FAINT).log1p_() for c in clues)
        return paths, torch.cat(analogies, 2)


def degree_features(gaps: Gaps, queries: Queries, candidates: Tensor) -> Tensor:
    """[B, K, 9]: whether the two are one, and each one's facts, answers and missing answers."""
    anchors, relations = (column[:, None] for column in queries)
    degrees = torch.from_numpy(gaps.index.degrees)
    columns = [(candidates == anchors).float()]
    for entities, directed in ((anchors, relations), (candidates, relations ^ 1)):
        answers = gaps.index.count_answers(entities, directed)
        columns += [
            # No reranker was fitted on an entity without facts.
            degrees[entities.cpu()].to(candidates.device).clamp(min=1).log1p(),
            answers.log1p(),
            (answers == 0).float(),
            gaps.log_missing(entities, directed),
        ]
    return _stacked(columns)


def _stacked(columns: list[Tensor]) -> Tensor:
    return torch.stack(torch.broadcast_tensors(*columns), 2)
