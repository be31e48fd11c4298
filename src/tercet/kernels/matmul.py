"""The matrix product, by the faster of PyTorch's two CPU libraries."""

import torch
from torch import Tensor
from torch.nn.functional import conv2d

# Below this many multiplications, setting up a convolution costs more than it saves.
_WORTH_CONVOLVING = 1 << 24
_HAS_WIDE_REGISTERS = torch.backends.cpu.get_cpu_capability() == "AVX512"


def row_products(rows: Tensor, others: Tensor) -> Tensor:
    """`rows @ others.T`, for rows [..., d] and others [K, d].

    MKL, which serves `@`, runs at half speed on AMD's AVX-512 processors. oneDNN, which serves
    convolutions, does not.
    """
    if rows.is_cpu and rows.dtype == torch.float32:
        if rows.shape[:-1] == (1,) and len(others) % 2 == 0:
            # MKL gives a lone row one thread, and a batch of two halves both.
            halves = others.unflatten(0, (2, -1))
            return torch.bmm(halves, rows.T.expand(2, -1, -1)).view(1, -1)
        if _HAS_WIDE_REGISTERS and rows.numel() * len(others) >= _WORTH_CONVOLVING:
            return by_convolution(rows, others)
    return rows @ others.T


def by_convolution(rows: Tensor, others: Tensor) -> Tensor:
    """Each row is a pixel, with its channels last in memory, and each of the others a filter."""
    pixels = rows.reshape(1, -1, 1, rows.shape[-1]).permute(0, 3, 1, 2)
    products = conv2d(pixels, others.contiguous()[:, :, None, None])
    return products.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], len(others))
