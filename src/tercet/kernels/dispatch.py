"""The choice between a Numba loop and its PyTorch twin, and their link to autograd."""

import os
import shutil
from functools import cache
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor


def loop_applies(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.int64)


def triton_applies(tensor: Tensor) -> bool:
    return tensor.is_cuda and tensor.dtype == torch.float32 and _has_triton()


@cache
def _has_triton() -> bool:
    """PyTorch brings it on Linux only, and it builds its launchers with a C compiler."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    return bool(compiler and find_spec("triton"))


class Differentiable(torch.autograd.Function):
    """A function with a written-out backward pass, called with types through `of`."""

    @classmethod
    def of(cls, *inputs: Any) -> Tensor:
        output: Tensor = cls.apply(*inputs)  # type: ignore[no-untyped-call]
        return output
