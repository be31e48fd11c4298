"""Ways to get some nodes' outputs in training. Each sampled sum is an unbiased estimate."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from tercet.graphs.inputs import Rows, count_rows, rows_at
from tercet.graphs.networks import Network
from tercet.graphs.plans import Plan
from tercet.graphs.shaping import keeping, places_among
from tercet.kernels.graph import Graph, offsets_of
from tercet.kernels.messages import aggregate
from tercet.kernels.rows import take_rows

# A part of the graph that is larger than this is not worth a copy.
_LARGEST_FIELD = 0.9


class FullBatch:
    """Exact. Nodes that are asked for again run on just the part of the graph that they hear."""

    def __init__(self, network: Network, x: Rows, graph: Graph, plan: Plan) -> None:
        self.network, self.x, self.graph, self.plan = network, x, network.ready(graph), plan
        self._fields = WeakIdKeyDictionary()

    def outputs(self, nodes: Tensor) -> Tensor:
        """Of distinct nodes."""
        return self.exact(nodes)

    def exact(self, nodes: Tensor) -> Tensor:
        if nodes not in self._fields or not self.network.is_local:
            self._fields[nodes] = None
        elif self._fields[nodes] is None:
            reached, part = self.field(nodes, len(self.graph.sources))
            is_small = len(reached) <= _LARGEST_FIELD * self.graph.rows
            self._fields[nodes] = (rows_at(self.x, reached), part) if is_small else ()
        if field := self._fields[nodes]:
            return self.network.forward(*field)[: len(nodes)]
        return take_rows(self.network.forward(self.x, self.graph), nodes)

    def field(self, nodes: Tensor, fanout: int) -> tuple[Tensor, Graph]:
        """The nodes that these hear, themselves first, by at most `fanout` edges into each."""
        reached, frontier, found = nodes, nodes, []
        for _ in range(self.network.hops):
            found.append(sample_edges(self.graph, frontier, fanout))
            ends = self.graph.sources[found[-1][0]].long().unique()
            frontier = ends[~torch.isin(ends, reached, assume_unique=True)]
            reached = torch.cat([reached, frontier])
        found.append((frontier[:0], torch.zeros_like(frontier), frontier[:0].float()))
        edges, counts, scales = map(torch.cat, zip(*found, strict=True))
        sources = places_among(reached, self.graph.sources[edges])
        part = self.graph.taking(edges, offsets_of(counts), sources, len(reached))
        return reached, part.weighted(part.weights * scales)


class Neighbours(FullBatch):
    """GraphSAGE's way: at most `fanout` edges into each node, hop by hop."""

    def outputs(self, nodes: Tensor) -> Tensor:
        reached, part = self.field(nodes, self.plan.fanout)
        return self.network.forward(rows_at(self.x, reached), part)[: len(nodes)]


class FastGCN(FullBatch):
    """Chen et al. 2018: each layer has one sample of nodes, drawn by their squared weights.

    Unlike in the paper, they come from the neighbours of the nodes above, and the first layer
    is exact. A layer has about `fanout` nodes for each of the batch.
    """

    def outputs(self, nodes: Tensor) -> Tensor:
        blocks, wanted = [], self.plan.fanout * len(nodes)
        for _ in self.network.stack[1:]:
            block, nodes = compacted(self.graph.rows_at(nodes))
            sources = block.sources.long()
            squares = block.weights.new_zeros(len(nodes))
            squares.index_put_((sources,), block.weights.square(), accumulate=True)
            chances = (squares * (wanted / squares.sum())).clamp_(max=1)
            is_kept = (torch.rand_like(chances) < chances)[sources]
            block, kept = compacted(
                keeping(block.weighted(block.weights / chances[sources]), is_kept)
            )
            blocks.append(block)
            nodes = nodes[kept]
        x = _first_layer(self, nodes)
        for layer, block in zip(self.network.stack[1:], reversed(blocks), strict=True):
            x = self.network.step(layer, x, block)
        return x


class ControlVariates(FullBatch):
    """Stochastic GCN, Chen et al. 2017: P H is taken as P' (H - old H) + P (old H).

    P' is sampled, and old H is each node's state when it was last computed. The error vanishes as
    training settles. The first layer's inputs never change, so it is exact.
    """

    def __init__(self, network: Network, x: Rows, graph: Graph, plan: Plan) -> None:
        super().__init__(network, x, graph, plan)
        with torch.no_grad():
            self.histories = list(network.eval().states(x, graph))[:-1]

    def outputs(self, nodes: Tensor) -> Tensor:
        levels = []
        for _ in self.histories:
            edges, counts, scales = sample_edges(self.graph, nodes, self.plan.fanout)
            ends = self.graph.sources[edges], self.graph.columns
            block, below = compacted(self.graph.taking(edges, offsets_of(counts), *ends))
            levels.append((nodes, block.weighted(block.weights * scales), below))
            nodes = below
        x = _first_layer(self, nodes)
        steps = zip(self.network.stack[1:], self.histories, reversed(levels), strict=True)
        for layer, history, (above, block, below) in steps:
            summed = aggregate(block, x - history[below]) + aggregate(
                self.graph.rows_at(above), history
            )
            history[below] = x.detach()
            x = self.network.step(layer, summed, _identity(summed))
        return x


def sample_edges(graph: Graph, nodes: Tensor, fanout: int) -> tuple[Tensor, Tensor, Tensor]:
    """Edges evenly spaced from a random start, each node's count, and each edge's inverse chance.

    A loop at the end of a node's edges is always taken as well.
    """
    starts, stops = graph.offsets[nodes], graph.offsets[nodes + 1]
    has_loop = stops > starts
    has_loop[has_loop.clone()] = graph.sources[stops[has_loop] - 1] == nodes[has_loop]
    others = stops - starts - has_loop.long()
    taken = others.clamp(max=fanout)
    rows = torch.repeat_interleave(counts := taken + has_loop)
    turns = torch.arange(len(rows), device=rows.device) - offsets_of(counts)[rows]
    shifts = (torch.rand(len(nodes), dtype=torch.float64, device=rows.device) * others).long()
    is_loop, spread, parts = turns == taken[rows], others[rows], taken.clamp(min=1)[rows]
    places = torch.where(is_loop, spread, (turns * spread + shifts[rows]) // parts)
    return starts[rows] + places, counts, (spread / parts).masked_fill_(is_loop, 1)


def compacted(graph: Graph) -> tuple[Graph, Tensor]:
    """With only the sources that it uses, and their old numbers."""
    used, sources = graph.sources.unique(return_inverse=True)
    return replace(graph, sources=sources.int(), columns=len(used), shared={}), used.long()


def _first_layer(sampler: FullBatch, nodes: Tensor) -> Tensor:
    block, below = compacted(sampler.graph.rows_at(nodes))
    return sampler.network.step(sampler.network.stack[0], rows_at(sampler.x, below), block)


def _identity(x: Tensor) -> Graph:
    steps = torch.arange(count_rows(x) + 1, device=x.device)
    return Graph(steps, steps[:-1].int(), len(x), x.new_ones(len(x)))


SAMPLERS: dict[str, type[FullBatch]] = {
    "full": FullBatch,
    "neighbours": Neighbours,
    "fastgcn": FastGCN,
    "control-variates": ControlVariates,
}
