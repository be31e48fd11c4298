"""How loops are compiled and launched: flags, disk cache, threads."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch

from tercet.kernels.loops.caching import compiled_elsewhere

Array = np.ndarray[Any, Any]

# Not `fastmath=True`: that assumes no NaN or infinity, and deletes our checks for them.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "error_model": "numpy",
}
# Only explicit prange loops run in parallel. Numba's other rewrites just add compile time.
_PRANGE_ONLY = dict.fromkeys(
    ("comprehension", "reduction", "inplace_binop", "setitem", "numpy", "stencil", "fusion"), False
)
# Numba's fallback thread pool aborts the process when two Python threads enter it.
_launching = threading.Lock()
_caller = threading.local()


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that loops call. LLVM inlines it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that loops call and that is too long to inline."""
    return numba.njit(cache=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(
        function
    )


def serial_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a one-thread loop. Callers pass tensors where it takes arrays."""
    compiled = compiled_elsewhere(numba.njit(cache=True, nogil=True, **_OPTIONS)(function))

    @functools.wraps(function)
    def launch(*arguments: Any) -> Any:
        return compiled(*map(_as_array, arguments))

    return launch


def parallel_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a prange loop. Its first parameter gets the thread count; callers leave it out."""
    jit = numba.njit(cache=True, nogil=True, parallel=dict(_PRANGE_ONLY), **_OPTIONS)
    compiled = compiled_elsewhere(jit(function))

    @functools.wraps(function)
    def launch(*arguments: Any) -> Any:
        with _launching:
            return compiled(_follow_torch_threads(), *map(_as_array, arguments))

    return launch


def _as_array(argument: Any) -> Any:
    if not isinstance(argument, torch.Tensor):
        return argument
    # Forcing takes twice as long.
    return argument.numpy(force=argument.requires_grad or not argument.is_cpu)


def _follow_torch_threads() -> int:
    wanted = torch.get_num_threads()
    threads = min(wanted, numba.config.NUMBA_NUM_THREADS)
    if getattr(_caller, "threads", None) != threads:
        numba.set_num_threads(threads)
        # Starting Numba's pool resets the OpenMP thread count that it shares with PyTorch.
        torch.set_num_threads(wanted)
        _caller.threads = threads
    return int(threads)
