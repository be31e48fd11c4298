"""A linear layer in 8-bit integers.

Each row of the input has its own step, so a row's result does not depend on its batch.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tercet.kernels import loops
from tercet.kernels.dispatch import loop_applies


class Rounded(NamedTuple):
    """Row i is about `whole[i] * steps[i]`."""

    whole: Tensor
    steps: Tensor


def is_faster_in_eight_bits(device: torch.device) -> bool:
    """The gain has been measured only on processors with these instructions."""
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def round_rows(rows: Tensor) -> Rounded:
    if not loop_applies(rows):
        return round_rows_twin(rows)
    rows = rows.contiguous()
    found = Rounded(torch.empty_like(rows, dtype=torch.int8), rows.new_empty(len(rows)))
    loops.eight_bits.round_rows(rows, *found)
    return found


def round_rows_twin(rows: Tensor) -> Rounded:
    steps = rows.abs().amax(1).clamp(min=1e-30) / 127
    return Rounded((rows / steps[:, None]).round().to(torch.int8), steps)


def rounded_linear(rows: Rounded, weights: Rounded, bias: Tensor) -> Tensor:
    """rows @ weights.T + bias"""
    if not loop_applies(bias):
        return rounded_linear_twin(rows, weights, bias)
    sums = torch._int_mm(rows.whole, weights.whole.T)
    loops.eight_bits.scale_back(sums, rows.steps, weights.steps, bias)
    return sums.view(torch.float32)


def rounded_linear_twin(rows: Rounded, weights: Rounded, bias: Tensor) -> Tensor:
    sums = rows.whole.double() @ weights.whole.double().T
    return (sums * rows.steps[:, None] * weights.steps + bias).to(bias.dtype)
