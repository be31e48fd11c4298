"""Fine-tuning a backbone on facts, within the work that an effort allows."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from torch import Tensor

from tercet.language.backbone import Backbone
from tercet.links.methods.job import Job, Record
from tercet.training.devices import require_memory
from tercet.training.loop import Course, fit
from tercet.training.modules import ParameterTable
from tercet.training.optimiser import RowOptimiser
from tercet.training.tables import RowTable

# A step's loss, from its facts and a generator of its own.
Loss = Callable[[Tensor, np.random.Generator], Tensor]

# Tokens times the weights that each passes through.
_WORK = {"quick": 0.6e13, "standard": 3e13, "high": 9e13}
_WORK_ON_A_GPU = 50
_MOST_EPOCHS, _FEWEST_STEPS = 5, 300
# Checkpoints fall between rounds, of which a long epoch has several.
_STEPS_A_ROUND = 25
_WARM_UP, _LONGEST_GRADIENT = 0.06, 1.0


def affordable_tokens(job: Job, backbone: Backbone) -> float:
    return _WORK[job.effort] / backbone.cost * (1 if job.device.type == "cpu" else _WORK_ON_A_GPU)


def usual_rate(backbone: Backbone) -> float:
    """5e-5 for BERT-base, as in the papers. A narrower model takes longer steps."""
    return min(5e-5 * (768 / backbone.width) ** 1.5, 2e-3)


def require_room(backbone: Backbone, tokens: float) -> None:
    """For a step of so many tokens."""
    weights = sum(own.numel() for own in backbone.network.parameters())
    # A token keeps about two numbers for each row of weights that it passes through.
    kept = tokens * backbone.cost * 2 / backbone.width
    remedy = "Lower --batch-size or --max-tokens, use a smaller --backbone"
    require_memory(4 * (3 * weights + kept), backbone.device, remedy)


@dataclass(frozen=True)
class FineTuning:
    """Steps of `size` facts, each of which costs about so many `tokens`.

    The run does that `share` of the effort's work.
    """

    job: Job
    backbone: Backbone
    size: int
    tokens: float
    share: float = 1

    def run(self, loss: Loss, rate: float, heads: Mapping[RowTable, float]) -> Record:
        """The backbone learns at `rate`, and each of the `heads` at its own."""
        job, parameters = self.job, list(self.backbone.network.parameters())
        require_room(self.backbone, self.size * self.tokens)
        steps = math.ceil(len(job.train) / self.size)
        rounds_an_epoch = math.ceil(steps / _STEPS_A_ROUND)
        rounds = max(round(job.options.get("epochs", self._epochs(steps)) * rounds_an_epoch), 1)
        steps = math.ceil(steps / rounds_an_epoch)
        rates: dict[RowTable, float] = {ParameterTable(weights): rate for weights in parameters}
        rates |= heads
        warm_up = math.ceil(_WARM_UP * rounds * steps)
        optimiser = RowOptimiser(
            "adam", list(rates), list(rates.values()), warm_up, _LONGEST_GRADIENT
        )
        history = fit(
            _Steps(job, loss, optimiser, steps, rounds_an_epoch * steps),
            Course(optimiser),
            rounds,
            decay=True,
            progress=job.progress,
            stage=job.checkpoints.next_stage(),
            unit="fine-tuning, round",
        )
        spans = [slice(n, n + rounds_an_epoch) for n in range(0, rounds, rounds_an_epoch)]
        epochs = len(spans) if rounds % rounds_an_epoch == 0 else round(rounds / rounds_an_epoch, 3)
        return {
            "epochs": epochs,
            "best_epoch": epochs,
            "epoch_seconds": [sum(history.epoch_seconds[span]) for span in spans],
            "losses": [float(np.mean(history.losses[span])) for span in spans],
            "checks": [],
        }

    def _epochs(self, steps: int) -> float:
        facts = self.share * affordable_tokens(self.job, self.backbone) / self.tokens
        return min(facts / len(self.job.train), max(_MOST_EPOCHS, _FEWEST_STEPS / steps))


class _Steps:
    """A step's facts and draws follow from its number alone, so a resumed run repeats them."""

    def __init__(
        self, job: Job, loss: Loss, optimiser: RowOptimiser, steps: int, steps_an_epoch: int
    ) -> None:
        self._job, self._loss, self._optimiser = job, loss, optimiser
        self.steps_per_epoch, self._steps_an_epoch = steps, steps_an_epoch
        self._batches = lru_cache(1)(self._deal)

    def batches(self) -> Iterator[int]:
        return (self._optimiser.steps for _ in range(self.steps_per_epoch))

    def loss(self, step: int) -> Tensor:
        epoch, place = divmod(step, self._steps_an_epoch)
        random = np.random.default_rng([self._job.seed, 1, step])
        return self._loss(self._job.train[self._batches(epoch)[place]], random)

    def _deal(self, epoch: int) -> list[np.ndarray]:
        job, random = self._job, np.random.default_rng([self._job.seed, 0, epoch])
        order = random.permutation(len(job.train))
        if job.extras.weights:
            weights = job.extras.weights.of(job.train).numpy(force=True)
            order = random.choice(len(order), len(order), p=weights / weights.sum())
        order = np.resize(order, max(len(order), self._steps_an_epoch))
        return np.array_split(order, self._steps_an_epoch)
