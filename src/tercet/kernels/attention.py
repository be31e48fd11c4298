"""The softmax over the edges into each node."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import leaky_relu

from tercet.kernels import loops
from tercet.kernels.buffers import new_floats
from tercet.kernels.dispatch import Differentiable, loop_applies
from tercet.kernels.graph import Graph
from tercet.kernels.messages import sum_by_source


def edge_softmax(
    graph: Graph, by_source: Tensor, by_target: Tensor, by_edge: Tensor | None, leak: float
) -> Tensor:
    """[edges, heads] shares. A logit is the leaky ReLU of the sum of an edge's three terms."""
    if not loop_applies(by_source):
        return edge_softmax_twin(graph, by_source, by_target, by_edge, leak)
    assert (len(by_source), len(by_target)) == (graph.columns, graph.rows)
    terms = by_source, by_target, by_source.new_empty(0, 0) if by_edge is None else by_edge
    return _EdgeSoftmax.of(graph, float(leak), *(term.contiguous() for term in terms))


def softmax_of_scores(graph: Graph, scores: Tensor) -> Tensor:
    by_source, by_target = (
        scores.new_zeros(n, scores.shape[1]) for n in (graph.columns, graph.rows)
    )
    return edge_softmax(graph, by_source, by_target, scores, 1)


def edge_softmax_twin(
    graph: Graph, by_source: Tensor, by_target: Tensor, by_edge: Tensor | None, leak: float
) -> Tensor:
    targets = graph.targets.long()
    scores = by_source[graph.sources] + by_target[targets]
    logits = leaky_relu(scores if by_edge is None else scores + by_edge, leak)
    tops = torch.full_like(by_target, -torch.inf)
    tops.scatter_reduce_(0, targets[:, None].expand_as(logits), logits.detach(), "amax")
    powers = (logits - tops[targets]).exp()
    return powers / torch.zeros_like(tops).index_put((targets,), powers, accumulate=True)[targets]


class _EdgeSoftmax(Differentiable):
    @staticmethod
    def forward(ctx: Any, graph: Graph, leak: float, *terms: Tensor) -> Tensor:
        shares = new_floats(terms[0], len(graph.sources), terms[0].shape[1])
        loops.attention.shares(graph.offsets, graph.sources, *terms, leak, shares)
        ctx.graph, ctx.leak = graph, leak
        ctx.save_for_backward(*terms, shares)
        return shares

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        graph, (*terms, shares) = ctx.graph, ctx.saved_tensors
        by_edge, by_target = new_floats(shares, *shares.shape), torch.empty_like(terms[1])
        arrays = shares, slopes.contiguous(), by_edge, by_target
        loops.attention.slopes(graph.offsets, graph.sources, *terms, ctx.leak, *arrays)
        by_source = sum_by_source(graph, by_edge)
        return None, None, by_source, by_target, by_edge if ctx.needs_input_grad[4] else None
