"""True or false: a small network over both sides' evidence, with a threshold by relation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from tercet.kernels.adjacency import Array
from tercet.kernels.rows import take_rows
from tercet.links.chances.assessor import Assessor
from tercet.links.chances.calibration import Fold
from tercet.links.chances.corruptions import corrupt
from tercet.links.evidence.features import degree_features
from tercet.links.prediction import score_facts
from tercet.links.scorer import Side, affordable, ask
from tercet.training.layers import Layers, as_layers, dense, fit_layers, weights_of

_MOST_CORRUPTED = 1000
_MOST_LABELLED = 3000
_FEWEST_LABELLED = 20
_UNITS, _STEPS, _RATE = 32, 120, 0.05
# How hard each table is drawn to zero: with few cases, one linear model serves every relation.
_PULLS = {"first": 7, "relation_first": 7, "out": 7, "direct": 0.5, "relation_direct": 20}


@dataclass(frozen=True)
class Classifier:
    """It was fitted on so many `true` facts and `false` triples, which `negatives` describes."""

    weights: Mapping[str, Tensor]
    negatives: str
    true: int
    false: int

    def log_odds(self, assessor: Assessor, triples: Tensor) -> Array:
        """Infinite for a fact of the graph."""
        inputs, is_known = describe(assessor, triples)
        logits = _forward(self.weights, inputs, triples[:, 1]).masked_fill(is_known, torch.inf)
        return logits.double().numpy(force=True)


@torch.no_grad()
def describe(assessor: Assessor, triples: Tensor) -> tuple[Tensor, Tensor]:
    """The classifier's inputs, and which triples are facts of the graph."""
    if assessor.reader:
        is_known = torch.from_numpy(assessor.index.holds(triples.numpy(force=True)))
        return assessor.reader.logits(triples)[:, None], is_known.to(triples.device)
    sides = assessor.assess_both(triples)
    columns = [torch.from_numpy(side.log_share).clamp(min=-25).float() for side in sides]
    for retriever in assessor.retrievers:
        columns += [retriever.logits(score_facts(retriever.model, triples, s)) for s in Side]
    queries, tails = ask(triples, Side.TAIL)
    columns += degree_features(assessor.gaps, queries, tails[:, None])[:, 0].unbind(1)
    inputs = torch.stack([column.to(triples.device) for column in columns], 1)
    return inputs, torch.from_numpy(sides[0].is_known).to(triples.device)


def _forward(weights: Mapping[str, Tensor], inputs: Tensor, relations: Tensor) -> Tensor:
    scaled = (inputs - weights["centre"]) / weights["spread"]
    inputs = torch.cat([scaled, scaled.new_ones(len(scaled), 1)], 1)
    hidden = (inputs @ weights["first"] + take_rows(weights["relation_first"], relations)).relu()
    direct = weights["direct"] + take_rows(weights["relation_direct"], relations)
    return hidden @ weights["out"][0] + (inputs * direct).sum(1)


def fit_classifier(
    parts: Sequence[tuple[Assessor, Tensor, Tensor]], negatives: str
) -> Classifier | None:
    """From true and false triples, each with the model that judges them. None if one kind lacks.

    Facts of the graph are left out, since the model has learned them by heart.
    """
    rows = []
    for assessor, true, false in parts:
        triples = torch.cat([true, false])
        inputs, is_known = describe(assessor, triples)
        is_true = torch.arange(len(triples), device=triples.device) < len(true)
        rows.append([column[~is_known] for column in (inputs, triples[:, 1], is_true)])
    inputs, relations, labels = map(torch.cat, zip(*rows, strict=True))
    if labels.all() or not labels.any():
        return None
    width, count = inputs.shape[1] + 1, parts[0][0].index.width // 2
    start = {
        "first": dense(width, _UNITS, torch.Generator().manual_seed(0)),
        "relation_first": torch.zeros(count, _UNITS),
        "out": torch.zeros(1, _UNITS),
        "direct": torch.zeros(1, width),
        "relation_direct": torch.zeros(count, width),
    }
    layers = as_layers({name: values.to(inputs.device) for name, values in start.items()})
    scaling = {"centre": inputs.mean(0), "spread": inputs.std(0).clamp(min=0.1)}
    fit_layers(_Verdicts(layers, scaling, inputs, relations, labels), layers, _STEPS, _RATE)
    weights = weights_of(layers) | scaling
    return Classifier(weights, negatives, int(labels.sum()), int((~labels).sum()))


@dataclass
class _Verdicts:
    """All cases in one batch."""

    layers: Layers
    scaling: dict[str, Tensor]
    inputs: Tensor
    relations: Tensor
    labels: Tensor
    steps_per_epoch: int = 1

    def batches(self) -> Iterator[None]:
        yield None

    def loss(self, batch: None) -> Tensor:
        weights = {name: table.whole() for name, table in self.layers.items()}
        logits = _forward(weights | self.scaling, self.inputs, self.relations)
        strain = sum(pull / 2 * weights[name].square().sum() for name, pull in _PULLS.items())
        errors = binary_cross_entropy_with_logits(logits, self.labels.float(), reduction="sum")
        return errors + strain


def classifier_from_held_out(folds: Sequence[Fold], false: Tensor, seed: int) -> Classifier | None:
    """Equal numbers of held-out facts and of `false` triples or, lacking those, corruptions."""
    if not folds:
        return None
    random = np.random.default_rng(seed)
    held = np.concatenate([fold.facts.numpy(force=True) for fold in folds])
    is_labelled = len(false) >= _FEWEST_LABELLED
    most = affordable(
        _MOST_LABELLED if is_labelled else _MOST_CORRUPTED, folds[0].assessor.index.entities
    )
    each = (min(len(false), most) if is_labelled else most) // len(folds)
    shuffled, parts = false[random.permutation(len(false))], []
    for number, (assessor, facts) in enumerate(folds):
        true = facts[random.permutation(len(facts))[:each]]
        wrong = shuffled[number :: len(folds)][: len(true)]
        if not is_labelled:
            drawn = corrupt(true.numpy(force=True), assessor.index, held, random)
            wrong = torch.from_numpy(drawn).to(facts.device)
        parts.append((assessor, true, wrong))
    return fit_classifier(parts, "rows labelled false" if is_labelled else "corruptions")
