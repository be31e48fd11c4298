"""What a layer takes: rows of features, dense or sparse, and edges."""

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from tercet.errors import DataError
from tercet.kernels.buffers import times
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate

# Sparse features are a graph from features to nodes, so a product with them is an aggregation.
Rows = Tensor | Graph
Edges = Tensor | Graph

_graphs = WeakIdKeyDictionary()


def as_rows(x: Rows) -> Rows:
    if isinstance(x, Graph) or x.layout == torch.strided:
        return x
    entries = x.to_sparse_coo().coalesce()
    nodes, features = entries.indices()
    return Graph.joining(features, nodes, (x.shape[1], x.shape[0]), entries.values())


def as_graph(edges: Edges, nodes: int, weights: Tensor | None, kinds: Tensor | None) -> Graph:
    """The graph of an `edge_index` is kept for as long as that tensor lives and is unchanged."""
    if isinstance(edges, Graph):
        if weights is not None or kinds is not None:
            raise DataError("A Graph has its own weights and types. Give them to Graph.of.")
        return edges
    if weights is not None and weights.requires_grad:
        return Graph.of(edges, nodes, weights, kinds)
    given, (copies, graph) = (edges, weights, kinds), _graphs.get(edges, ((), None))
    if graph is None or graph.rows != nodes or not all(map(_is_same, given, copies)):
        with torch.inference_mode(False):
            graph = Graph.of(edges, nodes, weights, kinds)
        _graphs[edges] = [None if part is None else part.clone() for part in given], graph
    assert isinstance(graph, Graph)
    return graph


def _is_same(given: Tensor | None, copy: Tensor | None) -> bool:
    return given is copy if given is None or copy is None else torch.equal(given, copy)


def count_rows(x: Rows) -> int:
    return x.rows if isinstance(x, Graph) else len(x)


def project(x: Rows, matrix: Tensor) -> Tensor:
    """`x @ matrix`."""
    return aggregate(x, matrix) if isinstance(x, Graph) else times(x, matrix)


def sum_projected(graph: Graph, x: Rows, matrix: Tensor) -> Tensor:
    """`aggregate(graph, x) @ matrix`, in the cheaper order."""
    if isinstance(x, Tensor) and x.shape[1] < matrix.shape[1]:
        return times(aggregate(graph, x), matrix)
    return aggregate(graph, project(x, matrix))


def dropped(x: Rows, rate: float, is_training: bool) -> Rows:
    if isinstance(x, Tensor):
        return dropout(x, rate, is_training)
    return x.weighted(dropout(x.weights, rate, True)) if rate and is_training else x


def dropout(x: Tensor, rate: float, is_training: bool) -> Tensor:
    """With the rate in 256ths. One draw serves eight numbers, where in PyTorch it serves one."""
    if not (is_training and (cut := min(round(256 * rate), 255))):
        return x
    draws = torch.empty(x.numel() // 8 + 1, dtype=torch.int64, device=x.device).random_(
        -(2**63), None
    )
    levels = draws.view(torch.uint8)[: x.numel()].view(x.shape).to(x.dtype)
    return x * levels.sub_(cut - 1).clamp_(0, 1).mul_(256 / (256 - cut))


def rows_at(x: Rows, nodes: Tensor) -> Rows:
    return x.rows_at(nodes) if isinstance(x, Graph) else x.index_select(0, nodes)
