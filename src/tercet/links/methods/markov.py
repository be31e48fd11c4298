"""A Markov logic network of path rules, and EM between it and any model of single triples.

The variables are the facts and the hidden triples that rules conclude from them. Given the rest,
a triple is true with probability sigmoid(bias + the sum of weight * groundings) over the rules
that conclude it. Departure from Qu and Tang 2019: only facts serve as premises.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tercet.kernels.adjacency import DOUBT, Array
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.joins import conclusions
from tercet.links.evidence.rules import mine_rules
from tercet.metrics.calibration import fit_logistic, sigmoid

# A triple that no rule concludes has this log odds; each rule has to earn its way up from there.
BIAS = -4.0

_LEAST_PRECISION = 0.1
_GROUNDINGS = 3_000_000
_ACCEPTED_FROM = 0.7
_PULL = 1.0


@dataclass(frozen=True)
class Grounding:
    """`counts` is a sparse [triples, rules] matrix. The triples not `is_fact` are hidden."""

    triples: Array
    is_fact: Array
    counts: Any

    def probabilities(self, weights: Array) -> Array:
        return sigmoid(BIAS + self.counts @ weights)

    def fit_weights(self, beliefs: Array) -> Array:
        """The M-step: the best pseudo-likelihood, given `beliefs` in the hidden triples."""
        targets = np.ones(len(self.triples))
        targets[~self.is_fact] = beliefs
        # Triples with equal groundings are one row, and a random projection tells them apart.
        marks = self.counts @ np.random.default_rng(0).random(self.counts.shape[1])
        _, firsts, rows, cases = np.unique(marks, True, True, True)
        means, prior = np.bincount(rows, targets) / cases, np.zeros(self.counts.shape[1])
        return fit_logistic(self.counts[firsts], means, prior, _PULL, offset=BIAS, cases=cases)


def precise_rules(index: PathIndex, seed: int) -> Array:
    """Sorted keys of the most precise symmetry, inverse, subrelation and composition rules."""
    table = mine_rules(index, 2, seed).table
    precision = table.support / (table.pairs + DOUBT)
    usable = ((precision >= _LEAST_PRECISION) & (table.keys % index.width % 2 == 0)).nonzero()[0]
    usable = usable[np.argsort(-precision[usable], kind="stable")]
    return np.sort(table.keys[usable[table.pairs[usable].cumsum(dtype=float) <= _GROUNDINGS]])


def ground(index: PathIndex, keys: Array, length: int, seed: int) -> Grounding:
    """Past a limit on groundings, those from a random share of the entities."""
    from scipy import sparse  # Only fitting needs it, and it is slow to import.

    parts, anchors = [], np.random.default_rng(seed).permutation(index.entities)
    for part in conclusions(index, length, keys, anchors):
        parts.append(part)
        if sum(len(rules) for _, rules in parts) > 2 * _GROUNDINGS:
            break
    triples, rules = map(np.concatenate, zip(*parts, strict=True))
    _, firsts, rows = np.unique(index.fact_keys(triples), return_index=True, return_inverse=True)
    counts = sparse.csr_array((np.ones(len(rows)), (rows, rules)), (len(firsts), len(keys)))
    return Grounding(triples[firsts], index.holds(triples[firsts]), counts)


def alternate(
    grounding: Grounding, learn: Callable[[Array, Array], Array], rounds: int, most: int
) -> tuple[Array, list[int]]:
    """The rules' weights, and how many hidden triples each round accepted.

    `learn(accepted, asked)` is the E-step: it trains on the facts and the accepted triples, and
    gives its belief in the asked ones. At most `most` are accepted, the likeliest.
    """
    hidden = grounding.triples[~grounding.is_fact]
    weights, counts = grounding.fit_weights(learn(hidden[:0], hidden)), []
    for _ in range(rounds):
        chances = grounding.probabilities(weights)[~grounding.is_fact]
        likeliest = np.argsort(-chances, kind="stable")[:most]
        accepted = hidden[likeliest[chances[likeliest] >= _ACCEPTED_FROM]]
        weights = grounding.fit_weights(learn(accepted, hidden))
        counts.append(len(accepted))
    return weights, counts
