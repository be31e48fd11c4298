"""GraphSAGE's learned summaries of a node's neighbours. A node without any gets zeros."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from tercet.graphs.inputs import Rows
from tercet.graphs.layers.base import Dense, matrix
from tercet.kernels.attention import softmax_of_scores
from tercet.kernels.blocks import recomputed
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate, aggregate_max, edge_dots
from tercet.kernels.rows import take_rows

# The size of the paper's sample of neighbours.
_LONGEST_SEQUENCE = 25
_NODES_A_BLOCK = 1 << 13


class Pool(nn.Module):
    """max(relu(Q h(u) + b)), in each column."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.dense = Dense(inputs, outputs)

    def forward(self, x: Rows, graph: Graph) -> Tensor:
        return aggregate_max(graph, self.dense.propagate(x).relu_())


class Attention(nn.Module):
    """sum(softmax(q(v) . k(u) / sqrt(d)) value(u)), as in a transformer."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.dense = Dense(inputs, 3 * outputs)

    def forward(self, x: Rows, graph: Graph) -> Tensor:
        queries, keys, values = self.dense.propagate(x).chunk(3, 1)
        scores = edge_dots(graph, keys, queries / keys.shape[1] ** 0.5)
        return aggregate(graph.weighted(softmax_of_scores(graph, scores)), values)


class Sequence(nn.Module):
    """An LSTM's last state over at most 25 neighbours: shuffled in training, else in order."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.dense, self.recurrent = Dense(inputs, 4 * outputs), matrix(outputs, 4 * outputs)

    def forward(self, x: Rows, graph: Graph) -> Tensor:
        sources, gates = graph.sources.long(), self.dense.propagate(x)
        if self.training:
            draws = torch.rand(len(sources), dtype=torch.float64, device=sources.device)
            sources = sources[(graph.targets + draws).argsort()]
        degrees, nodes = graph.degrees.sort(descending=True, stable=True)
        size = max(_NODES_A_BLOCK, graph.rows // 8)
        blocks = list(zip(graph.offsets[nodes].split(size), degrees.split(size), strict=True))
        steps = (partial(_last_states, sources, *block) for block in blocks)
        states = [recomputed(f, gates, self.recurrent, is_worth_it=len(blocks) > 1) for f in steps]
        return take_rows(torch.cat(states), nodes.argsort())


def _last_states(
    sources: Tensor, starts: Tensor, degrees: Tensor, gates: Tensor, recurrent: Tensor
) -> Tensor:
    """`degrees` fall, so the nodes that have a neighbour left are always the first ones."""
    state = memory = gates.new_zeros(len(starts), len(recurrent))
    lengths = degrees.clamp(max=_LONGEST_SEQUENCE)
    counts = [int((lengths > step).sum()) for step in range(int(lengths[:1].sum()))]
    if not counts:
        return state
    # A longer list is thinned evenly.
    edges = [starts[:n] + step * degrees[:n] // lengths[:n] for step, n in enumerate(counts)]
    finished = []
    for inputs in take_rows(gates, sources[torch.cat(edges)]).split(counts):
        state, done = state.split([len(inputs), len(state) - len(inputs)])
        finished.append(done)
        admit, keep, content, show = inputs.addmm(state, recurrent).chunk(4, 1)
        memory = keep.sigmoid() * memory[: len(inputs)] + admit.sigmoid() * content.tanh()
        state = show.sigmoid() * memory.tanh()
    return torch.cat([state, *reversed(finished)])


AGGREGATORS: dict[str, Callable[[int, int], nn.Module]] = {
    "pool": Pool,
    "lstm": Sequence,
    "attention": Attention,
}
