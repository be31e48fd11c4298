"""Answering questions, each a triple with one gap."""

from typing import NamedTuple

import torch

from tercet.api.knowledge import Knowledge
from tercet.data.column import as_label
from tercet.data.queries import GAP, Labels, read_labels
from tercet.data.vocabulary import Ids
from tercet.errors import SettingError
from tercet.links.predictor import Predictor, Scored


class Asking(NamedTuple):
    """The options of `Model.predict`."""

    top: int
    candidates: Labels | None
    type: str | None
    typed: bool
    include_known: bool
    explain: bool
    encoding: str


def answer_patterns(
    predictor: Predictor, knowledge: Knowledge, patterns: Ids, asking: Asking
) -> list[Scored]:
    """The best answers to each, in order."""
    asks_relation, names = patterns[:, 1] == GAP, knowledge.names
    if asks_relation.any() and (asking.typed or asking.type is not None):
        raise SettingError("Types are of entities, so they cannot narrow a relation.")
    ids, hidden = None, None if asking.include_known else knowledge.withheld
    if asking.candidates is not None:
        if asks_relation.any() != asks_relation.all():
            raise SettingError(
                "Candidates are entities or relations, and these questions ask both."
            )
        vocabulary = names.relations if asks_relation.any() else names.entities
        ids = read_labels(asking.candidates, vocabulary, asking.encoding)
    relations, entities = knowledge.in_use[1], iter(list[Scored]())
    if not asks_relation.all():
        type_ = None if asking.type is None else as_label(asking.type)
        only, asked = knowledge.restriction(ids, type_, asking.typed), patterns[~asks_relation]
        entities = iter(predictor.best_entities(knowledge.placed(asked), hidden, asking.top, only))
    elif ids is not None:
        relations = torch.zeros_like(relations).index_fill_(0, knowledge.placed(ids), True)
    return [
        predictor.best_relations(knowledge.placed(pattern), hidden, asking.top, relations)
        if pattern[1] == GAP
        else next(entities)
        for pattern in patterns
    ]
