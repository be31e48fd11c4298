import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from tercet.errors import DataError
from tercet.graphs.inputs import Rows
from tercet.graphs.layers.base import Layer
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate


class Gated(Layer):
    """h'(v) = GRU(h(v), W sum(h(u) for u in N(v))), `steps` times with the same weights

    Li et al. 2016. Dense inputs are padded with zeros to `width`. The GRU starts by passing its
    messages on and keeping 1 / `steps` of its state, so that a signal lasts through every step.
    """

    def __init__(self, width: int, steps: int) -> None:
        super().__init__()
        self.hops, self.cell = steps, nn.GRUCell(width, width)
        self.weight = nn.Parameter(torch.eye(width))
        with torch.no_grad():
            for parameter in self.cell.parameters():
                parameter.mul_(0.2 / steps if parameter.ndim == 2 else 0)
            self.cell.weight_ih[2 * width :] += torch.eye(width)
            self.cell.bias_ih[width : 2 * width] = -math.log(max(steps - 1, 1))

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        if isinstance(x, Graph) or x.shape[1] > len(self.weight):
            raise DataError(f"This layer takes dense rows of at most {len(self.weight)} numbers.")
        state = pad(x, (0, len(self.weight) - x.shape[1]))
        for _ in range(self.hops):
            state = self.cell(aggregate(graph, state) @ self.weight, state)
        return state
