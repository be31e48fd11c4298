"""Where tensors live."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tercet.errors import SettingError, TooLargeError


def choose_device(name: str) -> torch.device:
    """'auto' is CUDA when present, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    cards = [] if name == "cpu" else [f"cuda:{i}" for i in range(torch.cuda.device_count())]
    choices = ["auto", "cpu", *(["cuda", *cards] if cards else [])]
    if name not in choices:
        raise SettingError(f"There is no device {name!r} here. Use one of: {', '.join(choices)}.")
    return torch.device(name)


def free_memory(device: torch.device) -> int:
    """The bytes that new tensors could take there."""
    if device.type == "cuda":
        return int(torch.cuda.mem_get_info(device)[0])
    import psutil

    process = psutil.Process()
    used, bounds = process.memory_info(), [psutil.virtual_memory().available]
    # A container's limit, under either version of cgroups, and that of ulimit -v.
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            bounds.append(int(Path("/sys/fs/cgroup", name).read_text()) - used.rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        bounds.append(limit - used.vms)
    return max(int(min(bounds)), 0)


def require_memory(needed: float, device: torch.device, remedy: str) -> None:
    if needed > (free := free_memory(device)):
        raise TooLargeError(
            f"This job needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. {remedy}, or free memory."
        )


def new_table(rows: int, width: int, device: torch.device) -> Tensor:
    """Room for a table whose rows are read at random.

    NumPy asks Linux for huge pages and PyTorch does not; they spare most address translations.
    """
    if device.type == "cpu":
        return torch.from_numpy(np.empty((rows, width), np.float32))
    return torch.empty(rows, width, device=device)


def placed(values: Tensor, device: torch.device) -> Tensor:
    """A copy, as a new table."""
    return new_table(len(values), values.shape[1:].numel(), device).view(values.shape).copy_(values)


def keep_heap_warm() -> None:
    """Stop glibc from unmapping a step's tensors, which the next step would fault in again.

    Freeing one large block raises its mmap and trim thresholds (see M_MMAP_THRESHOLD in
    mallopt(3)). The block is never touched, so with other allocators this costs nothing.
    """
    for _ in range(2):
        np.empty(31 << 20, np.uint8)
