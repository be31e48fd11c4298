"""Features for nodes that have none. A graph's rows list each node's neighbours, rising."""

import torch
from torch import Tensor

from tercet.graphs.missing_edges import has_edges
from tercet.graphs.shaping import averaging, without_loops
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate

STRUCTURE = ("degree", "degree of neighbours", "clustering")

_NEIGHBOURS_PAIRED = 12
_NODES_A_BLOCK = 1 << 14


def describe_nodes(graph: Graph) -> Tensor:
    """[nodes, 3] as in `STRUCTURE`. Degrees are logarithms."""
    graph = without_loops(graph)
    graph = graph.weighted(torch.ones_like(graph.weights))
    degrees = graph.degrees.float().log1p()[:, None]
    nodes = torch.arange(graph.rows, device=degrees.device)
    shares = torch.cat([_clustering(graph, some) for some in nodes.split(_NODES_A_BLOCK)])
    return torch.cat([degrees, aggregate(averaging(graph), degrees), shares[:, None]], 1)


def _clustering(graph: Graph, nodes: Tensor) -> Tensor:
    """The share of the pairs of neighbours that are linked, among at most 12 evenly spaced."""
    degrees = graph.degrees[nodes]
    taken = degrees.clamp(max=_NEIGHBOURS_PAIRED)
    turns = torch.triu_indices(_NEIGHBOURS_PAIRED, _NEIGHBOURS_PAIRED, 1, device=nodes.device).T
    rows, pairs = (turns[:, 1] < taken[:, None]).nonzero().unbind(1)
    places = (
        graph.offsets[nodes[rows], None] + turns[pairs] * degrees[rows, None] // taken[rows, None]
    )
    linked = rows[has_edges(graph, graph.sources[places].long())].bincount(minlength=len(nodes))
    return linked / (taken * (taken - 1) / 2).clamp(min=1)
