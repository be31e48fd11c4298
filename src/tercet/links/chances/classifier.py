"""True or false: one logistic model over both sides' evidence, with a threshold by relation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tercet.kernels.adjacency import Array
from tercet.links.chances.assessor import Assessor
from tercet.links.chances.calibration import Fold
from tercet.links.evidence.index import PathIndex
from tercet.links.prediction import score_facts
from tercet.metrics.calibration import fit_logistic

_DRAWS = 8
_MOST_CORRUPTED = 1000
_MOST_LABELLED = 3000
_FEWEST_LABELLED = 20
_PULL_SHARED, _PULL_BY_RELATION = 0.5, 3.0


@dataclass(frozen=True)
class Classifier:
    """`weights` has a row for each relation. It was fitted on `true` facts and `false` ones."""

    weights: Array
    negatives: str
    true: int
    false: int

    def log_odds(self, assessor: Assessor, triples: Tensor) -> Array:
        """Infinite for a fact of the graph."""
        inputs, is_known = describe(assessor, triples)
        logits = (inputs * self.weights[triples[:, 1].numpy(force=True)]).sum(1)
        return np.where(is_known, np.inf, logits)


def describe(assessor: Assessor, triples: Tensor) -> tuple[Array, Array]:
    """The classifier's inputs [n, 6], and which triples are facts of the graph."""
    tails, heads = assessor.assess_both(triples)
    embedded = assessor.embedding.logits(score_facts(assessor.embedding.model, triples, None))
    columns = [
        *(side.log_share.clip(min=-25) for side in (tails, heads)),
        *(side.log_missing for side in (tails, heads)),
        embedded.numpy(force=True),
        np.ones(len(triples)),
    ]
    return np.stack(columns, 1), tails.is_known


def fit_classifier(
    parts: Sequence[tuple[Assessor, Tensor, Tensor]], negatives: str
) -> Classifier | None:
    """From true and false triples, each with the model that judges them. None if one kind lacks.

    Facts of the graph are left out, since the model has learned them by heart.
    """
    from scipy import sparse  # Only fitting needs it, and it is slow to import.

    rows = []
    for assessor, true, false in parts:
        triples = torch.cat([true, false])
        inputs, is_known = describe(assessor, triples)
        columns = inputs, triples[:, 1].numpy(force=True), np.arange(len(triples)) < len(true)
        rows.append([column[~is_known] for column in columns])
    inputs, relations, labels = map(np.concatenate, zip(*rows, strict=True))
    if labels.all() or not labels.any():
        return None
    width, count = inputs.shape[1], parts[0][0].index.width // 2
    centres, spreads = inputs.mean(0), inputs.std(0).clip(min=0.1)
    centres[-1], spreads[-1] = 0, 1
    inputs = (inputs - centres) / spreads
    places = (relations[:, None] * width + np.arange(width)).ravel()
    starts = np.arange(0, inputs.size + 1, width)
    own = sparse.csr_array((inputs.ravel(), places, starts), (len(inputs), count * width))
    pull = np.repeat([_PULL_SHARED, _PULL_BY_RELATION], [width, count * width])
    design = sparse.hstack([sparse.csr_array(inputs), own], "csr")
    fitted = fit_logistic(design, labels, np.zeros(len(pull)), pull).reshape(-1, width)
    weights = (fitted[0] + fitted[1:]) / spreads
    weights[:, -1] -= weights @ centres
    return Classifier(weights, negatives, int(labels.sum()), int((~labels).sum()))


def classifier_from_held_out(folds: Sequence[Fold], false: Tensor, seed: int) -> Classifier | None:
    """Equal numbers of held-out facts and of `false` triples or, lacking those, corruptions."""
    if not folds:
        return None
    random = np.random.default_rng(seed)
    held = np.concatenate([fold.facts.numpy(force=True) for fold in folds])
    is_labelled = len(false) >= _FEWEST_LABELLED
    each = (min(len(false), _MOST_LABELLED) if is_labelled else _MOST_CORRUPTED) // len(folds)
    shuffled, parts = false[random.permutation(len(false))], []
    for number, (assessor, facts) in enumerate(folds):
        true = facts[random.permutation(len(facts))[:each]]
        wrong = shuffled[number :: len(folds)][: len(true)]
        if not is_labelled:
            drawn = corrupt(true.numpy(force=True), assessor.index, held, random)
            wrong = torch.from_numpy(drawn).to(facts.device)
        parts.append((assessor, true, wrong))
    return fit_classifier(parts, "rows labelled false" if is_labelled else "corruptions")


def corrupt(facts: Array, index: PathIndex, avoided: Array, random: np.random.Generator) -> Array:
    """Each fact with its head or tail replaced by an entity that has that role in the graph.

    A fact is left out when a few draws give only facts of the graph or `avoided` ones.
    """
    holders = index.run_starts[np.argsort(index.arrays.relation, kind="stable")]
    sizes = np.bincount(index.arrays.relation, minlength=index.width)
    drawn = np.tile(facts, (_DRAWS, 1))
    is_tail = random.integers(2, size=len(drawn))
    # Heads are the entities that start a forward edge, and tails those that start a reverse one.
    role = 2 * drawn[:, 1] + is_tail
    places = (sizes.cumsum() - sizes)[role] + (random.random(len(drawn)) * sizes[role]).astype(int)
    drawn[np.arange(len(drawn)), 2 * is_tail] = holders[places.clip(max=len(holders) - 1)]
    is_false = ~index.holds(drawn) & ~np.isin(index.fact_keys(drawn), index.fact_keys(avoided))
    is_false = is_false.reshape(_DRAWS, len(facts))
    chosen = drawn.reshape(_DRAWS, -1, 3)[is_false.argmax(0), np.arange(len(facts))]
    return np.asarray(chosen[is_false.any(0)])
