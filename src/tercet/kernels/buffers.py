"""Large results, in memory that is quick to fill and to read at random."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tercet.kernels.dispatch import Differentiable, loop_applies

# From this size on, glibc maps fresh pages for every allocation.
_MAPPED_FLOATS = 1 << 23
_CACHE_LINE = 64


def new_floats(like: Tensor, *shape: int) -> Tensor:
    """`like.new_empty(shape)`. NumPy asks Linux for huge pages, and PyTorch does not."""
    count = math.prod(shape)
    if count < _MAPPED_FLOATS or not loop_applies(like):
        return like.new_empty(shape)
    space = np.empty(count + _CACHE_LINE, np.float32)
    start = -space.ctypes.data % _CACHE_LINE // space.itemsize
    return torch.from_numpy(space[start : start + count].reshape(shape))


def times(rows: Tensor, matrix: Tensor) -> Tensor:
    """`rows @ matrix`, for rows that may be very many."""
    is_large = len(rows) * max(matrix.shape) >= _MAPPED_FLOATS and loop_applies(rows)
    return _Product.of(rows, matrix) if is_large else rows @ matrix


class _Product(Differentiable):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrix: Tensor) -> Tensor:
        ctx.save_for_backward(rows, matrix)
        return torch.mm(rows, matrix, out=new_floats(rows, len(rows), matrix.shape[1]))

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (rows, matrix), (for_rows, for_matrix) = ctx.saved_tensors, ctx.needs_input_grad
        return times(
            slopes, matrix.T
        ) if for_rows else None, rows.T @ slopes if for_matrix else None
