"""A method's result, measured and made into a model."""

import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from tercet.api.catalogue import model_name
from tercet.api.evaluation import evaluate_facts
from tercet.api.holdout import labelled_false
from tercet.api.knowledge import MOST_CHECKS, Knowledge
from tercet.api.model import Model
from tercet.api.preparing import Prepared
from tercet.data.graph import has_known_names
from tercet.language.methods import TEXT_METHODS
from tercet.links.growth.newcomers import Admission
from tercet.links.methods.job import Fitted
from tercet.links.predictor import Predictor
from tercet.links.ranking import rank_facts


def with_newcomers(prepared: Prepared, fitted: Fitted) -> Fitted:
    """As newcomers are rivals too, cross-fitted ranks are found again."""
    knowledge = prepared.knowledge
    if fitted.text is None or knowledge is prepared.trained:
        return fitted
    admission = Admission(fitted.text, knowledge.texts, knowledge.index(knowledge.train))
    whole, ranks = admission.assessor(fitted.assessor), None
    if fitted.ranks is not None:
        used = prepared.used
        known = knowledge.answers(knowledge.placed(used))
        judges = np.zeros(len(used), int)
        for number, fold in enumerate(fitted.folds):
            judges[knowledge.names.among(used, fold.facts.numpy(force=True))] = number
        ranks = fitted.ranks.new_empty(2, len(used))
        for number, fold in enumerate(fitted.folds):
            scorer, own = admission.assessor(fold.assessor).scorer, judges == number
            ranks[:, torch.from_numpy(own)] = rank_facts(scorer, knowledge.placed(used[own]), known)
    return fitted._replace(assessor=whole, ranks=ranks, text=admission.text)


def validation(prepared: Prepared, fitted: Fitted) -> dict[str, Any] | None:
    """Of what `with_newcomers` gives."""
    parts, knowledge = prepared.parts, prepared.knowledge
    is_shown, is_seen = prepared.is_used & parts.reported, has_known_names(parts.valid)
    if not is_shown.any():
        return None
    others = knowledge.placed(parts.valid[is_seen & ~is_shown])
    before, ranks = Knowledge(knowledge.names, knowledge.train, others), fitted.ranks
    if ranks is not None:
        ranks = ranks[:, torch.from_numpy(is_shown[prepared.is_used & is_seen])]
    scorer = fitted.assessor.scorer
    return evaluate_facts(scorer, before, parts.valid[is_shown], parts.dropped, ranks).to_dict()


def finished_model(
    prepared: Prepared, fitted: Fitted, start: float, run: Any = None, **record: Any
) -> Model:
    """`start` is when fitting began, and `record` adds to the record of the run."""
    request, knowledge, graph = prepared.request, prepared.knowledge, prepared.graph
    admitted = with_newcomers(prepared, fitted)
    record["valid"] = record.get("valid") or validation(prepared, admitted)
    predictor = Predictor.of(fitted, knowledge.placed(labelled_false(graph)), request.seed)
    predictor = replace(predictor, assessor=admitted.assessor, text=admitted.text)
    if knowledge.rejoined and len(knowledge.valid):
        predictor = predictor.over(knowledge.index(), request.seed)
    training = {
        "facts": len(knowledge.train),
        "rows_read": graph.rows_read,
        "dropped": dict(graph.dropped),
        "effort": request.effort,
        "weighted": knowledge.weights is not None,
        **fitted.record,
        **record,
        "newcomers": knowledge.shape.entities - len(graph.entities),
        "calibration_error": predictor.calibration.error,
        "seconds": time.perf_counter() - start,
    }
    embedding = model_name(type(fitted.assessor.embedding.model))
    # A text model that was halted has only its embedding.
    name = embedding if request.name in TEXT_METHODS and not fitted.text else request.name
    description = {
        "model": name,
        "embedding": embedding,
        "options": request.recorded,
        "settings": asdict(fitted.assessor.embedding.settings),
        "training": training,
    }
    knowledge = replace(knowledge, checks=_checks(prepared, fitted))
    return Model(predictor, knowledge, description | ({"run": run} if run else {}))


def _checks(prepared: Prepared, fitted: Fitted) -> torch.Tensor:
    """A sample of the reported facts that the reranker's first network did not fit."""
    facts = (fitted.folds[0].facts if fitted.folds else prepared.knowledge.valid).numpy(force=True)
    facts = facts[
        ~prepared.knowledge.names.among(facts, prepared.parts.valid[~prepared.parts.reported])
    ]
    return prepared.knowledge.placed(np.random.default_rng(0).permutation(facts)[:MOST_CHECKS])
