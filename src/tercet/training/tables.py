"""Learned tables that remember which rows a step has used."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tercet.kernels.rules import Bounds
from tercet.training.team import ALONE


class RowTable:
    """A table whose lookups are the leaves of autograd, so no gradient is as large as the table.

    `bounds` holds one constraint for each equal part of a row, restored after every step.
    `moving`, if it is set, marks the only rows that learn. A table that `is_dense` has one gradient
    for each row, in order.
    """

    is_dense = False
    team = ALONE

    def __init__(self, values: Tensor, bounds: Sequence[Bounds] = ()) -> None:
        self.values = values
        self.bounds = tuple(bounds)
        self.learning = False
        self.moving: Tensor | None = None
        self._lookups: list[tuple[Tensor, Tensor]] = []

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, ids: Tensor) -> Tensor:
        rows = self.values.index_select(0, ids)
        if self.learning and torch.is_grad_enabled():
            self._lookups.append((ids, rows.requires_grad_()))
        return rows

    def whole(self) -> Tensor:
        """Every row, for a table that is a small dense layer."""
        return self[torch.arange(len(self), device=self.values.device)]

    def take_gradients(self) -> list[tuple[Tensor, Tensor]]:
        """The ids and flat gradient rows of each lookup since the last call."""
        lookups, self._lookups = self._lookups, []
        found = [(ids, rows.grad.flatten(1)) for ids, rows in lookups if rows.grad is not None]
        if self.moving is None:
            return found
        kept = [(ids, slopes, self.moving[ids].nonzero()[:, 0]) for ids, slopes in found]
        return [
            (ids[rows], slopes.index_select(0, rows)) for ids, slopes, rows in kept if len(rows)
        ]
