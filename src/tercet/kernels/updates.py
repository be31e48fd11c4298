"""Optimiser steps on the touched rows of a table."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tercet.kernels import loops
from tercet.kernels.dispatch import loop_applies
from tercet.kernels.rows import distinct, distinct_padded
from tercet.kernels.rules import ADAM_BETAS, EPSILON, Bounds, Rule


def new_state(rule: Rule, table: Tensor) -> Tensor:
    width = table.shape[1]
    numbers = {Rule.SGD: 0, Rule.ADAGRAD: width, Rule.ROW_ADAGRAD: 1, Rule.ADAM: 2 * width}
    if not table.is_cpu:
        return table.new_zeros(len(table), numbers[rule])
    # NumPy's zeros come in huge pages, which suit rows that are read at random.
    return torch.from_numpy(np.zeros((len(table), numbers[rule]), np.float32)).to(table)


def update_rows(
    rule: Rule,
    rate: float | Tensor,
    table: Tensor,
    state: Tensor,
    bounds: Sequence[Bounds],
    ids: Tensor,
    gradients: Sequence[Tensor],
    *,
    is_every_row: bool = False,
) -> None:
    """Move the rows `ids` of a 2-D table in place, then put them back within `bounds`.

    `gradients`, joined, has a row for each id; those of a repeated id are summed. Adam's bias
    correction is the caller's to put in `rate`.
    """
    if not loop_applies(table):
        update_rows_twin(rule, rate, table, state, bounds, ids, gradients, is_every_row)
        return
    first, *others = gradients
    more = torch.cat(others) if len(others) > 1 else gradients[-1]
    limits = np.array(bounds, np.float32).reshape(-1, len(Bounds._fields))
    arrays = *((ids, ids) if is_every_row else distinct(ids)), first.contiguous(), more.contiguous()
    loops.updates.update(int(rule), float(rate), table, state, limits, *arrays)


def update_rows_twin(
    rule: Rule,
    rate: float | Tensor,
    table: Tensor,
    state: Tensor,
    bounds: Sequence[Bounds],
    ids: Tensor,
    gradients: Sequence[Tensor],
    is_every_row: bool = False,
) -> None:
    """A repeated id is moved as often as it comes, each time to the same values."""
    touched, step = slice(None) if is_every_row else ids, torch.cat(list(gradients))
    if not is_every_row:
        found, places = distinct_padded(ids, len(table))
        sums = step.new_zeros(len(found), step.shape[1])
        # Unlike index_add_, this sums in a fixed order on a GPU.
        step = sums.index_put_((places,), step, accumulate=True)[places]
    rows, memory = table[touched], state[touched]
    if rule is Rule.ADAM:
        means, mean_squares = memory.chunk(2, 1)
        means.lerp_(step, 1 - ADAM_BETAS[0])
        mean_squares.lerp_(step.square(), 1 - ADAM_BETAS[1])
        step = means / (mean_squares.sqrt() + EPSILON)
    elif rule is not Rule.SGD:
        memory += step.square() if rule is Rule.ADAGRAD else step.square().mean(1, keepdim=True)
        step = step / (memory.sqrt() + EPSILON)
    state[touched] = memory
    table[touched] = within_bounds(rows - rate * step, bounds)


def within_bounds(rows: Tensor, bounds: Sequence[Bounds]) -> Tensor:
    """The nearest rows whose equal parts, one for each of `bounds`, respect them."""
    if not bounds:
        return rows
    parts = []
    for part, (low, high, each_value) in zip(rows.chunk(len(bounds), 1), bounds, strict=True):
        if each_value:
            parts.append(part.clamp(low, high))
        else:
            length = torch.linalg.vector_norm(part, dim=1, keepdim=True)
            parts.append(part * (length.clamp(low, high) / length.where(length > 0, 1)))
    return torch.cat(parts, 1)
