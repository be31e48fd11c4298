"""Vectors whose dot products come nearest, in least squares, to a matrix of similarities.

The best vectors of a symmetric matrix are its leading eigenvectors. Those of a directed graph are
its singular vectors, so a node's vector has one half for each end of an edge.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from tercet.errors import SettingError
from tercet.graphs.shallow.embedding import Embedding, ShallowPlan
from tercet.graphs.shaping import averaging
from tercet.kernels.graph import Graph
from tercet.kernels.messages import reverse, sums
from tercet.training.modules import seeded

_ROUNDS, _SPARE_VECTORS = 10, 16


def factorise_adjacency(graph: Graph, is_directed: bool, plan: ShallowPlan, _: object) -> Embedding:
    """The similarity is the weight of the edge, A."""
    return factorise_hops(graph, is_directed, replace(plan, hops=1), None)


def factorise_hops(graph: Graph, is_directed: bool, plan: ShallowPlan, _: object) -> Embedding:
    """The similarity is the mean of A P^k for k below `hops`, where P is a random walk's step.

    That is how much flows from u to v in 1 to `hops` steps, if each edge starts with its weight.
    """
    if is_directed and plan.dim % 2:
        raise SettingError("dim must be even: a directed graph has half for each end of an edge.")
    graph = graph.weighted(graph.weights / graph.weights.double().mean().float())
    step = averaging(graph)

    def spread(along: Graph, x: Tensor) -> Tensor:
        total = x
        for _ in range(plan.hops - 1):
            total = x + sums(along, total)
        return total / plan.hops

    def times(x: Tensor) -> Tensor:
        return sums(graph, spread(step, x))

    def transposed_times(x: Tensor) -> Tensor:
        return (
            spread(step.derived(reverse), sums(graph.derived(reverse), x))
            if is_directed
            else times(x)
        )

    # Halko et al. 2011. It finds eigenvalues of both signs, and only the positive ones serve.
    with seeded(plan.seed, graph.offsets.device):
        width = min((plan.dim // 2 if is_directed else 2 * plan.dim) + _SPARE_VECTORS, graph.rows)
        basis = torch.randn(graph.rows, width, device=graph.offsets.device)
    for _ in range(_ROUNDS):
        basis = torch.linalg.qr(
            times(transposed_times(basis) if is_directed else basis)
        ).Q.contiguous()
    if is_directed:
        right, values, left = torch.linalg.svd(transposed_times(basis), full_matrices=False)
        starts, ends = (_leading(part, values, plan.dim // 2) for part in (basis @ left.T, right))
        return Embedding(torch.cat([starts, ends], 1), starts, ends)
    values, mixes = torch.linalg.eigh(basis.T @ times(basis))
    vectors = _leading(basis @ mixes.flip(1), values.flip(0).relu(), plan.dim)
    return Embedding(vectors, vectors, vectors)


def _leading(vectors: Tensor, values: Tensor, count: int) -> Tensor:
    scaled = (vectors * values.sqrt())[:, :count]
    return pad(scaled, (0, count - scaled.shape[1]))
