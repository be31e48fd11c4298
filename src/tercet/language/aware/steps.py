"""Training an encoder for a number of steps, in the common loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from torch import Tensor, nn

from tercet.language.backbone import Backbone
from tercet.language.fine_tuning import require_room
from tercet.training.checkpoints import Checkpoints
from tercet.training.loop import Course, History, fit
from tercet.training.modules import ParameterTable
from tercet.training.optimiser import RowOptimiser
from tercet.training.tables import RowTable

# Of the step's number, its items, and a generator of its own.
Loss = Callable[[int, list[int], np.random.Generator], Tensor]

NEW_RATE = 1e-3
# Tokens times the weights that each passes through: about ten minutes of two cores.
_WORK = {"cpu": 1e13, "cuda": 5e14}
_WARM_UP, _LONGEST_GRADIENT = 0.06, 1.0
_BATCHES_SORTED = 32


@dataclass(frozen=True)
class Steps:
    """A step takes `size` items of like `lengths`. They and its draws follow from its number
    alone, so a resumed run repeats them."""

    lengths: Sequence[int]
    size: int
    seed: int
    checkpoints: Checkpoints
    progress: bool | None

    @property
    def in_an_epoch(self) -> int:
        return math.ceil(len(self.lengths) / self.size)

    def affordable(self, backbone: Backbone) -> int:
        tokens = self.size * float(np.mean(self.lengths))
        return math.ceil(_WORK[backbone.device.type] / backbone.cost / tokens)

    def run(
        self,
        loss: Loss,
        count: int,
        module: nn.Module,
        backbone: Backbone,
        rate: float,
        unit: str = "step",
        tables: Sequence[RowTable] = (),
    ) -> History:
        """The backbone's part of `module` learns at `rate`, and all that is new at `NEW_RATE`."""
        if not count:
            return History()
        require_room(backbone, self.size * float(np.mean(self.lengths)))
        old = set(map(id, backbone.network.parameters()))
        rates: dict[RowTable, float] = {
            ParameterTable(weights): rate if id(weights) in old else NEW_RATE
            for weights in module.parameters()
        }
        rates |= dict.fromkeys(tables, NEW_RATE)
        warm_up = math.ceil(_WARM_UP * count)
        optimiser = RowOptimiser(
            "adam", list(rates), list(rates.values()), warm_up, _LONGEST_GRADIENT
        )
        objective, stage = _OneStep(self, loss, optimiser), self.checkpoints.next_stage()
        return fit(
            objective,
            Course(optimiser),
            count,
            decay=True,
            progress=self.progress,
            stage=stage,
            unit=unit,
        )

    def deal(self, epoch: int) -> list[list[int]]:
        random = np.random.default_rng([self.seed, 0, epoch])
        order = random.permutation(len(self.lengths))
        stretches = np.arange(len(order)) // (self.size * _BATCHES_SORTED)
        order = order[np.lexsort((np.asarray(self.lengths)[order], stretches))]
        batches = np.array_split(order, self.in_an_epoch)
        return [batches[number].tolist() for number in random.permutation(len(batches))]


class _OneStep:
    """The loop's epoch is one step, so that a checkpoint may fall after any."""

    steps_per_epoch = 1

    def __init__(self, steps: Steps, loss: Loss, optimiser: RowOptimiser) -> None:
        self._steps, self._loss, self._optimiser = steps, loss, optimiser
        self._deal = lru_cache(1)(steps.deal)

    def batches(self) -> Iterator[int]:
        yield self._optimiser.steps

    def loss(self, number: int) -> Tensor:
        epoch, place = divmod(number, self._steps.in_an_epoch)
        random = np.random.default_rng([self._steps.seed, 1, number])
        return self._loss(number, self._deal(epoch)[place], random)
