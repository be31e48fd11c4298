"""Triton kernels for the terms that no matrix product gives, between all pairs of two sets."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from tercet.kernels.terms import TINY, Term

_ABSOLUTE, _MODULUS = tl.constexpr(int(Term.ABSOLUTE)), tl.constexpr(int(Term.MODULUS))
_TINY = tl.constexpr(TINY)
_SIDE = 64
_OTHERS, _ROWS, _NUMBERS = 16, 8, 32


def sums(term: int, queries: Tensor, candidates: Tensor) -> Tensor:
    (count, dim), width = queries.shape, len(candidates)
    found = queries.new_empty(count, width)
    grid = triton.cdiv(width, _SIDE), triton.cdiv(count, _SIDE)
    columns = queries.T.contiguous(), candidates.T.contiguous()
    with torch.cuda.device_of(found):
        _sums[grid](*columns, found, count, width, dim, term, _SIDE)
    return found


def slopes(term: int, own: Tensor, others: Tensor, weights: Tensor) -> Tensor:
    """Of the rows `own`, given `weights` [own, others]. Each sum has one owner and one order."""
    (count, dim), found = own.shape, own.new_empty(own.shape)
    grid = triton.cdiv(count, _ROWS), triton.cdiv(dim, _NUMBERS)
    arrays = own.contiguous(), others.contiguous(), weights.T.contiguous(), found
    with torch.cuda.device_of(found):
        _slopes[grid](*arrays, count, len(others), dim, term, _OTHERS, _ROWS, _NUMBERS)
    return found


@triton.jit(do_not_specialize=["count", "width"])
def _sums(queries, candidates, found, count, width, dim, term: tl.constexpr, side: tl.constexpr):
    columns = tl.program_id(0) * side + tl.arange(0, side)
    rows = tl.program_id(1) * side + tl.arange(0, side)
    xs, ys = queries + tl.minimum(rows, count - 1), candidates + tl.minimum(columns, width - 1)
    total = tl.zeros((side, side), tl.float32)
    for _ in range(dim // 2 if term == _MODULUS else dim):
        x, y = tl.load(xs)[:, None], tl.load(ys)[None, :]
        xs, ys = xs + count, ys + width
        if term == _ABSOLUTE:
            total += tl.abs(x - y)
        elif term == _MODULUS:
            imaginary = tl.load(xs)[:, None] - tl.load(ys)[None, :]
            xs, ys = xs + count, ys + width
            total += tl.sqrt((x - y) * (x - y) + imaginary * imaginary + _TINY)
        else:
            total += tl.log(x + y)
    places = rows[:, None].to(tl.int64) * width + columns[None, :]
    tl.store(found + places, total, (rows[:, None] < count) & (columns[None, :] < width))


@triton.jit(do_not_specialize=["count", "width"])
def _slopes(
    own, others, weights, found, count, width, dim,
    term: tl.constexpr, depth: tl.constexpr, height: tl.constexpr, breadth: tl.constexpr,
):  # fmt: skip
    rows = tl.program_id(0) * height + tl.arange(0, height)
    numbers = tl.program_id(1) * breadth + tl.arange(0, breadth)
    row, number = tl.minimum(rows, count - 1).to(tl.int64), tl.minimum(numbers, dim - 1)
    # A complex number's other part. An odd dim has none.
    partner = tl.minimum(number ^ 1, dim - 1)
    x = tl.load(own + row[:, None] * dim + number[None, :])[None, :, :]
    x_partner = tl.load(own + row[:, None] * dim + partner[None, :])[None, :, :]
    total = tl.zeros((depth, height, breadth), tl.float32)
    for start in range(0, width, depth):
        some = start + tl.arange(0, depth)
        other = tl.minimum(some, width - 1).to(tl.int64)[:, None]
        weight = tl.load(weights + other * count + row[None, :], some[:, None] < width, 0.0)
        y = tl.load(others + other * dim + number[None, :])[:, None, :]
        if term == _ABSOLUTE:
            slope = tl.where(x > y, 1.0, tl.where(x < y, -1.0, 0.0))
        elif term == _MODULUS:
            gap = x_partner - tl.load(others + other * dim + partner[None, :])[:, None, :]
            slope = (x - y) * tl.rsqrt((x - y) * (x - y) + gap * gap + _TINY)
        else:
            slope = 1 / (x + y)
        total += weight[:, :, None] * slope
    is_inside = (rows[:, None] < count) & (numbers[None, :] < dim)
    tl.store(found + row[:, None] * dim + number[None, :], tl.sum(total, 0), is_inside)
