from torch import Tensor

from tercet.graphs.inputs import Rows, project, sum_projected
from tercet.graphs.layers.base import Layer, matrix, zeros
from tercet.graphs.shaping import averaging
from tercet.kernels.graph import Graph


class MeanLayer(Layer):
    """h'(v) = W mean(h(u) for u in N(v)) + B h(v)

    The basic form of neighbourhood aggregation. Edge weights make the mean a weighted one.
    """

    prepare = staticmethod(averaging)

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.own = matrix(inputs, outputs), matrix(inputs, outputs)
        self.bias = zeros(outputs)

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        return sum_projected(graph, x, self.weight).add_(project(x, self.own)).add_(self.bias)
