"""SGD, Adagrad and Adam over the rows that a step has touched."""

import math
from collections.abc import Sequence

import torch

from tercet.kernels.rules import ADAM_BETAS, Rule
from tercet.kernels.updates import new_state, update_rows
from tercet.training.tables import RowTable

OPTIMISERS = {
    "adagrad": Rule.ADAGRAD,
    "row-adagrad": Rule.ROW_ADAGRAD,
    "adam": Rule.ADAM,
    "sgd": Rule.SGD,
}


class RowOptimiser:
    """Adam's moments of an untouched row stand still, as in `torch.optim.SparseAdam`.

    The rates rise from zero over the first `warm_up` steps. A step's gradient is shortened to at
    most `longest`, over all tables.
    """

    def __init__(
        self,
        name: str,
        tables: Sequence[RowTable],
        rates: Sequence[float],
        warm_up: int = 1,
        longest: float | None = None,
    ) -> None:
        self._warm_up, self._longest = warm_up, longest
        self.tables = list(tables)
        self._rule = OPTIMISERS[name]
        self._rates = list(rates)
        self.states = [new_state(self._rule, table.values.flatten(1)) for table in tables]
        self.steps = 0

    def next_pace(self, rate_factor: float = 1.0) -> float:
        """Count a step, and give its factor on the rates."""
        self.steps += 1
        rate_factor *= min(self.steps / self._warm_up, 1)
        if self._rule is Rule.ADAM:
            mean_bias, square_bias = (1 - beta**self.steps for beta in ADAM_BETAS)
            rate_factor *= math.sqrt(square_bias) / mean_bias
        return rate_factor

    def move(self, pace: float | torch.Tensor) -> None:
        taken = [table.take_gradients() for table in self.tables]
        if self._longest is not None:
            _shorten([slopes for lookups in taken for _, slopes in lookups], self._longest)
        for table, lookups, state, rate in zip(
            self.tables, taken, self.states, self._rates, strict=True
        ):
            if lookups:
                ids, gradients = zip(*lookups, strict=True)
                flat, step_rate = table.values.flatten(1), rate * pace
                moved = flat, state, table.bounds, torch.cat(ids), gradients
                update_rows(self._rule, step_rate, *moved, is_every_row=table.is_dense)


def _shorten(gradients: list[torch.Tensor], longest: float) -> None:
    lengths = torch.stack([torch.linalg.vector_norm(slopes) for slopes in gradients])
    factor = (longest / torch.linalg.vector_norm(lengths)).clamp(max=1)
    for slopes in gradients:
        slopes.mul_(factor)
