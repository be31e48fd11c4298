"""Sums, maxima and dot products along a graph's edges, with no vector held for each edge.

A sum and a dot product are two views of one form, sum over edges of weight * <source, factor,
target>. So each one's gradients are made of the two.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from tercet.errors import DataError
from tercet.kernels import loops
from tercet.kernels.buffers import new_floats
from tercet.kernels.dispatch import Differentiable, loop_applies
from tercet.kernels.graph import Graph, grouped

_NUMBERS_A_TWIN_BLOCK = 1 << 24
_NO_IDS = torch.empty(0, dtype=torch.int32)


def aggregate(graph: Graph, x: Tensor, factors: Tensor | None = None) -> Tensor:
    """Row v is the sum over its edges of weight * x[source], times factors[kind] if given.

    With weights [edges, heads], each head weighs an equal part of a row.
    """
    _require_rows(x, graph.columns)
    if len(graph.weights) != len(graph.sources) or x.shape[1] % graph.weights.shape[1:].numel():
        raise DataError(
            "Give each edge a weight, or one for each of some heads that part x evenly."
        )
    if factors is not None:
        require_kinds(graph, len(factors))
        if factors.shape[1:] != x.shape[1:]:
            raise DataError("The factors must be as wide as x.")
    return _Aggregate.of(graph, x, graph.weights, factors)


def edge_dots(graph: Graph, x: Tensor, y: Tensor, heads: int = 1) -> Tensor:
    """[edges, heads] dot products of each part of x[source] and y[target]."""
    _require_rows(x, graph.columns)
    _require_rows(y, graph.rows)
    return _EdgeDots.of(graph, x, y, heads)


def aggregate_max(graph: Graph, x: Tensor) -> Tensor:
    """Row v is the largest of its sources' numbers in each column, or zero if it has none."""
    _require_rows(x, graph.columns)
    return _Largest.of(graph, x.contiguous()) if loop_applies(x) else aggregate_max_twin(graph, x)


def sum_by_source(graph: Graph, values: Tensor) -> Tensor:
    """[columns, d] sums of `values` [edges, d]."""
    return aggregate(graph.structural(_edges_by_source), values)


def require_kinds(graph: Graph, count: int) -> None:
    if graph.kinds is None:
        raise DataError("A relational layer needs edge_type.")
    low, high = graph.structural(_range_of_kinds)
    if not 0 <= low <= high < count:
        raise DataError(f"edge_type must number its relations from 0 to {count - 1:,}.")


def reverse(graph: Graph) -> Graph:
    """The same edges, from target to source."""
    backward, order = graph.structural(_by_source)
    return backward.weighted(graph.weights.detach().index_select(0, order))


def sums(graph: Graph, x: Tensor, factors: Tensor | None = None, order: Tensor = _NO_IDS) -> Tensor:
    """`aggregate` without gradients. An `order` gives each edge's place among the weights."""
    if not loop_applies(x):
        return sums_twin(graph.weighted(graph.weights[order]) if len(order) else graph, x, factors)
    weights, out = graph.weights.float().contiguous(), new_floats(x, graph.rows, x.shape[1])
    edges = graph.offsets, graph.sources, weights[:, None] if weights.ndim == 1 else weights, order
    loops.messages.sums(*edges, *_optional(graph, factors, x), x.contiguous(), out)
    return out


def _sums_backward(graph: Graph, y: Tensor, factors: Tensor | None = None) -> Tensor:
    """Weights that have heads serve once, so they are read in place and not copied in order."""
    if graph.weights.shape[1:].numel() == 1:
        return sums(graph.derived(reverse), y, factors)
    backward, order = graph.structural(_by_source)
    return sums(backward.weighted(graph.weights), y, factors, order)


def sums_twin(graph: Graph, x: Tensor, factors: Tensor | None = None) -> Tensor:
    out = x.new_zeros(graph.rows, x.shape[1])
    for edges, messages in _message_blocks(graph, x, factors):
        weights = graph.weights[edges].reshape(len(messages), -1, 1).to(x.dtype)
        weighed = (messages.unflatten(1, (weights.shape[1], -1)) * weights).flatten(1)
        # Unlike index_add_, this sums in a fixed order on a GPU.
        out.index_put_((graph.targets[edges],), weighed, accumulate=True)
    return out


def dots(graph: Graph, x: Tensor, y: Tensor, heads: int, factors: Tensor | None = None) -> Tensor:
    if not loop_applies(x):
        return dots_twin(graph, x, y, heads, factors)
    out, rows = new_floats(x, len(graph.sources), heads), (x.contiguous(), y.contiguous())
    loops.messages.dots(graph.offsets, graph.sources, *_optional(graph, factors, x), *rows, out)
    return out


def dots_twin(
    graph: Graph, x: Tensor, y: Tensor, heads: int, factors: Tensor | None = None
) -> Tensor:
    out = x.new_empty(len(graph.sources), heads)
    for edges, messages in _message_blocks(graph, x, factors):
        out[edges] = (messages * y[graph.targets[edges]]).unflatten(1, (heads, -1)).sum(2)
    return out


