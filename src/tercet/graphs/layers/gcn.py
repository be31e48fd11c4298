from torch import Tensor

from tercet.graphs.inputs import Rows, sum_projected
from tercet.graphs.layers.base import Layer, matrix, zeros
from tercet.graphs.shaping import symmetric, with_loops
from tercet.kernels.graph import Graph


class GCN(Layer):
    """h'(v) = W sum(h(u) / sqrt(d(u) d(v)) for u in N(v) and v)

    Kipf and Welling 2017. The degrees d count each node's loop, and any edge weights.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = matrix(inputs, outputs), zeros(outputs)

    @staticmethod
    def prepare(graph: Graph) -> Graph:
        return symmetric(with_loops(graph))

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        return sum_projected(graph, x, self.weight).add_(self.bias)
