from torch import Tensor

from tercet.graphs.inputs import Rows, project
from tercet.graphs.layers.base import Layer, matrix, side_by_side, zeros
from tercet.graphs.shaping import symmetric, without_loops
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate


class ChebNet(Layer):
    """H' = sum(T_k(L - I) H W_k for k below `terms`), with Chebyshev's polynomials T_k

    Defferrard et al. 2016. L is the normalised Laplacian, whose eigenvalues lie in [0, 2].
    """

    def __init__(self, inputs: int, outputs: int, terms: int = 3) -> None:
        super().__init__()
        self.hops = terms - 1
        self.weight, self.bias = matrix(inputs, outputs, count=terms), zeros(outputs)

    @staticmethod
    def prepare(graph: Graph) -> Graph:
        graph = symmetric(without_loops(graph))
        return graph.weighted(-graph.weights)

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        # Clenshaw's recurrence starts from the products, so sparse features stay sparse.
        *terms, current = project(x, side_by_side(self.weight)).chunk(len(self.weight), 1)
        later: Tensor | int = 0
        for k, term in reversed(list(enumerate(terms))):
            current, later = term + (2 if k else 1) * aggregate(graph, current) - later, current
        return current + self.bias
