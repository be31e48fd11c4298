"""Classifying the nodes of a graph, or whole graphs."""

import statistics
import time
from typing import Any

import numpy as np

from tercet.api.networks.choices import (
    GCN_SAMPLERS,
    Options,
    Task,
    method_name,
    require_effect,
    split_options,
)
from tercet.api.networks.contest import Contest, Entrant
from tercet.api.networks.model import WITH_LITERALS, NetworkModel
from tercet.data.nodes.classes import TEST, TRAIN, VALID, deal_by_class, hold_out
from tercet.data.nodes.collections import read_collection
from tercet.data.nodes.files import sources_of
from tercet.data.nodes.graph import NodeGraph, read_node_graph
from tercet.errors import SettingError
from tercet.training.devices import choose_device
from tercet.training.options import checked_number, checked_share
from tercet.training.progress import tell

_TEST_SHARE, _FOLDS = 0.2, 10
# Walks over more nodes would take longer than all the other candidates together.
_MOST_NODES_TO_WALK = 50_000


def classify_nodes(
    data: Any,
    model: str | None = None,
    *,
    labels: Any = None,
    split: Any = None,
    features: Any = None,
    nodes: Any = None,
    directed: bool = False,
    indicators: bool = True,
    test_share: float | None = None,
    device: str = "auto",
    progress: bool | None = None,
    **options: Any,
) -> NetworkModel:
    """Learn the classes of nodes from those that have one. docs/nodes.md has the options.

    `data` is a folder with edges, labels and perhaps features and split files, or any source of
    edges or facts. With no `model`, a few are compared on validation nodes. With no split,
    `test_share` of the labels are held out to test on.
    """
    start, place = time.perf_counter(), choose_device(device)
    reader, chosen = split_options(WITH_LITERALS | options)
    name = None if model is None else method_name(model, "nodes")
    sources = sources_of(
        data, {"labels": labels, "split": split, "features": features, "nodes": nodes}
    )
    graph = read_node_graph(sources, reader, None, labelled=True)
    assert graph.classes is not None
    methods = _methods(name, graph, chosen, "nodes")
    contest = Contest(graph, graph.classes, "nodes", chosen, directed, indicators, place, progress)
    if graph.classes.parts is not None:
        return _finished(contest, *_on_own_split(contest, methods, "test_share", test_share), start)
    share = checked_share("test_share", _TEST_SHARE if test_share is None else test_share)
    test = hold_out(graph.classes.marks, share, contest.seed)
    best = contest.winner(methods, ~test, test & False)
    record = {"train": int(best.rows.sum()), "test": int(test.sum())} | contest.figures(
        best, test, "test"
    )
    return _finished(contest, contest.refitted(best, test | True), record, start)


def classify_graphs(
    data: Any,
    model: str | None = None,
    *,
    labels: Any = None,
    split: Any = None,
    features: Any = None,
    graphs: Any = None,
    directed: bool = False,
    folds: int | None = None,
    device: str = "auto",
    progress: bool | None = None,
    **options: Any,
) -> NetworkModel:
    """Learn the classes of whole graphs. docs/graphs.md has the formats and options.

    With no split, the test figures are means over 10 `folds`, each of which chooses its model and
    epoch on a part of its own training graphs. The model then learns from every graph.
    """
    start, place = time.perf_counter(), choose_device(device)
    reader, chosen = split_options(options)
    name = None if model is None else method_name(model, "graphs")
    count = checked_number("folds", _FOLDS if folds is None else folds)
    given = {"labels": labels, "split": split, "features": features, "graphs": graphs}
    graph = read_collection(data, given, reader, None, labelled=True)
    assert graph.classes is not None
    methods = _methods(name, graph, chosen, "graphs")
    contest = Contest(graph, graph.classes, "graphs", chosen, directed, False, place, progress)
    if graph.classes.parts is not None:
        return _finished(contest, *_on_own_split(contest, methods, "folds", folds), start)
    if count > len(graph.classes.items):
        raise SettingError(
            f"folds must be at most {len(graph.classes.items)}, the labelled graphs."
        )
    fold_of = deal_by_class(graph.classes.marks, count, contest.seed)
    rows: list[dict[str, Any]] = []
    for test in (fold_of == fold for fold in range(count if count > 1 else 0)):
        best = contest.refitted(contest.winner(methods, ~test, test & False), ~test)
        rows.append({"model": best.name} | contest.figures(best, test, "test"))
        tell(f"Fold {len(rows)} of {count}: {best.name}, {rows[-1]['test_accuracy']:.3f}", progress)
    everything = fold_of >= 0
    best = contest.winner(methods, everything, ~everything)
    record: dict[str, Any] = {
        "train": int(best.rows.sum()),
        "test": len(fold_of) * bool(rows),
        "folds": rows,
    }
    if rows:
        shared = [key for key in rows[0] if key != "model" and all(key in row for row in rows)]
        record |= {key: statistics.fmean(row[key] for row in rows) for key in shared}
        record["test_accuracy_spread"] = statistics.stdev(row["test_accuracy"] for row in rows)
    return _finished(contest, contest.refitted(best, everything), record, start)


def _methods(name: str | None, graph: NodeGraph, options: Options, task: Task) -> list[str]:
    """The user's, or a few that err differently. The last of those ignores the edges."""
    methods = [name] if name else ["gcn", "sage", "mlp"]
    if not name and options.get("sampler") in GCN_SAMPLERS:
        methods.remove("sage")
    elif not name and len(graph.relations) > 1:
        methods[:2] = "rgcn", "gcn"
    elif (
        not name
        and task == "nodes"
        and not graph.features
        and len(graph.nodes) <= _MOST_NODES_TO_WALK
    ):
        methods[1] = "node2vec"
    require_effect(options, methods, task)
    return methods


def _on_own_split(
    contest: Contest, methods: list[str], idle: str, value: Any
) -> tuple[Entrant, dict[str, Any]]:
    if value is not None:
        raise SettingError(f"{idle} has no effect, because the data has its own split.")
    train, valid, test = (
        np.asarray(contest.classes.parts == part) for part in (TRAIN, VALID, TEST)
    )
    best = contest.refitted(contest.winner(methods, train, valid), train)
    return best, {"train": int(train.sum()), "test": int(test.sum())} | contest.figures(
        best, test, "test"
    )


def _finished(
    contest: Contest, best: Entrant, record: dict[str, Any], start: float
) -> NetworkModel:
    graph = contest.data
    sizes = {
        "nodes": len(graph.nodes),
        "edges": len(graph.edges),
        "classes": len(contest.classes.names),
    }
    sizes |= {"graphs": len(graph.items)} if graph.graphs else {}
    whole = {"test_accuracy": None} | record | sizes | {"dropped": dict(graph.dropped)}
    return NetworkModel(
        contest.trained(best, whole | {"seconds": time.perf_counter() - start}), graph
    )
