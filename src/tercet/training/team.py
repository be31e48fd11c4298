"""The processes of one run, joined by torch.distributed."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from tercet.errors import SettingError, TercetError

Rows = TypeVar("Rows", Tensor, range)

# A process that dies closes its sockets at once. These are for a machine that falls silent.
_STEP_TIMEOUT, _IDLE_TIMEOUT = timedelta(minutes=10), timedelta(days=7)
_LAUNCH_VARIABLES = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


@dataclass(frozen=True)
class Team:
    """Process `rank` owns the rows `rank`, `rank + size` and so on. All must make the same calls.

    `idle` is a group in which the others can wait long for the first.
    """

    rank: int = 0
    size: int = 1
    idle: Any = None

    @property
    def is_joined(self) -> bool:
        return self.idle is not None

    def own(self, rows: Rows) -> Rows:
        return rows[self.rank :: self.size]

    def shares(self, rows: int) -> list[int]:
        return [len(range(rank, rows, self.size)) for rank in range(self.size)]

    def sum(self, values: Tensor) -> Tensor:
        """In place."""
        if self.is_joined:
            _together(distributed.all_reduce, values)
        return values

    def each(self, value: int) -> list[int]:
        """Every process's."""
        return self.sum(value * (torch.arange(self.size) == self.rank)).tolist()

    def swap(self, rows: Tensor, sent: Sequence[int], received: Sequence[int]) -> Tensor:
        """Deal out so many rows to each process in turn, and take so many from each."""
        taken = rows.new_empty(sum(received), *rows.shape[1:])
        _together(distributed.all_to_all_single, taken, rows, list(received), list(sent))
        return taken

    def from_first(self, values: Tensor | None, dtype: torch.dtype) -> Tensor:
        """The first process's values, flat and on the CPU. The others give None."""
        count = torch.tensor([0 if values is None else values.numel()])
        _together(distributed.broadcast, count, 0, self.idle)
        flat = torch.empty(int(count), dtype=dtype) if values is None else values.cpu().flatten()
        if len(flat):
            _together(distributed.broadcast, flat, 0, self.idle)
        return flat


ALONE = Team()


def is_launched() -> bool:
    """By torchrun, or by anything else that sets its variables."""
    return all(name in os.environ for name in _LAUNCH_VARIABLES)


def own_device(device: torch.device) -> torch.device:
    """Each process of a machine takes a card of its own."""
    if device != torch.device("cuda"):
        return device
    if (number := int(os.environ.get("LOCAL_RANK", 0))) >= torch.cuda.device_count():
        raise SettingError("There are more processes than cards. Start fewer, or use --device cpu.")
    return torch.device("cuda", number)


@contextmanager
def joined(device: torch.device) -> Iterator[Team]:
    if not is_launched():
        raise SettingError("A distributed run must be started by torchrun.")
    if is_on_card := device.type == "cuda":
        torch.cuda.set_device(device)
    library: Any = distributed
    store, rank, size = next(library.rendezvous("env://", timeout=_STEP_TIMEOUT))
    # The launcher's store outlives a restart, and still has the old processes' addresses.
    store = library.PrefixStore(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"), store)
    backend = "cpu:gloo,cuda:nccl" if is_on_card else "gloo"
    place = {"store": store, "rank": rank, "world_size": size}
    _together(distributed.init_process_group, backend, timeout=_STEP_TIMEOUT, **place)
    try:
        yield Team(rank, size, _together(distributed.new_group, None, _IDLE_TIMEOUT, "gloo"))
    finally:
        distributed.destroy_process_group()


def _together(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return call(*arguments, **options)
    except RuntimeError as fault:
        raise TercetError(
            "Another process of this run has stopped, or cannot be reached. The same command "
            f"continues from the last checkpoint. PyTorch says: {str(fault).splitlines()[0]}"
        ) from None
