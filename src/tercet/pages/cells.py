"""Headings and values as people read them, in a terminal or on a page."""

from typing import Any

_HEADINGS = {
    "mrr": "MRR",
    "hits_at_1": "Hits@1",
    "hits_at_3": "Hits@3",
    "hits_at_10": "Hits@10",
    "mean_rank": "mean rank",
    "baseline_mrr": "counting MRR",
    "f1": "F1",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "auc": "AUC",
    "calibration_error": "calibration error",
}


def heading_of(name: str) -> str:
    return _HEADINGS.get(name, name)


def cell_text(name: str, value: Any) -> str:
    if name in ("verdict", "label") and isinstance(value, bool):
        return "true" if value else "false"
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        if name in ("learning_rate", "penalty_weight"):
            return f"{value:.3g}"
        return f"{value:,.1f}" if name in ("mean_rank", "seconds") else f"{value:.3f}"
    return str(value)
