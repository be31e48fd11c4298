import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from tercet.metrics.calibration import calibration_error, fit_logistic, sigmoid


def test_two_scores_get_their_own_frequencies():
    inputs = np.repeat([[-2.0, 1], [-6, 1]], 100, axis=0)
    outcomes = np.concatenate([np.arange(100) < 80, np.arange(100) < 10])
    weights = fit_logistic(inputs, outcomes, np.zeros(2), pull=0.01)
    assert sigmoid(inputs[[0, -1]] @ weights) == pytest.approx([0.8, 0.1], abs=0.005)


def test_the_fit_equals_scikit_learns():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(300, 4))
    outcomes = random.random(300) < sigmoid(inputs @ [1, -2, 0, 0.5])
    peer = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8).fit(inputs, outcomes)
    assert fit_logistic(inputs, outcomes, np.zeros(4), 2) == pytest.approx(peer.coef_[0], abs=1e-3)
    assert fit_logistic(inputs, outcomes, np.zeros(4), 2, rising=2)[1] > 0


def test_a_row_of_several_cases_equals_its_repeats():
    random = np.random.default_rng(0)
    inputs, targets = random.normal(size=(20, 3)) * [1, 1000, 0.01], random.random(20)
    cases = random.integers(1, 9, 20)
    repeated = fit_logistic(inputs.repeat(cases, 0), targets.repeat(cases), np.zeros(3), 1)
    merged = fit_logistic(inputs, targets, np.zeros(3), 1, cases=cases)
    assert merged == pytest.approx(repeated, rel=1e-3)


def test_calibration_error_by_hand():
    chances, outcomes = np.array([0.05, 0.05, 0.95, 1.0]), np.array([False, True, True, True])
    assert calibration_error(chances, outcomes) == pytest.approx((0.45 * 2 + 0.025 * 2) / 4)
