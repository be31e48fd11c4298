"""Picking rows of a matrix, and finding which rows a batch names."""

from typing import Any

import torch
from torch import Tensor

from tercet.kernels import loops
from tercet.kernels.dispatch import Differentiable, loop_applies

# The loop scans every row up to the largest id, so sorting wins when the ids are far apart.
_WIDEST_SCAN_PER_ID = 64


def distinct(ids: Tensor, most: int | None = None) -> tuple[Tensor, Tensor]:
    """The distinct ids in increasing order, and each id's place among them.

    Given the `most` that there can be, a GPU pads them, and so need not report their number.
    """
    if most is not None and not ids.is_cpu:
        return distinct_padded(ids, most)
    # Without gradients this is a prediction, which is not worth loading Numba for.
    training = torch.is_grad_enabled() and ids.numel() > 0
    if training and loop_applies(ids) and ids.numpy().max() < _WIDEST_SCAN_PER_ID * ids.numel():
        found, places = loops.rows.distinct(ids.reshape(-1).contiguous())
        return torch.from_numpy(found), torch.from_numpy(places.reshape(ids.shape))
    return distinct_twin(ids)


def distinct_twin(ids: Tensor) -> tuple[Tensor, Tensor]:
    found, places = torch.unique(ids, return_inverse=True)
    return found, places


def distinct_padded(ids: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The padding repeats some of the ids, and no place points to it."""
    ordered, order = ids.flatten().sort()
    ranks = (ordered.diff(prepend=ordered[:1]) > 0).cumsum(0)
    found = ordered[:most].clone().scatter_(0, ranks, ordered)
    return found, torch.empty_like(ranks).scatter_(0, order, ranks).view(ids.shape)


def take_rows(matrix: Tensor, index: Tensor) -> Tensor:
    """`matrix[index]` for a 1-D index, with a backward pass that needs no atomic adds."""
    if matrix.requires_grad and loop_applies(matrix):
        return _TakeRows.of(matrix, index)
    return take_rows_twin(matrix, index)


def take_rows_twin(matrix: Tensor, index: Tensor) -> Tensor:
    # Unlike index_select's, this backward pass sums in a fixed order on a GPU.
    return matrix[index] if matrix.requires_grad else matrix.index_select(0, index)


class _TakeRows(Differentiable):
    @staticmethod
    def forward(ctx: Any, matrix: Tensor, index: Tensor) -> Tensor:
        ctx.index, ctx.shape = index.contiguous(), matrix.shape
        return matrix.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        sums = gradient.new_empty(ctx.shape)
        values = gradient.contiguous().view(len(gradient), ctx.shape[1:].numel())
        loops.rows.sum_by_row(values, ctx.index, sums.view(len(sums), -1))
        return sums, None
