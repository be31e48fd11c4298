"""Judging every known fact by a model that has never seen it."""

import numpy as np
import torch
from torch import Tensor

from tercet.data.split import TooSparseError, choose_held_out, part_mirrors
from tercet.kernels.adjacency import Array
from tercet.links.chances.classifier import classifier_from_held_out
from tercet.links.evidence.index import PathIndex
from tercet.links.lessons import deal_folds, is_covered
from tercet.links.methods.evidence import PLANS, fit_evidence
from tercet.links.methods.job import Job
from tercet.links.shape import GraphShape
from tercet.training.progress import progress_bar

_FOLDS = 4
_HELD_OUT = 0.1


def audit_facts(facts: Tensor, shape: GraphShape, seed: int, progress: bool | None) -> Array:
    """Each sorted fact's log odds of being true, against a corruption of it.

    A trained model has learned its facts by heart, false ones too. So each quarter of the facts
    is judged by a quick default model of the others. It gets NaN if they lack one of its names.
    """
    fold_of = deal_folds(len(facts), _FOLDS, seed, facts.device)
    odds = np.full(len(facts), np.nan)
    with progress_bar(_FOLDS + 1, progress) as advance:
        for number in range(_FOLDS):
            advance(f"judging part {number + 1} of {_FOLDS}")
            others = facts[fold_of != number]
            is_judged = (fold_of == number) & is_covered(facts, others)
            if is_judged.any():
                rows = is_judged.numpy(force=True)
                odds[rows] = _judge(facts[is_judged], others, shape, seed)
    return odds


def _judge(facts: Tensor, others: Tensor, shape: GraphShape, seed: int) -> Array | float:
    share = min(_HELD_OUT, PLANS["quick"].lessons / len(others))
    try:
        ids = others.numpy(force=True)
        is_held = torch.from_numpy(part_mirrors(ids, choose_held_out(ids, share, seed), seed)[0])
    except TooSparseError:
        return np.nan
    train = others[~is_held]
    job = Job(train, others[is_held], shape._replace(facts=len(train)), {"seed": seed}, "quick")
    fitted = fit_evidence(job)
    classifier = classifier_from_held_out(fitted.folds, facts[:0], seed)
    if classifier is None:
        return np.nan
    assessor = fitted.assessor.over(PathIndex(others, shape), seed)
    return classifier.log_odds(assessor, facts)
