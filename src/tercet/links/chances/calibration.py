"""The probability that a suggestion is true, fitted on the suggestions of held-out queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tercet.kernels.adjacency import Array
from tercet.links.answers import KnownAnswers
from tercet.links.chances.assessor import Assessment, Assessor
from tercet.links.chances.discovery import Focus, propose
from tercet.links.scorer import Side, ask, ask_both_sides, query_blocks
from tercet.metrics.calibration import calibration_error, fit_logistic, reliability, sigmoid

_TOP = 10
_QUERIES = 2400
_PROPOSALS = 1200
# Until held-out facts say otherwise, an answer's probability is its share.
_ASKED_PRIOR = (1.0, 1.0, 0.0, 0.0)
_UNASKED_PRIOR = (1.0, 0.0)
_PULL = 2.0
_BEND = 4
_SURENESS = 2.0
# Triples with lower log odds were proposed by a rule alone, and are unlike others that low.
_LEAST_FITTED = -5.0


class Fold(NamedTuple):
    """Held-out facts, and a model that they did not fit."""

    assessor: Assessor
    facts: Tensor


@dataclass(frozen=True)
class Calibration:
    """Logistic weights for an answer to a query that lacks one, and for a triple met unasked.

    `error` is the calibration error of the first on `suggestions` that did not fit it, and
    `bins` is their reliability table.
    """

    asked: Sequence[float] = _ASKED_PRIOR
    unasked: Sequence[float] = _UNASKED_PRIOR
    suggestions: int = 0
    error: float | None = None
    bins: Sequence[Sequence[float]] = ()

    def of_answers(self, answers: Assessment) -> Array:
        return np.where(answers.is_known, 1.0, sigmoid(_asked_inputs(answers) @ self.asked))

    def of_triples(self, tails: Assessment, heads: Assessment, is_cold: Array) -> Array:
        """The weights give a ratio of true to unknown triples, which is bent to stay below 1.

        They were fitted on entities with facts. A triple that `is_cold` has one without, and is
        held to a bound: it is no likelier than if either of its queries surely lacked an answer.
        """
        log_ratios = _unasked_inputs(tails, heads) @ self.unasked
        chances = np.where(tails.is_known, 1.0, sigmoid(_BEND * log_ratios) ** (1 / _BEND))
        bounds = np.minimum(self.of_answers(tails), self.of_answers(heads))
        return np.where(is_cold, np.minimum(chances, bounds), chances)


def _asked_inputs(answers: Assessment) -> Array:
    """Beta calibration (Kull et al. 2017) of the share, moved by how many answers are missing."""
    share, several = answers.log_share, np.logaddexp(0, answers.log_missing)
    return np.stack([share, -np.log(1e-4 - np.expm1(share)), several, np.ones_like(share)], 1)


def _unasked_inputs(tails: Assessment, heads: Assessment) -> Array:
    """The first column is the log odds that go with a reranked model's combined score."""
    score = -(np.logaddexp(0, -tails.log_odds) + np.logaddexp(0, -heads.log_odds)) / 2
    return np.stack([score - np.log(-np.expm1(score)), np.ones_like(score)], 1)


def calibrate(whole: Assessor, folds: Sequence[Fold], seed: int) -> Calibration:
    """`whole` is the model that will be used; each judgement comes from a fold's model."""
    if not folds:
        return Calibration()
    held = KnownAnswers(torch.cat([fold.facts for fold in folds]), whole.index.entities)
    random = torch.Generator().manual_seed(seed)
    each = whole.affordable(_QUERIES) // len(folds)
    parts = [_suggestions(fold, held, each, random) for fold in folds]
    inputs, outcomes, halves = (np.concatenate(columns) for columns in zip(*parts, strict=True))

    def fit(rows: Array) -> Array:
        return fit_logistic(inputs[rows], outcomes[rows], np.array(_ASKED_PRIOR), _PULL, rising=2)

    crossed = sigmoid(np.where(halves, inputs @ fit(~halves), inputs @ fit(halves)))
    figures = len(outcomes), calibration_error(crossed, outcomes), reliability(crossed, outcomes)
    unasked = _fit_unasked(whole, folds, seed)
    return Calibration(fit(halves | ~halves).tolist(), unasked.tolist(), *figures)


