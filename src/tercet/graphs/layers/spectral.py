import numpy as np
import torch
from torch import Tensor

from tercet.errors import TooLargeError
from tercet.graphs.inputs import Rows, project
from tercet.graphs.layers.base import Layer, matrix, side_by_side, zeros
from tercet.graphs.matrices import as_matrix
from tercet.graphs.shaping import symmetric, without_loops
from tercet.kernels.graph import Graph

_MOST_NODES_DENSE = 5_000
_MOST_NUMBERS = 1 << 24


class Spectral(Layer):
    """H' = H B + sum(U diag(g_k(eigenvalues)) U^T H W_k for k below `knots`)

    Bruna et al. 2014. U holds the normalised Laplacian's eigenvectors: all, or those of the lowest
    `frequencies`. The g_k are hat functions that fade out at the last of them. The filter is thus a
    function of the eigenvalue, and carries over to another graph. Edges count in both directions.
    """

    is_local = False

    def __init__(
        self, inputs: int, outputs: int, knots: int = 3, frequencies: int | None = None
    ) -> None:
        super().__init__()
        self.frequencies, self.bias = frequencies, zeros(outputs)
        self.weight, self.own = matrix(inputs, outputs, count=knots), matrix(inputs, outputs)

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        knots, count = len(self.weight), min(self.frequencies or graph.rows, graph.rows)
        values, vectors = (part.to(self.weight) for part in graph.derived(_spectrum, count))
        places = values[:, None] * (knots / values[-1].clamp(min=1e-3))
        hats = (1 - (places - torch.arange(knots, device=places.device)).abs()).relu()
        spectra = (vectors.T @ project(x, side_by_side(self.weight))).unflatten(1, (knots, -1))
        return project(x, self.own).addmm(vectors, (hats[:, :, None] * spectra).sum(1)) + self.bias


def _spectrum(graph: Graph, count: int) -> tuple[Tensor, Tensor]:
    """The lowest eigenvalues, rising, and their vectors."""
    from scipy.sparse.linalg import eigsh  # It is slow to import.

    if graph.rows > _MOST_NODES_DENSE and graph.rows * count > _MOST_NUMBERS:
        raise TooLargeError(
            f"{count:,} eigenvectors of {graph.rows:,} nodes are past the limit of "
            f"{_MOST_NUMBERS:,} numbers. ChebNet needs none."
        )
    graph = without_loops(graph)
    ends = torch.cat([graph.edge_index, graph.edge_index.flip(0)], 1)
    adjacency = as_matrix(symmetric(Graph.of(ends, graph.rows, graph.weights.detach().repeat(2))))
    if graph.rows <= _MOST_NODES_DENSE:
        values, vectors = torch.linalg.eigh(torch.from_numpy(adjacency.toarray()))
    else:
        start = np.random.default_rng(0).random(graph.rows, adjacency.dtype)
        values, vectors = map(torch.from_numpy, eigsh(adjacency, count, which="LA", v0=start))
    return 1 - values[-count:].flip(0), vectors[:, -count:].flip(1).contiguous()
