"""Figures for true-or-false verdicts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercet.metrics.calibration import calibration_error


def classification_metrics(
    probabilities: NDArray[Any], verdicts: NDArray[Any], labels: NDArray[Any]
) -> dict[str, Any]:
    """Both labels must occur."""
    from sklearn.metrics import f1_score, roc_auc_score  # It takes a second to import.

    return {
        "accuracy": float((verdicts == labels).mean()),
        "f1": float(f1_score(labels, verdicts)),
        "auc": float(roc_auc_score(labels, probabilities)),
        "calibration_error": calibration_error(probabilities, labels),
    }


def rating_metrics(chances: NDArray[Any], ratings: NDArray[Any]) -> dict[str, float | None]:
    """Spearman's correlation and, where every rating is 0 or 1, macro-F1 at one half."""
    from scipy.stats import spearmanr
    from sklearn.metrics import f1_score

    if len(np.unique(ratings)) < 2:
        return {"macro_f1": None, "spearman": None}
    is_binary = np.isin(ratings, (0, 1)).all()
    macro_f1 = float(f1_score(ratings == 1, chances >= 0.5, average="macro")) if is_binary else None
    spearman = float(spearmanr(chances, ratings)[0]) if np.ptp(chances) else 0.0
    return {"macro_f1": macro_f1, "spearman": spearman}
