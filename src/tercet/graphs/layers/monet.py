from dataclasses import replace

import torch
from torch import Tensor, nn

from tercet.graphs.inputs import Rows, project
from tercet.graphs.layers.base import Layer, matrix, side_by_side, zeros
from tercet.graphs.shaping import averaging, inverse, with_loops
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate


class MoNet(Layer):
    """h'(v) = mean(sum(gaussian_k(c(u, v)) W_k h(u) for k below `kernels`) for u in N(v) and v)

    Monti et al. 2017. An edge's coordinates c are d(u)^-1/2 and d(v)^-1/2. Each Gaussian has a
    learned centre and diagonal spread.
    """

    def __init__(self, inputs: int, outputs: int, kernels: int = 3) -> None:
        super().__init__()
        self.weight, self.bias = matrix(inputs, outputs, count=kernels), zeros(outputs)
        self.centres, self.log_spreads = nn.Parameter(torch.rand(kernels, 2)), zeros(kernels, 2)

    @staticmethod
    def prepare(graph: Graph) -> Graph:
        graph = averaging(with_loops(graph))
        scales = inverse(graph.degrees.to(graph.weights.dtype), 0.5)
        return replace(graph, coordinates=scales[graph.edge_index.T])

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        assert graph.coordinates is not None
        places, sharpness = graph.coordinates.to(self.centres), (-2 * self.log_spreads).exp()
        # The squared distance is expanded into products, which hold one number for each kernel.
        pull = sharpness * self.centres
        powers = (
            places @ pull.T - (places.square() @ sharpness.T + (pull * self.centres).sum(1)) / 2
        )
        weights = powers.exp() * graph.weights[:, None]
        out = aggregate(graph.weighted(weights), project(x, side_by_side(self.weight)))
        return out.view(len(out), len(self.weight), -1).sum(1).add_(self.bias)
