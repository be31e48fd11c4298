"""Loops that round rows to 8-bit integers, and that scale their products back."""

import numpy as np
from numba import float32, prange

from tercet.kernels.loops.compiling import Array, helper, parallel_loop


@helper
def _largest_size(row: Array) -> float:
    """Sizes are ordered as their bits are, and a maximum of integers is vectorised."""
    largest = np.int32(0)
    for k in range(len(row)):
        largest = max(largest, np.int32(np.float32(row[k]).view(np.int32) & 0x7FFFFFFF))
    return np.int32(largest).view(np.float32)  # type: ignore[return-value]


@helper
def _round(row: Array, factor: float, out: Array) -> None:
    for k in range(len(row)):
        out[k] = np.int8(np.int32(np.rint(row[k] * factor)))


@helper
def _scale(row: Array, step: float, column_steps: Array, bias: Array) -> None:
    for k in range(len(row)):
        row[k] = np.float32(float32(row[k]) * (step * column_steps[k]) + bias[k]).view(np.int32)


@parallel_loop
def round_rows(threads: int, rows: Array, whole: Array, steps: Array) -> None:
    for i in prange(len(rows)):
        step = max(_largest_size(rows[i]), float32(1e-30)) / float32(127)
        _round(rows[i], float32(1) / step, whole[i])
        steps[i] = step


@parallel_loop
def scale_back(threads: int, sums: Array, row_steps: Array, steps: Array, bias: Array) -> None:
    """In place: each integer of `sums` gives way to the bits of a float32."""
    for i in prange(len(sums)):
        _scale(sums[i], row_steps[i], steps, bias)
