"""From facts to a trained model."""

import os
import time
from dataclasses import asdict
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from tercet.api.catalogue import find_method
from tercet.api.evaluation import evaluate_facts
from tercet.api.holdout import Parts, labelled_false, part_facts
from tercet.api.knowledge import Knowledge
from tercet.api.model import Model
from tercet.api.rule_text import read_rules
from tercet.data.graph import has_known_names
from tercet.data.reading import Reader, ReadingOptions, Source
from tercet.data.split import Marks
from tercet.errors import SettingError
from tercet.links.evidence.index import PathIndex
from tercet.links.factorized import Factorized
from tercet.links.fitting import STOPPING_FACTS
from tercet.links.methods import DEFAULT_MODEL, METHODS
from tercet.links.methods.evidence import PLANS
from tercet.links.methods.job import Effort, Fitted, Job
from tercet.links.predictor import Predictor
from tercet.links.scorer import affordable
from tercet.links.settings import checked_option
from tercet.training.devices import choose_device

_MOST_HELD_OUT = 12_000


def train(
    data: Source,
    model: str | type[Factorized] = DEFAULT_MODEL,
    *,
    effort: Effort = "standard",
    holdout: float | None = None,
    rules: str | os.PathLike[str] | None = None,
    device: str = "auto",
    progress: bool | None = None,
    **options: Any,
) -> Model:
    """Train a new model on anything that `read` takes, with its options too.

    `effort` is "quick", "standard" or "high". `options` are `seed`, `dim`, `epochs`, `negatives`
    and the others in docs/training.md; those left out follow from the model and the graph. Giving
    `epochs` turns early stopping off. `holdout` is the share of facts kept back for validation
    when `data` brings none. `rules` is a file of rules for the model "plogicnet".
    """
    (name, fit), place, effort = find_method(model), choose_device(device), _checked_effort(effort)
    if rules is not None and name != "plogicnet":
        raise SettingError(f"rules has no effect with the model {name}. Use it with plogicnet.")
    reading = {key: options.pop(key) for key in ReadingOptions.__annotations__ if key in options}
    options = {key: checked_option(key, v) for key, v in options.items() if v is not None}
    graph, seed = Reader(**reading).graph(data, splits=["valid"]), options.get("seed", 0)
    given_rules = None if rules is None else read_rules(rules, graph.relations)
    usual = min(PLANS[effort].lessons, _MOST_HELD_OUT) if name == DEFAULT_MODEL else STOPPING_FACTS
    most, lessons = (affordable(n, len(graph.entities)) for n in (usual, PLANS[effort].lessons))
    parts = part_facts(graph, holdout, most, seed, for_reranker=name in METHODS)
    is_seen = has_known_names(parts.valid)
    facts, valid = (torch.from_numpy(ids).to(place) for ids in (parts.train, parts.valid[is_seen]))
    knowledge = Knowledge(graph.names, facts, valid, rejoined=graph.valid is None)
    is_used = _sample(len(is_seen), lessons if name in METHODS else len(is_seen), seed)

    start = time.perf_counter()
    held = knowledge.placed(parts.valid[is_used & is_seen])
    fitted = fit(Job(facts, held, knowledge.shape, options, effort, given_rules, progress))
    validation = _validation(fitted, knowledge, parts, is_used)
    predictor = Predictor.of(fitted, knowledge.placed(labelled_false(graph)), seed)
    if knowledge.rejoined and len(valid):
        predictor = predictor.over(PathIndex(knowledge.facts, knowledge.shape), seed)
    record = {
        "facts": len(facts),
        "rows_read": graph.rows_read,
        "dropped": dict(graph.dropped),
        "effort": effort,
        **fitted.record,
        "valid": validation,
        "calibration_error": predictor.calibration.error,
        "seconds": time.perf_counter() - start,
    }
    settings = asdict(fitted.assessor.embedding.settings)
    return Model(predictor, knowledge, {"model": name, "settings": settings, "training": record})


def _checked_effort(effort: Any) -> Effort:
    if str(effort).lower() not in PLANS:
        raise SettingError(f"effort must be one of {', '.join(PLANS)}, not {effort!r}.")
    return cast(Effort, effort.lower())


def _sample(count: int, most: int, seed: int) -> Marks:
    return np.random.default_rng(seed).permutation(count) < most


def _validation(
    fitted: Fitted, knowledge: Knowledge, parts: Parts, is_used: Marks
) -> dict[str, Any] | None:
    is_shown = is_used & parts.reported
    if not is_shown.any():
        return None
    is_seen = has_known_names(parts.valid)
    others = knowledge.placed(parts.valid[is_seen & ~is_shown])
    before = Knowledge(knowledge.names, knowledge.train, others)
    ranks: Tensor | None = fitted.ranks
    if ranks is not None:
        ranks = ranks[:, torch.from_numpy(is_shown[is_used & is_seen])]
    scorer = fitted.assessor.scorer
    return evaluate_facts(scorer, before, parts.valid[is_shown], parts.dropped, ranks).to_dict()
