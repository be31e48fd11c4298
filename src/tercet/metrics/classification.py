"""Figures for true-or-false verdicts."""

from typing import Any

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
