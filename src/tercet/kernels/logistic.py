"""The logistic loss, in a few passes over its scores."""

from typing import Any

import torch
from torch import Tensor

from tercet.kernels.dispatch import Differentiable


def logistic_loss(scores: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum, for labels of 0 and 1."""
    return _LogisticLoss.of(scores, labels, weights)


class _LogisticLoss(Differentiable):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        errors = scores.clamp(-15, 15).sigmoid_().sub_(labels)
        ctx.save_for_backward(errors * weights)
        return -torch.dot(errors.abs_().neg_().add_(1).log_(), weights)

    @staticmethod
    def backward(ctx: Any, weight: Tensor) -> tuple[Tensor, None, None]:
        (slopes,) = ctx.saved_tensors
        return slopes if weight == 1 else slopes * weight, None, None
