"""Graphs as SciPy's sparse matrices."""

from typing import Any

from tercet.kernels.graph import Graph


def as_matrix(graph: Graph) -> Any:
    """[targets, sources], with the weights of parallel edges summed."""
    from scipy import sparse  # It is slow to import.

    parts = (part.numpy(force=True) for part in (graph.weights, graph.sources, graph.offsets))
    matrix = sparse.csr_array(tuple(parts), (graph.rows, graph.columns), copy=True)
    matrix.sum_duplicates()
    return matrix
