"""The default model's embeddings: which kinds, how large, and how strongly penalised."""

import math
from dataclasses import replace
from typing import Any

from tercet.links.defaults import resolve_settings
from tercet.links.factorized import Factorized
from tercet.links.methods.job import FEWEST_FACTS_TO_JUDGE, Embeddings, Job, Record, fit_retriever
from tercet.links.models.complex import ComplEx
from tercet.links.models.rescal import RESCAL
from tercet.links.models.transe import TransE
from tercet.links.retrieval import Retriever
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape

Recipe = dict[str, Any]

# Penalties are compared on held-out facts while a run costs at most this many fact-epochs.
_CHEAP_RUN = {"quick": 0, "standard": 600_000, "high": 2_000_000}
_PENALTY_STEP = 2.5
_MATRIX_NUMBERS = 1 << 23
# With more, predicting relations would take longer than the rest of a step.
_RELATIONS_CHEAP_TO_PREDICT = 128


def planned_retrievers(job: Job) -> Embeddings:
    """The user's options go to the first."""
    shared = {name: job.options[name] for name in ("seed", "epochs") if name in job.options}
    return [
        (kind, resolve_settings(kind, job.shape, shared if number else job.options, recipe))
        for number, (kind, recipe) in enumerate(_recipes(job.shape, job.effort))
    ]


def fit_retrievers(job: Job) -> tuple[list[Retriever], Record]:
    """The record is of the first one's run."""
    leading, *others = planned_retrievers(job)
    first, record = _fit_first(job, *leading)
    return [first, *(fit_retriever(job, *other, stop=False)[0] for other in others)], record


def _recipes(shape: GraphShape, effort: str) -> list[tuple[type[Factorized], Recipe]]:
    """Embeddings of different families err differently, which is worth more than a larger one."""

    def sized(dim: int, epochs: int, **others: Any) -> Recipe:
        return {"dim": shape.dim(dim), "epochs": shape.epochs(epochs), "negatives": 256, **others}

    side = min(math.isqrt(_MATRIX_NUMBERS // (2 * shape.relations)) // 8 * 8 or 8, 128)
    if effort == "high":
        return [(ComplEx, sized(320, 12)), (TransE, sized(256, 12)), (RESCAL, sized(side, 10))]
    plain = {"relation_loss": 0} if shape.relations > _RELATIONS_CHEAP_TO_PREDICT else {}
    brisk = {"learning_rate": 0.007 * shape.thinness}
    if effort == "quick":
        return [(ComplEx, sized(64, 3, negatives=128, **plain)), (TransE, sized(96, 3, **brisk))]
    return [
        (ComplEx, sized(192, 7, **plain)),
        (TransE, sized(128, 7, **brisk)),
        (RESCAL, sized(side, 7)),
    ]


def _fit_first(job: Job, kind: type[Factorized], settings: Settings) -> tuple[Retriever, Record]:
    """Where runs are cheap, also try a weaker or a stronger penalty, and keep the best."""
    best = fit_retriever(job, kind, settings)
    is_cheap = settings.epochs * job.shape.facts <= _CHEAP_RUN[job.effort]
    is_free = job.options.keys() <= {"seed"} and len(job.held) >= 4 * FEWEST_FACTS_TO_JUDGE
    for factor in (1 / _PENALTY_STEP, _PENALTY_STEP) if is_cheap and is_free else ():
        other = replace(settings, penalty_weight=settings.penalty_weight * factor)
        trial = fit_retriever(job, kind, other)
        if _best_check(trial[1]) > _best_check(best[1]):
            return trial
    return best


def _best_check(record: Record) -> float:
    return float(max(check["mrr"] for check in record["checks"]))
