"""Fitting probabilities to outcomes, and measuring how well they fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_BINS = 10


def sigmoid(logits: NDArray[Any]) -> Floats:
    return np.exp(-np.logaddexp(0, -logits.astype(np.float64)))


def fit_logistic(
    inputs: Any,
    targets: NDArray[Any],
    prior: Floats,
    pull: float | Floats,
    rising: int = 0,
    offset: float = 0.0,
) -> Floats:
    """Logistic regression on a dense or sparse matrix, with targets from 0 to 1.

    `pull` draws the weights towards `prior`, which therefore decides where cases are few. The
    first `rising` weights stay positive, so that a better score never has a lower probability.
    """
    from scipy.optimize import minimize  # Only training needs it, and it is slow to import.

    def loss(weights: Floats) -> tuple[float, Floats]:
        logits, strain = offset + inputs @ weights, weights - prior
        value = (np.logaddexp(0, logits) - targets * logits).sum() + (pull * strain) @ strain / 2
        return value, inputs.T @ (sigmoid(logits) - targets) + pull * strain

    if not len(prior):
        return prior
    bounds = [(0.05 if i < rising else None, None) for i in range(len(prior))]
    return np.asarray(minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x)


def calibration_error(probabilities: NDArray[Any], outcomes: NDArray[Any]) -> float:
    """The mean gap between probability and frequency, over ten bins of equal width."""
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, probabilities - outcomes)).sum() / len(outcomes))
