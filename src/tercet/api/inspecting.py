"""Describing a graph: its counts, its likely flaws, and what leaks between its splits."""

from typing import Any, Unpack

import numpy as np

from tercet.api.reading import read
from tercet.data.graph import KnowledgeGraph, Names, has_known_names
from tercet.data.mirrors import Reversal, find_reversals
from tercet.data.reading import ReadingOptions, Source
from tercet.data.vocabulary import Ids

Report = dict[str, Any]

_TWINS_LISTED = 100
_HUBS_LISTED = 5


def inspect(source: Source, **reading: Unpack[ReadingOptions]) -> Report:
    """Describe what `read` finds. For a folder that is train, and `splits` has the others."""
    graph = read(source, **reading)
    relations = graph.relations
    sizes, reversals = np.bincount(graph.ids[:, 1]), find_reversals(graph.ids, len(relations))
    twins = relations.near_twins() + graph.entities.near_twins()
    return _counts(graph) | {
        "duplicates": {"rows": graph.dropped.get("duplicate", 0), "examples": list(graph.repeats)},
        "near_twins": {"groups": len(twins), "examples": twins[:_TWINS_LISTED]},
        "self_loops": int((graph.ids[:, 0] == graph.ids[:, 2]).sum()),
        "weighted": graph.weights is not None,
        "symmetric": [
            {"relation": relations[relation], "share": share}
            for relation, reverse, share in reversals
            if relation == reverse
        ],
        "inverse": [
            {"relation": relations[relation], "inverse": relations[reverse], "share": share}
            for relation, reverse, share in reversals
            if relation != reverse
        ],
        "degree": _degrees(graph) if len(graph) else None,
        "splits": {
            name: _counts(split) | _against_train(split, graph, reversals)
            for name, split in (("valid", graph.valid), ("test", graph.test))
            if split is not None
        },
        "facts_by_relation": {
            relations[int(relation)]: int(sizes[relation])
            for relation in np.argsort(-sizes, kind="stable")
        },
    }


def _counts(graph: KnowledgeGraph) -> Report:
    return {
        "facts": len(graph),
        "entities": len(graph.entities),
        "relations": len(graph.relations),
        "rows_read": graph.rows_read,
        "dropped": dict(graph.dropped),
    }


def _degrees(graph: KnowledgeGraph) -> Report:
    degrees = sum(np.bincount(ends, minlength=len(graph.entities)) for ends in graph.ids.T[::2])
    assert isinstance(degrees, np.ndarray)
    hubs = np.argsort(-degrees, kind="stable")[:_HUBS_LISTED]
    return {
        "min": int(degrees.min()),
        "median": float(np.median(degrees)),
        "mean": float(degrees.mean()),
        "max": int(degrees.max()),
        "once": int((degrees == 1).sum()),
        "hubs": {graph.entities[int(hub)]: int(degrees[hub]) for hub in hubs},
    }


def _against_train(
    split: KnowledgeGraph, graph: KnowledgeGraph, reversals: list[Reversal]
) -> Report:
    names, train, facts = graph.names, graph.ids, split.ids_under(graph.names)
    is_loop = facts[:, 0] == facts[:, 2]
    mirrored, is_inverse = facts[:, ::-1], np.zeros(len(facts), bool)
    implied = [
        np.insert(train[train[:, 1] == relation, ::-2], 1, reverse, 1)
        for relation, reverse, _ in reversals
        if relation != reverse
    ]
    if implied:
        is_inverse = names.among(facts, np.concatenate(implied))
    leakage = {
        "in_train": names.among(facts, train),
        "mirror_in_train": names.among(mirrored, train) & ~is_loop,
        "inverse_in_train": is_inverse & ~is_loop,
        "pair_in_train": _are_linked(names, facts, train),
    }
    if graph.valid is not None and split is not graph.valid:
        leakage["in_valid"] = graph.valid.names.among(
            split.ids_under(graph.valid.names), graph.valid.ids
        )
    return {
        "unseen": int((~has_known_names(facts)).sum()),
        "leakage": {kind: int(marks.sum()) for kind, marks in leakage.items()},
    }


def _are_linked(names: Names, facts: Ids, train: Ids) -> Any:
    """By any relation, in either direction."""
    pairs, linked = (ids * np.array([1, 0, 1], np.int64) for ids in (facts, train))
    return names.among(pairs, linked) | names.among(pairs[:, ::-1], linked)
