"""Sums of a term over the dimensions of query and candidate pairs."""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from tercet.kernels import loops
from tercet.kernels.dispatch import Differentiable, loop_applies, triton_applies
from tercet.kernels.matmul import row_products
from tercet.kernels.norms import squared_lengths
from tercet.kernels.terms import TINY, Term

_TWIN_CHUNK_NUMBERS = 1 << 25


def pair_sums(term: Term, queries: Tensor, candidates: Tensor, index: Tensor | None) -> Tensor:
    """[B, K] sums for queries [B, d].

    With no index, every query meets all K rows of `candidates`. With an index [B, K], query i
    meets the rows `index[i]`. On the CPU no B x K x d tensor is built.
    """
    if index is None and term is Term.PRODUCT:
        return row_products(queries, candidates)
    if index is None and term is Term.SQUARED:
        return _expanded_squares(queries, candidates)
    if index is None and triton_applies(queries):
        return _AllPairsOnGpu.of(int(term), queries, candidates)
    # A lone query is a prediction, which is not worth loading Numba for.
    if not loop_applies(queries) or len(queries) == 1:
        return pair_sums_twin(term, queries, candidates, index)
    if index is None:
        return _tiled(term, queries, candidates)
    arrays = queries.contiguous(), candidates.contiguous(), index.contiguous()
    return _OwnPairs.of(int(term), *arrays)


def pair_sums_twin(term: Term, queries: Tensor, candidates: Tensor, index: Tensor | None) -> Tensor:
    width = len(candidates) if index is None else index.shape[1]
    step = max(1, _TWIN_CHUNK_NUMBERS // (width * queries.shape[1]))
    sums = []
    for start in range(0, len(queries), step):
        others = candidates if index is None else candidates[index[start : start + step]]
        sums.append(_terms(term, queries[start : start + step, None], others).sum(-1))
    return torch.cat(sums)


def _terms(term: Term, x: Tensor, y: Tensor) -> Tensor:
    match term:
        case Term.PRODUCT:
            return x * y
        case Term.SQUARED:
            return (x - y).square()
        case Term.ABSOLUTE:
            return (x - y).abs()
        case Term.MODULUS:
            squares = (x - y).square()
            return (squares[..., 0::2] + squares[..., 1::2] + TINY).sqrt()
        case Term.LOG_SUM:
            return (x + y).log()


def _expanded_squares(queries: Tensor, candidates: Tensor) -> Tensor:
    """|q|^2 - 2 q.c + |c|^2, copying the candidates only where the B x K result is larger."""
    if len(queries) < queries.shape[1] // 2:
        lengths = squared_lengths(queries) + squared_lengths(candidates).T
        return lengths.add(row_products(queries, candidates), alpha=-2)

    def with_length(vectors: Tensor, factor: float) -> list[Tensor]:
        length = squared_lengths(vectors)
        return [vectors if factor == 1 else vectors * factor, length, torch.ones_like(length)]

    vectors, length, one = with_length(candidates, 1)
    return row_products(
        torch.cat(with_length(queries, -2), 1), torch.cat([vectors, one, length], 1)
    )


def _tiled(term: Term, queries: Tensor, candidates: Tensor) -> Tensor:
    if missing := -queries.shape[1] % loops.tiles.STEP:
        adds_nothing = 0.5 if term is Term.LOG_SUM else 0.0
        queries = pad(queries, (0, missing), value=adds_nothing)
        candidates = pad(candidates, (0, missing), value=adds_nothing)
    arrays = queries.contiguous(), candidates.T.contiguous()
    return _AllPairs.of(int(term), *arrays)


class _OwnPairs(Differentiable):
    @staticmethod
    def forward(ctx: Any, term: int, queries: Tensor, candidates: Tensor, index: Tensor) -> Tensor:
        ctx.term = term
        ctx.save_for_backward(queries, candidates, index)
        sums = queries.new_empty(index.shape)
        ctx.order = loops.pairs.sums(term, queries, candidates, index, sums)
        return sums

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[None, Tensor, Tensor, None]:
        queries, candidates, index = ctx.saved_tensors
        slopes = torch.empty_like(queries), torch.empty_like(candidates)
        weights = weights.contiguous()
        loops.pairs.slopes(ctx.term, queries, candidates, index, ctx.order, weights, *slopes)
        return None, *slopes, None


class _AllPairs(Differentiable):
    @staticmethod
    def forward(ctx: Any, term: int, queries: Tensor, columns: Tensor) -> Tensor:
        ctx.term = term
        ctx.save_for_backward(queries, columns)
        sums = queries.new_zeros(len(queries), columns.shape[1])
        loops.tiles.sums(term, queries, columns, sums)
        return sums

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[None, Tensor, Tensor]:
        queries, columns = ctx.saved_tensors
        slopes = torch.empty_like(queries), torch.zeros_like(columns)
        loops.tiles.slopes(ctx.term, queries, columns, weights.contiguous(), *slopes)
        return None, *slopes


class _AllPairsOnGpu(Differentiable):
    @staticmethod
    def forward(ctx: Any, term: int, queries: Tensor, candidates: Tensor) -> Tensor:
        from tercet.kernels import gpu_tiles

        ctx.slopes = partial(gpu_tiles.slopes, term)
        ctx.save_for_backward(queries, candidates)
        return gpu_tiles.sums(term, queries, candidates)

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[None, Tensor, Tensor]:
        queries, candidates = ctx.saved_tensors
        of_queries = ctx.slopes(queries, candidates, weights)
        return None, of_queries, ctx.slopes(candidates, queries, weights.T)
