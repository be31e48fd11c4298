"""`torch.nn.Module`s in the one loop."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from tercet.training.optimiser import RowOptimiser
from tercet.training.tables import RowTable


class ParameterTable(RowTable):
    """A module's parameter. Every row moves at every step, unless its gradient is sparse."""

    is_dense = True

    def __init__(self, parameter: nn.Parameter, weight_decay: float = 0) -> None:
        super().__init__(parameter.data.view(-1, parameter.shape[-1]))
        self._parameter, self._weight_decay = parameter, weight_decay
        self._ids = torch.arange(len(self), device=parameter.device)

    def take_gradients(self) -> list[tuple[Tensor, Tensor]]:
        slopes, self._parameter.grad = self._parameter.grad, None
        if slopes is None:
            return []
        self.is_dense = not slopes.is_sparse
        if slopes.is_sparse:
            slopes = slopes.coalesce()
            return [(slopes.indices()[0], slopes.values())]
        slopes = slopes.reshape_as(self.values)
        if self._weight_decay:
            slopes.add_(self.values, alpha=self._weight_decay)
        return [(self._ids, slopes)]


def adam_for(module: nn.Module, rate: float, weight_decay: float) -> RowOptimiser:
    tables = [ParameterTable(parameter, weight_decay) for parameter in module.parameters()]
    return RowOptimiser("adam", tables, [rate] * len(tables))


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Modules draw from PyTorch's own generators. The caller's are put back afterwards."""
    cards = [device.index or torch.cuda.current_device()] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=cards):
        for generator in (
            torch.default_generator,
            *(torch.cuda.default_generators[n] for n in cards),
        ):
            generator.manual_seed(seed)
        yield
