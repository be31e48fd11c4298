"""Early stopping that keeps the best weights."""

import math
from collections.abc import Callable, Sequence

from torch import Tensor

from tercet.training.tables import RowTable


class EarlyStopping:
    """Calls `validate` (higher is better) each `every` epochs; gives up after `patience` misses.

    Unless it `keeps_best`, no copy is made, and the last weights stand.
    """

    def __init__(
        self, validate: Callable[[], float], every: int, patience: int, keeps_best: bool = True
    ) -> None:
        self.every, self.keeps_best = every, keeps_best
        self.scores: dict[int, float] = {}
        self.best_epoch = 0
        self._validate = validate
        self._patience = patience
        self._misses = 0
        self.best_values: list[Tensor] = []

    def check(self, epoch: int, tables: Sequence[RowTable]) -> bool:
        """Validate now. True means stop."""
        return self.note(epoch, self._validate(), tables)

    def note(self, epoch: int, score: float, tables: Sequence[RowTable]) -> bool:
        self.scores[epoch] = score
        best = self.scores.get(self.best_epoch, -math.inf)
        self._misses = 0 if score > best else self._misses + 1
        # Among equals the later weights win: they have fitted the training facts for longer.
        if score >= best:
            self.best_epoch = epoch
            self.best_values.clear()
            self.best_values.extend(table.values.clone() for table in tables if self.keeps_best)
        return self._misses >= self._patience

    def restore_best(self, tables: Sequence[RowTable]) -> None:
        for table, values in zip(tables, self.best_values, strict=self.keeps_best):
            table.values.copy_(values)
        self.best_values.clear()
