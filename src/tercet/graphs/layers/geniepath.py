from functools import partial

import torch
from torch import Tensor, nn

from tercet.graphs.inputs import Rows
from tercet.graphs.layers.base import Dense, Layer, matrix
from tercet.graphs.shaping import with_loops
from tercet.kernels.attention import softmax_of_scores
from tercet.kernels.blocks import recomputed
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate
from tercet.kernels.rows import take_rows

_EDGES_A_BLOCK = 1 << 16


class GeniePath(Layer):
    """Attention picks among the neighbours, and an LSTM's gates pick what to keep of each hop

    Liu et al. 2019. Each of the `steps` has its own weights. Edge weights are ignored.
    """

    prepare = staticmethod(with_loops)

    def __init__(self, inputs: int, outputs: int, steps: int = 2) -> None:
        super().__init__()
        self.hops, self.start = steps, Dense(inputs, outputs)
        self.steps = nn.ModuleList(_Step(outputs) for _ in range(steps))

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        state = self.start.propagate(x)
        memory = torch.zeros_like(state)
        for step in self.steps:
            state, memory = step(state, memory, graph)
        return state


class _Step(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.source, self.target, self.weight = (matrix(width, width) for _ in range(3))
        self.direction, self.gates = matrix(width, 1), Dense(width, 4 * width)
        with torch.no_grad():
            # Half-shut gates would shrink the state fourfold at each step.
            self.gates.bias[: 3 * width] = 2

    def forward(self, state: Tensor, memory: Tensor, graph: Graph) -> tuple[Tensor, Tensor]:
        inputs, size = (
            (state @ self.source, state @ self.target, self.direction),
            max(graph.rows, _EDGES_A_BLOCK),
        )
        blocks = list(zip(graph.sources.split(size), graph.targets.split(size), strict=True))
        scores = [
            recomputed(partial(_scores, *ends), *inputs, is_worth_it=len(blocks) > 1)
            for ends in blocks
        ]
        shares = softmax_of_scores(graph, torch.cat(scores))
        gathered = (aggregate(graph.weighted(shares), state) @ self.weight).tanh()
        admit, keep, show, content = self.gates.propagate(gathered).chunk(4, 1)
        memory = keep.sigmoid() * memory + admit.sigmoid() * content.tanh()
        return show.sigmoid() * memory.tanh(), memory


def _scores(
    sources: Tensor, targets: Tensor, by_source: Tensor, by_target: Tensor, direction: Tensor
) -> Tensor:
    summed = take_rows(by_source, sources.long()) + take_rows(by_target, targets.long())
    return summed.tanh() @ direction
