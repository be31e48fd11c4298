"""Figures for classes, from [items, classes] marks of those found and those that are true."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Marks = NDArray[np.bool_]


def labelling_metrics(found: Marks, true: Marks) -> dict[str, float]:
    """An item is accurate if all its classes are. Classes that never occur are not averaged."""
    hits, sizes = 2 * (found & true).sum(0), found.sum(0) + true.sum(0)
    return {
        "accuracy": float((found == true).all(1).mean()),
        "micro_f1": float(hits.sum() / sizes.sum()),
        "macro_f1": float((hits[sizes > 0] / sizes[sizes > 0]).mean()),
    }


def likeliest(chances: NDArray[Any], counts: NDArray[Any]) -> Marks:
    """Marks so many of each item's likeliest classes."""
    return np.asarray(np.argsort(np.argsort(-chances, 1, kind="stable"), 1) < counts[:, None])


def area_under_curve(positives: NDArray[Any], negatives: NDArray[Any]) -> float:
    """How often a positive outscores a negative. Ties count half."""
    ordered = np.sort(negatives)
    below = sum(np.searchsorted(ordered, positives, side).mean() for side in ("left", "right"))
    return float(below / 2 / len(negatives))
