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
    pull: float,
    rising: int = 0,
    offset: float = 0.0,
    cases: NDArray[Any] | None = None,
) -> Floats:
    """Logistic regression on a dense or sparse matrix, with targets from 0 to 1.

    `pull` draws the weights towards `prior`, which therefore decides where cases are few. The
    first `rising` weights stay positive, so that a better score never has a lower probability.
    Each row stands for so many `cases`, or for one.
    """
    from scipy.optimize import minimize  # Only training needs it, and it is slow to import.

    if not len(prior):
        return prior
    counts = np.ones(len(targets)) if cases is None else cases
    # Columns of very different sizes would take thousands of steps.
    units = np.sqrt((inputs * inputs).T @ counts / 4 + pull)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        logits, strain = offset + inputs @ (scaled / units), scaled / units - prior
        value = counts @ (np.logaddexp(0, logits) - targets * logits) + pull * strain @ strain / 2
        return value, (inputs.T @ (counts * (sigmoid(logits) - targets)) + pull * strain) / units

    bounds = [(0.05 * unit if i < rising else None, None) for i, unit in enumerate(units)]
    found = minimize(loss, prior * units, jac=True, method="L-BFGS-B", bounds=bounds)
    return np.asarray(found.x / units)


def reliability(probabilities: NDArray[Any], outcomes: NDArray[Any]) -> list[list[float]]:
    """The count, mean probability and frequency in each of ten equal bins that is not empty."""
    bins = np.minimum(probabilities * _BINS, _BINS - 1).astype(int)
    sums = (np.bincount(bins, values).tolist() for values in (None, probabilities, outcomes))
    return [[n, stated / n, true / n] for n, stated, true in zip(*sums, strict=True) if n]


def calibration_error(probabilities: NDArray[Any], outcomes: NDArray[Any]) -> float:
    """The mean gap between probability and frequency, over those bins."""
    rows = reliability(probabilities, outcomes)
    return sum(count * abs(stated - true) for count, stated, true in rows) / len(outcomes)
