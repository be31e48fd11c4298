"""A whole model, with its rules, reranker and probabilities, on a changed graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from tercet.links.chances.assessor import Assessor
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.network import EvidenceJudge
from tercet.links.evidence.rules import (
    Rules,
    choose_length,
    code_of,
    longest_path,
    mine_rules,
    steps_of,
)
from tercet.links.gaps import Gaps, fit_gaps
from tercet.links.growth.change import Change
from tercet.links.growth.vectors import find_peers, grow_retriever
from tercet.links.predictor import Predictor
from tercet.links.rerank import Rerank, TripleReader
from tercet.links.retrieval import Retriever
from tercet.training.layers import with_relations

_USUAL_WALKS = 10_000
# Of the embedding, the paths and the analogies.
_WEIGHTS_WITH_RULES = (0.45, 0.45, 0.1)


def grow_predictor(old: Predictor, change: Change, seed: int, progress: bool | None) -> Predictor:
    """The reranker and the probabilities stay. A new relation gets the part that all share."""
    assessor, index = old.assessor, change.index
    peers = find_peers(change, seed)
    retrievers = [grow_retriever(one, change, peers, progress) for one in assessor.retrievers]
    gaps = Gaps(assessor.gaps.weights, index)
    if index.width > assessor.index.width:
        gaps = fit_gaps(index, seed, assessor.device, assessor.gaps)
    rerank = assessor.rerank and _grow_rerank(assessor.rerank, retrievers, gaps, change, seed)
    classifier = old.classifier and replace(
        old.classifier, weights=with_relations(old.classifier.weights, change.shape.relations)
    )
    grown = Assessor(retrievers[0], rerank, gaps)
    grown = old.text.attach(grown) if old.text else grown
    return Predictor(grown, old.calibration, classifier, old.text)


def first_fold(assessor: Assessor) -> Assessor:
    """With only that network of the reranker which the first fold of facts did not fit."""
    rerank = assessor.rerank
    if rerank is None or not isinstance(rerank.judge, EvidenceJudge):
        return assessor
    weights = {name: values[:1] for name, values in rerank.judge.weights.items()}
    judge = EvidenceJudge(weights, rerank.retrieval, rerank.gaps)
    return replace(assessor, rerank=replace(rerank, judge=judge))


def _grow_rerank(
    old: Rerank, retrievers: Sequence[Retriever], gaps: Gaps, change: Change, seed: int
) -> Rerank:
    retrieval = replace(old.retrieval, retrievers=retrievers, index=change.index)
    if old.retrieval.rules:
        rules = _count_rules(old.retrieval.index, old.retrieval.rules.length, change, seed)
        retrieval = replace(retrieval, rules=rules)
    elif change.is_apart and old.judge is None:
        # The embedding did best alone, but none of its entities' vectors carries over.
        rules = _count_rules(
            old.retrieval.index, choose_length(change.index, _USUAL_WALKS), change, seed
        )
        retrieval = replace(retrieval, rules=rules, weights=_WEIGHTS_WITH_RULES)
    judge = old.judge
    if old.judge is not None and not isinstance(old.judge, TripleReader):
        weights, widths = old.judge.weights, (old.retrieval.index.width, change.index.width)
        weights = (
            _recoded(weights, *widths) if "keys" in weights else with_relations(weights, widths[1])
        )
        judge = type(old.judge)(weights, retrieval, gaps)
    return Rerank(retrieval, judge, gaps)


def _count_rules(old: PathIndex, length: int, change: Change, seed: int) -> Rules:
    """A graph that stands apart also inherits the cases that the old one had of each rule."""
    index = change.index
    if change.is_apart:
        moved = old.facts + index.facts.new_tensor([index.entities, 0, index.entities])
        shape = change.shape._replace(entities=index.entities + old.entities)
        index = PathIndex(torch.cat([index.facts, moved]), shape)
    return mine_rules(index, min(length, longest_path(index.width)), seed)


def _recoded(weights: Mapping[str, Tensor], old_width: int, width: int) -> Mapping[str, Tensor]:
    """A path term's rule keys have a digit for each directed relation. Their order stays."""
    if width == old_width:
        return weights
    longest = longest_path(width)
    paths = [
        (steps_of(key // old_width, old_width), key % old_width) for key in weights["keys"].tolist()
    ]
    keys = [code_of(steps, width) * width + last for steps, last in paths if len(steps) <= longest]
    return {
        **weights,
        "keys": torch.from_numpy(np.array(keys, np.int64)).to(weights["keys"].device),
        "values": weights["values"][: len(keys)],
        "length": weights["length"].clamp(max=longest),
    }
