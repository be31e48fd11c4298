"""Bringing a model up to date with an edited graph, and measuring the effect."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa
import torch
from torch import Tensor

from tercet.api.editing import Edit, Edited, apply_edit, emptied
from tercet.api.knowledge import MOST_CHECKS, Knowledge
from tercet.api.side_files import named_and_described
from tercet.data.side import Pairs, with_types
from tercet.errors import SettingError
from tercet.links.evidence.index import PathIndex
from tercet.links.growth.change import Change
from tercet.links.growth.newcomers import Admission
from tercet.links.growth.predictors import first_fold, grow_predictor
from tercet.links.memory import REMEDY, needed_bytes
from tercet.links.predictor import Predictor
from tercet.links.ranking import rank_facts
from tercet.links.restriction import Restricted
from tercet.metrics.ranking import ranking_metrics
from tercet.training.devices import require_memory

logger = logging.getLogger(__name__)


class Manner(NamedTuple):
    """The options of `Model.update`, apart from the facts."""

    names: Pairs | None
    descriptions: Pairs | None
    types: Pairs | None
    encoding: str
    freeze: bool
    is_apart: bool
    progress: bool | None


def update_model(
    old: Predictor, known: Knowledge, description: Mapping[str, Any], edit: Edit, manner: Manner
) -> tuple[Predictor, Knowledge, Mapping[str, Any]]:
    start = time.perf_counter()
    seed, rerank = old.assessor.embedding.settings.seed, old.assessor.rerank
    retracts = edit.retracted is not None or edit.entities or edit.relations
    if manner.is_apart and (not edit.added or retracts):
        raise SettingError("A new graph needs its facts, and leaves nothing to retract.")
    if manner.is_apart and old.text:
        raise SettingError("A model that reads text cannot move to a new graph. Train it there.")
    if manner.descriptions is not None and not old.text:
        raise SettingError("This model does not read text. Train one with --descriptions.")
    told = manner.names, manner.descriptions, manner.types
    if edit.added is None and not retracts and all(part is None for part in told):
        raise SettingError("Give facts to add, something to retract, names, descriptions or types.")
    base = emptied(known, edit.added) if manner.is_apart and edit.added else known
    edited = apply_edit(base, edit)
    knowledge = _with_side_information(edited.knowledge, manner, description["model"])
    if rerank and rerank.retrieval.uses_types and knowledge.types is None:
        raise SettingError("This model's reranker uses types. Give the new graph's with --types.")
    embeddings = [(type(one.model), one.settings) for one in old.assessor.retrievers]
    require_memory(needed_bytes(knowledge.shape, embeddings, 0), old.assessor.device, REMEDY)

    fresh, moving = _who_learns(base, edited._replace(knowledge=knowledge), manner.freeze)
    is_same = not len(edited.added) and not len(edited.retracted) and manner.types is None
    new = old
    if old.text:
        new = admit(old, replace(known, names=knowledge.names))
        learns = (not old.text.fixes_vectors) & torch.isin(
            torch.arange(len(fresh), device=fresh.device), knowledge.train[:, ::2].flatten()
        )
        fresh, moving = fresh & learns, moving & learns
    if not is_same or len(edited.new_checks):
        graph = knowledge.train, knowledge.shape, knowledge.index(), knowledge.extras()
        change = Change(*graph, fresh, moving, manner.is_apart)
        new = grow_predictor(new, change, seed, manner.progress)
    if 2 * len(edited.added) > len(knowledge.train) and not manner.is_apart:
        logger.warning("Most of the facts are new. Training again would give a better model.")

    assert knowledge.checks is not None
    checks, new_checks = knowledge.checks, knowledge.placed(edited.new_checks)
    report: dict[str, Any] = edited.counts | {
        "relearned": int(moving.sum()),
        "dropped": dict(edit.added.dropped) if edit.added else {},
        "valid_before": None if is_same else _measure(old, known, checks, seed),
        "valid_after": None if is_same else _measure(new, knowledge, checks, seed),
        "valid_new": _measure(new, knowledge, new_checks, seed),
    }
    report["new_entities"] = knowledge.shape.entities - known.shape.entities * (not manner.is_apart)
    report["seconds"] = time.perf_counter() - start
    training = description["training"]
    training = {**training, "updates": [*training.get("updates", []), report]}
    kept = {key: value for key, value in description.items() if key != "run"}
    knowledge = replace(knowledge, checks=torch.cat([checks, new_checks])[:MOST_CHECKS])
    return new, knowledge, kept | {"training": training}


def admit(predictor: Predictor, knowledge: Knowledge) -> Predictor:
    """With the texts of `knowledge`, whose facts are those that the model already has."""
    assert predictor.text is not None
    shape = knowledge.shape._replace(relations=predictor.assessor.index.width // 2)
    index = PathIndex(knowledge.evidence, shape, knowledge.type_index)
    return Admission(predictor.text, knowledge.texts, index).predictor(predictor)


def _with_side_information(knowledge: Knowledge, manner: Manner, model: str) -> Knowledge:
    files, types = {"names": manner.names, "descriptions": manner.descriptions}, knowledge.types
    names = knowledge.names
    if manner.descriptions is not None and names.entities.descriptions is None:
        # So that the file may hold new entities alone.
        blank = names.entities.described(pa.nulls(len(names.entities), pa.string()))
        names = replace(names, entities=blank)
    names = named_and_described(names, files, model, manner.encoding)
    if manner.types is not None:
        types = with_types(types, manner.types, names.entities, manner.encoding)
    return replace(knowledge, names=names, types=types)


def _who_learns(old: Knowledge, edited: Edited, freeze: bool) -> tuple[Tensor, Tensor]:
    """The entities that start anew, and all those that move.

    A fact says most about its end with fewer facts. That end moves when the fact comes, and
    starts anew when it goes, since its vector had learned the fact by heart.
    """
    new = edited.knowledge
    before, after = (
        known.train[:, ::2].flatten().bincount(minlength=new.shape.entities) for known in (old, new)
    )
    fresh = (after > 0) & (before == 0) & (not freeze)
    fresh[old.shape.entities if len(old.train) else 0 :] = True
    moving = fresh.clone()
    if freeze:
        return fresh, moving
    for ids, marks in ((edited.retracted, fresh), (edited.added, moving)):
        facts = new.placed(ids)
        heads, relations, tails = facts[~moving[facts[:, ::2]].any(1)].unbind(1)
        lesser = heads.where(after[heads] <= after[tails], tails)
        marks[lesser[(after[lesser] > 0) & new.in_use[1][relations]]] = True
    return fresh, fresh | moving


def _measure(
    predictor: Predictor, knowledge: Knowledge, facts: Tensor, seed: int
) -> dict[str, float] | None:
    """On validation facts, with neither the reranker nor the evidence knowing them."""
    if not len(facts):
        return None
    assessor = first_fold(predictor.assessor)
    if knowledge.rejoined and assessor.rerank:
        is_asked = knowledge.names.among(knowledge.facts.numpy(force=True), facts.numpy(force=True))
        assessor = assessor.over(
            knowledge.index(knowledge.facts[torch.from_numpy(~is_asked)]), seed
        )
    only = knowledge.restriction()
    scorer = Restricted(assessor.scorer, only) if only else assessor.scorer
    ranks = rank_facts(scorer, facts, knowledge.answers(facts)).numpy(force=True)
    return {"facts": len(facts), **ranking_metrics(ranks, knowledge.shape.entities)}