def aggregate_max_twin(graph: Graph, x: Tensor) -> Tensor:
    with torch.no_grad():
        best = x.new_full((graph.rows, x.shape[1]), -torch.inf)
        winners = torch.zeros_like(best, dtype=torch.int64)
        for edges, messages in _message_blocks(graph, x, None):
            best.scatter_reduce_(
                0, graph.targets[edges, None].long().expand_as(messages), messages, "amax"
            )
        for edges, messages in _message_blocks(graph, x, None):
            targets = graph.targets[edges].long()
            sources = graph.sources[edges, None].long() * (messages == best[targets])
            winners.scatter_reduce_(0, targets[:, None].expand_as(sources), sources, "amax")
    return x.gather(0, winners).where(graph.degrees[:, None] > 0, 0)


def _message_blocks(
    graph: Graph, x: Tensor, factors: Tensor | None
) -> Iterator[tuple[slice, Tensor]]:
    size = max(_NUMBERS_A_TWIN_BLOCK // x.shape[1], 1)
    for start in range(0, len(graph.sources), size):
        messages = x[graph.sources[edges := slice(start, start + size)]]
        if factors is not None and graph.kinds is not None:
            messages = messages * factors[graph.kinds[edges]]
        yield edges, messages


def _optional(graph: Graph, factors: Tensor | None, x: Tensor) -> tuple[Tensor | None, Tensor]:
    """Empty arrays stand for none, so that one compiled loop serves both cases."""
    if factors is None:
        return _NO_IDS, x.new_empty(0, 0)
    return graph.kinds, factors.float().contiguous()


def _require_rows(x: Tensor, count: int) -> None:
    if x.ndim != 2 or x.shape[0] != count or not x.is_floating_point():
        raise DataError(f"The graph needs {count:,} rows of floats, not {x.dtype} {[*x.shape]}.")


def _range_of_kinds(graph: Graph) -> tuple[int, int]:
    assert graph.kinds is not None
    return (int(graph.kinds.min()), int(graph.kinds.max())) if len(graph.kinds) else (0, 0)


def _regrouped(
    graph: Graph, keys: Tensor, count: int, ends: Tensor, columns: int, kinds: Tensor | None
) -> tuple[Graph, Tensor]:
    """The edges in rows by `keys`, without weights, and the order that they are now in."""
    offsets, order = grouped(keys, count)
    kinds = None if kinds is None else kinds.index_select(0, order)
    return Graph(offsets, ends.index_select(0, order), columns, torch.empty(0), kinds), order


def _by_source(graph: Graph) -> tuple[Graph, Tensor]:
    return _regrouped(graph, graph.sources, graph.columns, graph.targets, graph.rows, graph.kinds)


def _by_kind(graph: Graph, count: int) -> tuple[Graph, Tensor]:
    assert graph.kinds is not None
    return _regrouped(graph, graph.kinds, count, graph.sources, graph.columns, graph.targets)


def _edges_by_source(graph: Graph) -> Graph:
    backward, order = graph.structural(_by_source)
    return Graph(backward.offsets, order, len(order), torch.ones(len(order), device=order.device))


class _Aggregate(Differentiable):
    @staticmethod
    def forward(
        ctx: Any, graph: Graph, x: Tensor, weights: Tensor, factors: Tensor | None
    ) -> Tensor:
        is_x_needed = any(ctx.needs_input_grad[2:])
        ctx.graph = graph
        ctx.save_for_backward(x if is_x_needed else None, factors)
        return sums(graph, x, factors)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        graph, (x, factors), slopes = ctx.graph, ctx.saved_tensors, slopes.contiguous()
        weights, (_, for_x, for_weights, for_factors) = graph.weights, ctx.needs_input_grad
        found: list[Tensor | None] = [None] * 4
        if for_x:
            found[1] = _sums_backward(graph, slopes, factors)
        if for_weights:
            found[2] = dots(graph, x, slopes, weights.shape[1:].numel(), factors).view_as(weights)
        if for_factors:
            by_kind, order = graph.structural(_by_kind, len(factors))
            found[3] = sums(by_kind.weighted(weights), x, slopes, order)
        return tuple(found)


class _EdgeDots(Differentiable):
    @staticmethod
    def forward(ctx: Any, graph: Graph, x: Tensor, y: Tensor, heads: int) -> Tensor:
        ctx.graph = graph
        ctx.save_for_backward(x, y)
        return dots(graph, x, y, heads)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, slopes: Tensor) -> tuple[None, Tensor, Tensor, None]:
        (x, y), graph = ctx.saved_tensors, ctx.graph.weighted(slopes)
        return None, _sums_backward(graph, y), sums(graph, x), None


class _Largest(Differentiable):
    @staticmethod
    def forward(ctx: Any, graph: Graph, x: Tensor) -> Tensor:
        out, winners = (new_floats(x, graph.rows, x.shape[1]) for _ in range(2))
        loops.messages.largest(graph.offsets, graph.sources, x, out, winners)
        ctx.graph, ctx.winners = graph, winners.view(torch.int32)
        return out

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[None, Tensor]:
        graph = ctx.graph
        if not (has_edges := graph.degrees > 0).all():
            slopes = slopes * has_edges[:, None]
        out = new_floats(slopes, graph.columns, slopes.shape[1]).zero_()
        return None, out.scatter_add_(0, ctx.winners, slopes)
