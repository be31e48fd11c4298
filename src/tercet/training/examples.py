"""Fitting a module to a list of examples."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from tercet.training.checkpoints import Stage
from tercet.training.loop import Course, History, fit
from tercet.training.modules import ParameterTable
from tercet.training.optimiser import RowOptimiser
from tercet.training.stopping import EarlyStopping

_WARM_UP, _LONGEST_GRADIENT = 0.06, 1.0
_BATCHES_SORTED = 32


class Examples:
    """An objective. A batch holds `size` examples of like `lengths`, so that little is padding."""

    def __init__(
        self, lengths: Sequence[int], size: int, loss: Callable[[list[int]], Tensor]
    ) -> None:
        self._lengths, self._size, self._loss = np.array(lengths), size, loss
        self.steps_per_epoch = math.ceil(len(lengths) / size)

    def batches(self) -> Iterator[list[int]]:
        order = torch.randperm(len(self._lengths)).numpy()
        stretches = np.arange(len(order)) // (self._size * _BATCHES_SORTED)
        order = order[np.lexsort((self._lengths[order], stretches))]
        for number in torch.randperm(self.steps_per_epoch).tolist():
            yield order[number * self._size : (number + 1) * self._size].tolist()

    def loss(self, batch: list[int]) -> Tensor:
        return self._loss(batch)

    def fit(
        self,
        module: nn.Module,
        epochs: int,
        rate: float,
        progress: bool | None,
        unit: str = "epoch",
        stopping: EarlyStopping | None = None,
        stage: Stage | None = None,
    ) -> History:
        """Adam, with a rate that rises briefly and then falls to zero."""
        tables = [ParameterTable(weights) for weights in module.parameters()]
        warm_up = math.ceil(_WARM_UP * epochs * self.steps_per_epoch)
        optimiser = RowOptimiser("adam", tables, [rate] * len(tables), warm_up, _LONGEST_GRADIENT)
        course = Course(optimiser, stopping)
        return fit(self, course, epochs, decay=True, progress=progress, stage=stage, unit=unit)
