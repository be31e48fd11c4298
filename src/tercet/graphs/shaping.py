"""What layers do to a graph before they use it: loops, and normalised weights."""

from dataclasses import replace

import torch
from torch import Tensor

from tercet.kernels.graph import Graph, offsets_of
from tercet.kernels.messages import aggregate
from tercet.kernels.relational import run_totals


def strengths(graph: Graph) -> Tensor:
    """The sum of the weights into each node."""
    return aggregate(graph, graph.weights.new_ones(graph.columns, 1))[:, 0]


def inverse(values: Tensor, power: float = 1) -> Tensor:
    """`values ** -power`, and 1 for zero, whose edges weigh nothing anyway."""
    return values.where(values != 0, 1).pow(-power)


def averaging(graph: Graph) -> Graph:
    return graph.weighted(graph.weights * inverse(strengths(graph))[graph.targets])


def averaging_by_kind(graph: Graph) -> Graph:
    """The weights of each relation into each node sum to 1."""
    return graph.weighted(graph.weights * inverse(run_totals(graph)))


def symmetric(graph: Graph) -> Graph:
    """D^-1/2 A D^-1/2. A node that nothing reaches sends nothing."""
    totals = strengths(graph)
    scales = inverse(totals, 0.5) * (totals != 0)
    return graph.weighted(scales[graph.sources] * graph.weights * scales[graph.targets])


def keeping(graph: Graph, is_kept: Tensor) -> Graph:
    edges = is_kept.nonzero()[:, 0]
    offsets = offsets_of(is_kept)[graph.offsets]
    return graph.taking(edges, offsets, graph.sources[edges], graph.columns)


def places_among(nodes: Tensor, wanted: Tensor) -> Tensor:
    """Where each of the `wanted` is among some distinct nodes."""
    known, places = nodes.sort()
    return places[torch.searchsorted(known, wanted.long())]


def without_loops(graph: Graph) -> Graph:
    is_loop = graph.sources == graph.targets
    return keeping(graph, ~is_loop) if is_loop.any() else graph


def with_loops(graph: Graph) -> Graph:
    """Each node's last edge is its one loop, of the weight that it had or else 1."""
    nodes = torch.arange(graph.rows, dtype=torch.int32, device=graph.sources.device)
    is_loop, rest = graph.sources == graph.targets, without_loops(graph)
    loops = graph.weights.new_ones(graph.rows).index_put(
        (graph.sources[is_loop],), graph.weights[is_loop]
    )
    ends = (torch.cat([end, nodes]) for end in (rest.sources, rest.targets))
    return Graph.joining(
        next(ends), next(ends), (graph.rows,) * 2, torch.cat([rest.weights, loops])
    )


def prepared(graph: Graph) -> Graph:
    return replace(graph, is_prepared=True)
