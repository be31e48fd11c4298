"""Parting a user's facts into those that train and those that validate."""

import logging
from typing import NamedTuple

import numpy as np

from tercet.data.column import Marks
from tercet.data.graph import KnowledgeGraph, Names, has_known_names
from tercet.data.rows import Weights
from tercet.data.split import TooSparseError, choose_held_out, part_mirrors
from tercet.data.vocabulary import Ids
from tercet.errors import SettingError
from tercet.links.evidence.rules import find_keys

logger = logging.getLogger(__name__)

_HOLDOUT = 0.1
_FEWEST_FACTS_TO_SPLIT = 20


class Parts(NamedTuple):
    """`valid` may hold -1 for names. Only those that are `reported` count in the figures."""

    train: Ids
    valid: Ids
    reported: Marks
    dropped: dict[str, int]


def part_facts(
    graph: KnowledgeGraph,
    names: Names,
    holdout: float | None,
    most: int,
    seed: int,
    *,
    for_reranker: bool,
) -> Parts:
    """With no `holdout` and no valid file, a tenth is held out, and at `most` so many.

    `names` are the graph's, perhaps followed by entities that have no fact in it.
    """
    if graph.valid is None:
        held, lone = _held_out(graph, holdout, most, seed), np.zeros(len(graph), bool)
        if for_reranker:
            held, lone = part_mirrors(graph.ids, held, seed)
        return Parts(graph.ids[~held], graph.ids[held], ~lone[held], {})
    if holdout is not None:
        raise SettingError("holdout does not apply, because the data has its own valid file.")
    valid, dropped = graph.valid.ids_under(names), dict(graph.valid.dropped)
    in_train = names.among(valid, graph.ids)
    if count := int(in_train.sum()):
        dropped["also in train"] = count
        logger.warning("%d validation facts are also in train, and do not count.", count)
    return Parts(graph.ids, valid[~in_train], np.ones(len(valid) - count, bool), dropped)


def labelled_false(graph: KnowledgeGraph) -> Ids:
    """The triples that the train and valid files label false, where the graph has their names."""
    splits = (split.false for split in (graph, graph.valid) if split is not None)
    ids = [split.ids_under(graph.names) for split in splits if split is not None]
    false = np.concatenate([graph.ids[:0], *ids])
    return false[has_known_names(false)]


def _held_out(graph: KnowledgeGraph, holdout: float | None, most: int, seed: int) -> Marks:
    if holdout is not None and holdout != 0:
        return choose_held_out(graph.ids, holdout, seed)
    if holdout is None:
        reason = f"there are fewer than {_FEWEST_FACTS_TO_SPLIT}"
        if len(graph) >= _FEWEST_FACTS_TO_SPLIT:
            try:
                return choose_held_out(graph.ids, min(_HOLDOUT, most / len(graph)), seed)
            except TooSparseError:
                reason = "each is needed to keep one of its names in training"
        logger.warning(
            "No fact is held out, because %s. There are no validation metrics, and probabilities "
            "are not calibrated.",
            reason,
        )
    return np.zeros(len(graph), bool)


def weights_of(facts: Ids, names: Names, *graphs: KnowledgeGraph | None) -> Weights | None:
    """From the first of the `graphs` that weighs each fact. The rest get the mean weight."""
    weighed = [graph for graph in graphs if graph is not None and graph.weights is not None]
    if not weighed:
        return None
    ids = np.concatenate([graph.ids_under(names) for graph in weighed])
    weights = np.concatenate([graph.weights for graph in weighed])[has_known_names(ids)]
    keys, firsts = np.unique(names.keys(ids[has_known_names(ids)]), return_index=True)
    rows, places = find_keys(keys, names.keys(facts))
    found = np.full(len(facts), weights.mean(dtype=float), np.float32)
    found[rows] = weights[firsts[places]]
    return found
