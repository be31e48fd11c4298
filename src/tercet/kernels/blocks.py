"""Work that is done a block at a time, and done again for its gradient, to bound its memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from tercet.kernels.dispatch import Differentiable


def recomputed(function: Callable[..., Tensor], *inputs: Tensor, is_worth_it: bool) -> Tensor:
    """`function(*inputs)`, keeping only the inputs. PyTorch's own takes seconds to import."""
    return _Recomputed.of(function, *inputs) if is_worth_it else function(*inputs)


class _Recomputed(Differentiable):
    @staticmethod
    def forward(ctx: Any, function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        ctx.function = function
        ctx.save_for_backward(*inputs)
        return function(*inputs)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.needs_input_grad[1:], strict=True)
        inputs = [value.detach().requires_grad_(is_needed) for value, is_needed in pairs]
        with torch.enable_grad():
            output = ctx.function(*inputs)
        if output.requires_grad:
            output.backward(slopes)
        return None, *(value.grad for value in inputs)
