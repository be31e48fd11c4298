"""Many small graphs: in the TU format, as tables, or as a list of objects."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.data.formats.objects import as_array
from tercet.data.nodes.features import Features, Kinds, numbers_in
from tercet.data.nodes.files import Sources, sources_of
from tercet.data.nodes.graph import NodeGraph, read_classes, read_node_graph
from tercet.data.nodes.sets import Sets
from tercet.data.nodes.tables import Table, numbers_of, read_table
from tercet.data.places import as_folder
from tercet.data.reading import Reader
from tercet.data.rows import EDGE_RELATION
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError


def read_collection(
    data: Any, given: Sources, reader: Reader, kinds: Kinds | None, *, labelled: bool
) -> NodeGraph:
    folder, given = as_folder(data), {role: s for role, s in given.items() if s is not None}
    if folder is not None and (edges := _tu_file(folder, "A")):
        graph, labels = _read_tu(folder, edges)
    elif _is_list_of_graphs(data):
        graph, labels = _of_objects(list(data))
    else:
        if "graphs" not in (sources := sources_of(data, given)):
            raise DataError(
                "Which graph is each node in? Give a folder in the TU format, with NAME_A.txt, or "
                "one that has edges.tsv and graphs.tsv, with rows of node and graph."
            )
        return _checked(read_node_graph(sources, reader, kinds, labelled=labelled))
    if given.keys() - {"labels", "split"}:
        raise DataError("This collection holds its own features and graphs. Give no others.")
    if labelled:
        known = graph.items.labels, reader.dialect.encoding
        tables = {
            role: read_table(source, *known, "graph") for role, source in (labels | given).items()
        }
        graph = replace(graph, classes=read_classes(tables, graph.items))
    return _checked(graph)


def _checked(graph: NodeGraph) -> NodeGraph:
    assert graph.graphs is not None
    sets, nodes = graph.graphs.pairs.T
    if ((counts := np.bincount(nodes, minlength=len(graph.nodes))) != 1).any():
        node = int((counts != 1).argmax())
        raise DataError(
            f"The node {graph.nodes[node]!r} is in {counts[node]} graphs. Put it in one."
        )
    ends = sets[np.argsort(nodes)][graph.edges[:, ::2]]
    if (crosses := ends[:, 0] != ends[:, 1]).any():
        head, _, tail = (int(number) for number in graph.edges[crosses.argmax()])
        raise DataError(
            f"An edge joins {graph.nodes[head]!r} and {graph.nodes[tail]!r}, which are in "
            "different graphs. Give every node a name of its own."
        )
    return graph


def _counted(kind: str, first: int, count: int) -> Vocabulary:
    return Vocabulary(kind, pa.array(np.arange(first, first + count)).cast(pa.string()))


def _joined(
    first: int, sets: Ids, ends: Ids, relations: Column | None, features: list[Features]
) -> NodeGraph:
    """Nodes and graphs are named by numbers that start at `first`."""
    names, (middle,) = Vocabulary.number(
        "relation", relations or Column.repeating(EDGE_RELATION, len(ends))
    )
    nodes, order = _counted("node", first, len(sets)), np.argsort(sets, kind="stable")
    graphs = Sets(_counted("graph", first, int(sets.max()) + 1), np.stack([sets[order], order], 1))
    edges = np.stack([ends[:, 0], middle, ends[:, 1]], 1)
    return NodeGraph(
        nodes, names, edges, None, Features.joined(features) if features else None, graphs=graphs
    )


def _tu_file(folder: Path, part: str) -> Cells | None:
    found = sorted(
        folder.glob(
            f"*_{part}.txt*",
        )
    )
    if len(found) > 1:
        raise DataError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one there.")
    return Reader(separator="comma").cells(found[0], 1).without_empty_rows() if found else None


def _read_tu(folder: Path, edges: Cells) -> tuple[NodeGraph, Sources]:
    """Morris et al. 2020. A node or a graph is its line number."""
    if not (members := _tu_file(folder, "graph_indicator")):
        raise DataError(f"{folder} lacks NAME_graph_indicator.txt, which gives each node's graph.")
    sets, ends = _tu_numbers(members, 1, len(members))[:, 0], _tu_numbers(edges, 2, len(members))

    def part(name: str, count: int) -> Cells | None:
        if (cells := _tu_file(folder, name)) is not None and len(cells) != count:
            raise DataError(f"{cells.source} has {len(cells):,} lines, and needs {count:,}.")
        return cells

    features, nodes = [], np.arange(len(sets))
    if cells := part("node_labels", len(sets)):
        features += [
            Features.of_terms(nodes, c, len(sets), f"label {n}: ")
            for n, c in enumerate(cells.columns)
        ]
    if cells := part("node_attributes", len(sets)):
        values = [numbers_in(Table(cells, 0, []), cells.columns[n]) for n in cells.filled]
        features.append(Features.of_matrix(np.stack(values, 1), "attribute "))
    relations, labels = part("edge_labels", len(ends)), part("graph_labels", int(sets.max()) + 1)
    graph = _joined(1, sets, ends, relations.columns[0] if relations else None, features)
    return graph, {
        "labels": dict(enumerate(labels.columns[0].text().to_pylist(), 1))
    } if labels else {}


def _tu_numbers(cells: Cells, width: int, most: int) -> Ids:
    """Counted from 0."""
    values = np.stack(
        [numbers_of(cells.columns[n])[cells.columns[n].codes] for n in cells.filled], 1
    )
    is_good = ((values >= 1) & (values <= most) & (values == np.floor(values))).all(1)
    if values.shape[1] != width or not is_good.all():
        row, wanted = int(is_good.argmin()), "a whole number" if width == 1 else "two whole numbers"
        raise DataError(f"{cells.place(row)}, {cells.row(row)}: write {wanted} from 1 to {most:,}.")
    return np.asarray(values - 1, np.int64)


def _is_list_of_graphs(data: Any) -> bool:
    first = (
        data[0] if isinstance(data, list | tuple) or hasattr(data, "num_node_features") else None
    )
    return hasattr(first, "is_multigraph") or hasattr(first, "edge_stores")


def _of_objects(graphs: Iterable[Any]) -> tuple[NodeGraph, Sources]:
    """PyG's `Data` with their `x` and `y`, or the edges of NetworkX's graphs."""
    sizes, ends, rows = [0], [], []
    labels: dict[int, Any] = {}
    for number, graph in enumerate(graphs):
        if hasattr(graph, "is_multigraph"):
            place = {node: n for n, node in enumerate(graph)}
            pairs, size = (
                np.array([(place[u], place[v]) for u, v in graph.edges()], np.int64),
                len(place),
            )
        else:
            pairs, size = as_array(graph.edge_index).T, graph.num_nodes
            rows += [as_array(graph.x)] if "x" in graph else []
            labels |= {number: as_array(graph.y).flatten().tolist()} if "y" in graph else {}
        if not size or (pairs.size and not 0 <= pairs.min() <= pairs.max() < size):
            raise DataError(f"Graph {number} has no nodes, or an edge to a node that it lacks.")
        ends.append(pairs.reshape(-1, 2) + sizes[-1])
        sizes.append(sizes[-1] + size)
    if rows and (len(rows) < len(ends) or len({x.shape[1:] for x in rows}) > 1):
        raise DataError(
            "Every graph needs x, with the same number of columns, or none may have it."
        )
    features = [Features.of_matrix(np.concatenate(rows).reshape(sizes[-1], -1))] if rows else []
    sets = np.arange(len(ends)).repeat(np.diff(sizes))
    return _joined(0, sets, np.concatenate(ends), None, features), {
        "labels": labels
    } if labels else {}