def _suggestions(
    fold: Fold, held: KnownAnswers, most: int, random: torch.Generator
) -> tuple[Array, Array, Array]:
    """Inputs and outcomes for the best answers to a fold's queries, and a half for each query."""
    bases = held.bases(ask_both_sides(fold.facts)[0]).unique()
    # In the order of their relations, which suits a model with a view for each.
    bases, draws = bases[torch.randperm(len(bases), generator=random)[:most]].sort()
    queries = held.queries(bases)
    parts = []
    for block in query_blocks(len(queries.anchors), held.entities):
        answers = fold.assessor.answer(queries.take(block))
        rows, entities = answers.best_new(_TOP)
        is_true = held.mark(queries.take(block).take(rows), entities[:, None])[:, 0]
        labels = torch.stack([is_true, draws[block][rows] % 2 == 0]).numpy(force=True)
        parts.append((_asked_inputs(answers.at(rows, entities)), *labels))
    inputs, outcomes, halves = map(np.concatenate, zip(*parts, strict=True))
    return inputs, outcomes, halves


def _fit_unasked(whole: Assessor, folds: Sequence[Fold], seed: int) -> Array:
    """On the triples that `discover` would consider, among queries chosen without the answers.

    Where a share p of some triples were held out, and k facts are missing for each that was, the
    share of the other triples that are true is k * p / (1 - p).
    """
    count = whole.affordable(_PROPOSALS)
    triples = propose(whole, Focus(), count, count, seed)
    queries, tails = ask(triples, Side.TAIL)
    owners = torch.arange(len(triples), device=triples.device) % len(folds)
    is_true = torch.zeros_like(owners, dtype=torch.bool)
    for number, fold in enumerate(folds):
        is_own = KnownAnswers(fold.facts, whole.index.entities).mark(queries, tails[:, None])[:, 0]
        owners[is_own], is_true[is_own] = number, True
    inputs = np.empty((len(triples), len(_UNASKED_PRIOR)))
    for number, fold in enumerate(folds):
        mine = owners == number
        inputs[mine.numpy(force=True)] = _unasked_inputs(*fold.assessor.assess_both(triples[mine]))
    rows = np.argsort(-inputs[:, 0])[: max((inputs[:, 0] >= _LEAST_FITTED).sum(), len(inputs) // 4)]
    outcomes = is_true.numpy(force=True)[rows]
    weights = fit_logistic(inputs[rows], outcomes, np.array(_UNASKED_PRIOR), _PULL, rising=1)
    weights[-1] += np.log(_missing_per_held_out(outcomes, triples[:, 1].numpy(force=True)[rows]))
    return weights


def _missing_per_held_out(is_held: Array, relations: Array) -> float:
    """At most 1, and less where most relations' best suggestions were nearly all held out.

    If the graph lacked more, facts that it never had would be among those. Rows come best first.
    """
    ratios = np.ones(len(is_held))
    for relation in np.unique(relations[is_held]):
        hits = is_held[relations == relation].cumsum()
        counts = np.arange(1, len(hits) + 1)
        # Wilson's lower bound, so that a lucky run does not win.
        spread = _SURENESS * np.sqrt(hits * (1 - hits / counts) + _SURENESS**2 / 4)
        bounds = (hits + _SURENESS**2 / 2 - spread) / (counts + _SURENESS**2)
        if bounds[place := bounds.argmax()] > 0.5:
            ratios[relations == relation] = min((counts[place] - hits[place] + 1) / hits[place], 1)
    return float(np.median(ratios[is_held])) if is_held.any() else 1.0
