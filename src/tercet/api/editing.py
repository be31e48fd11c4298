"""What a model knows, after facts have been added and retracted."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import torch

from tercet.api.holdout import weights_of
from tercet.api.knowledge import MOST_CHECKS, Knowledge
from tercet.data.column import Marks
from tercet.data.graph import KnowledgeGraph, Names, has_known_names
from tercet.data.vocabulary import Ids
from tercet.errors import DataError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Edit:
    """`entities` and `relations` are the ids of those that lose all of their facts."""

    added: KnowledgeGraph | None
    retracted: KnowledgeGraph | None
    entities: Sequence[int]
    relations: Sequence[int]


class Edited(NamedTuple):
    """`added` and `retracted` are the facts that really came and went."""

    knowledge: Knowledge
    added: Ids
    retracted: Ids
    new_checks: Ids
    counts: dict[str, int]


def emptied(old: Knowledge, graph: KnowledgeGraph) -> Knowledge:
    """With the relations alone, for a graph that stands apart."""
    if not any(relation in old.names.relations for relation in graph.relations):
        raise DataError("The new graph has none of the model's relations, so nothing carries over.")
    nothing = old.train[:0]
    return Knowledge(Names(graph.entities, old.names.relations), nothing, nothing, checks=nothing)


def apply_edit(old: Knowledge, edit: Edit) -> Edited:
    """Every label keeps its id, and new ones follow."""
    names, graph = old.names, edit.added
    if graph is not None:
        names = Names(
            names.entities.extended(graph.entities), names.relations.extended(graph.relations)
        )
    if edit.entities and (descriptions := names.entities.descriptions) is not None:
        is_gone = np.isin(np.arange(len(descriptions)), edit.entities)
        entities = names.entities.described(pc.if_else(is_gone, None, descriptions))
        names = Names(entities, names.relations)
    train, valid, known = (facts.numpy(force=True) for facts in (old.train, old.valid, old.facts))
    valid_part, false_part = (None, None) if graph is None else (graph.valid, graph.false)
    given, given_valid, denied, listed = (
        train[:0] if part is None else part.ids_under(names)
        for part in (graph, valid_part, false_part, edit.retracted)
    )
    is_listed_known = names.among(listed, known)
    listed = np.concatenate([listed, denied[names.among(denied, known)]])
    listed = listed[has_known_names(listed)]

    def leaves(facts: Ids) -> Marks:
        has_entity = np.isin(facts[:, ::2], edit.entities).any(1)
        return np.asarray(
            names.among(facts, listed) | has_entity | np.isin(facts[:, 1], edit.relations)
        )

    if (both := leaves(given)).any():
        fact = tuple(labels[0].as_py() for labels in names.labels_of(given[both][:1]))
        raise DataError(f"{fact} is both added and retracted. Leave it out of one of the two.")
    if strangers := int((~is_listed_known).sum()):
        logger.warning("Facts to retract that the model does not know: %d", strangers)
    is_gone, added = leaves(known), given[~names.among(given, old.evidence.numpy(force=True))]
    retracted = known[is_gone]
    stays_train, stays_valid = np.split(~is_gone, [len(train)])
    train, valid = np.concatenate([train[stays_train], added]), valid[stays_valid]
    if not len(train):
        raise DataError("No fact would be left.")
    train, valid = names.distinct(train), valid[~names.among(valid, added)]
    new_valid = given_valid[has_known_names(given_valid)]
    new_valid = new_valid[
        ~names.among(new_valid, np.concatenate([train, known])) & ~leaves(new_valid)
    ]

    checks = (old.valid[:MOST_CHECKS] if old.checks is None else old.checks).numpy(force=True)
    ids = train, np.concatenate([valid, new_valid]), checks[names.among(checks, valid)]
    placed = [old.placed(facts) for facts in ids]
    knowledge = replace(old, names=names, train=placed[0], valid=placed[1], checks=placed[2])
    knowledge = _reweighted(knowledge, old, graph)
    counts = {
        "added": len(added),
        "already_known": len(given) - len(added),
        "retracted": len(retracted),
        "not_known": strangers,
        "new_relations": len(names.relations) - len(old.names.relations),
    }
    new_checks = np.random.default_rng(0).permutation(new_valid)[:MOST_CHECKS]
    return Edited(knowledge, added, retracted, new_checks, counts)


def _reweighted(new: Knowledge, old: Knowledge, added: KnowledgeGraph | None) -> Knowledge:
    before = None
    if old.weights is not None:
        facts, weights = old.facts.numpy(force=True), old.weights.numpy(force=True)
        before = KnowledgeGraph(old.names, facts, weights=weights)
    found = weights_of(new.facts.numpy(force=True), new.names, added, before)
    if found is None:
        return new
    if not found.any():
        raise DataError("Every weight would be zero. Pass --weight none to leave the new ones out.")
    return replace(new, weights=torch.from_numpy(found).to(old.train.device))
