"""The products that query functions are made of."""

from typing import Any

import torch
from torch import Tensor

from tercet.kernels import loops
from tercet.kernels.dispatch import Differentiable, loop_applies

_NUMBERS_GATHERED = 1 << 26


def complex_product(x: Tensor, y: Tensor) -> Tensor:
    """The elementwise product of rows [B, d] whose real and imaginary parts alternate."""
    if loop_applies(x) and (x.requires_grad or y.requires_grad):
        return _ComplexProduct.of(x, y, False)
    return complex_product_twin(x, y)


def complex_product_twin(x: Tensor, y: Tensor) -> Tensor:
    left, right = (torch.view_as_complex(rows.unflatten(1, (-1, 2))) for rows in (x, y))
    return torch.view_as_real(left * right).flatten(1)


def indexed_product(vectors: Tensor, matrices: Tensor, index: Tensor) -> Tensor:
    """Row i is `vectors[i] @ matrices[index[i]]`, for vectors [B, d] or [B, K, d]."""
    if not vectors.is_cpu and 0 < len(index) * matrices.shape[1:].numel() <= _NUMBERS_GATHERED:
        return gathered_product(vectors, matrices, index)
    if vectors.ndim == 3:
        each = index.repeat_interleave(vectors.shape[1])
        return indexed_product(vectors.flatten(0, 1), matrices, each).view(*vectors.shape[:2], -1)
    if loop_applies(vectors) and len(vectors) > 1:
        arrays = vectors.contiguous(), matrices, index.contiguous()
        return _IndexedProduct.of(*arrays)
    return indexed_product_twin(vectors, matrices, index)


def gathered_product(vectors: Tensor, matrices: Tensor, index: Tensor) -> Tensor:
    """With a copy of its matrix for each row, which on a GPU costs less than counting groups."""
    rows = vectors.reshape(len(index), -1, vectors.shape[-1]) @ matrices[index]
    return rows.view(*vectors.shape[:-1], -1)


def indexed_product_twin(vectors: Tensor, matrices: Tensor, index: Tensor) -> Tensor:
    order = index.argsort()
    groups = vectors[order].split(index.bincount(minlength=len(matrices)).tolist())
    pairs = zip(groups, matrices.unbind(), strict=True)
    return torch.cat([rows @ matrix for rows, matrix in pairs if len(rows)])[order.argsort()]


class _ComplexProduct(Differentiable):
    """x y, or x conj(y). Its backward is made of itself, so it can be differentiated twice."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, conjugate: bool) -> Tensor:
        ctx.save_for_backward(x, y)
        ctx.conjugate = conjugate
        product = x.new_empty(x.shape)
        loops.products.complex_product(x.contiguous(), y.contiguous(), conjugate, product)
        return product

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor, Tensor, None]:
        x, y = ctx.saved_tensors
        factors = (x, weights) if ctx.conjugate else (weights, x)
        x_slopes = _ComplexProduct.of(weights, y, not ctx.conjugate)
        return x_slopes, _ComplexProduct.of(*factors, True), None


class _IndexedProduct(Differentiable):
    @staticmethod
    def forward(ctx: Any, vectors: Tensor, matrices: Tensor, index: Tensor) -> Tensor:
        ctx.save_for_backward(vectors, matrices, index)
        product = vectors.new_empty(len(vectors), matrices.shape[2])
        loops.products.indexed_product(vectors, matrices.contiguous(), index, product)
        return product

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor, Tensor, None]:
        vectors, matrices, index = ctx.saved_tensors
        weights, slopes = weights.contiguous(), matrices.new_empty(matrices.shape)
        loops.products.matrix_slopes(vectors, weights, index, slopes)
        return _IndexedProduct.of(weights, matrices.mT, index), slopes, None
