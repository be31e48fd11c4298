"""The training loop. It knows an objective, and nothing of what is being learned."""

import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor

from tercet.errors import NonFiniteError
from tercet.training.checkpoints import Stage, State
from tercet.training.devices import keep_heap_warm
from tercet.training.halting import halt_if_asked
from tercet.training.optimiser import RowOptimiser
from tercet.training.progress import progress_bar
from tercet.training.replay import Replayed
from tercet.training.stopping import EarlyStopping

Batch = TypeVar("Batch")


class Objective(Protocol[Batch]):
    steps_per_epoch: int

    def batches(self) -> Iterator[Batch]: ...

    def loss(self, batch: Batch) -> Tensor: ...


@dataclass
class History:
    """`epoch_seconds` leaves out validation; `losses` is each epoch's mean batch loss."""

    epoch_seconds: list[float] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)


@dataclass
class Course:
    """All that changes while an objective is fitted. `random` is what the objective draws from.

    If it `is_fixed`, batches of one shape run the same kernels, which a GPU can then replay.
    """

    optimiser: RowOptimiser
    stopping: EarlyStopping | None = None
    random: torch.Generator | None = None
    history: History = field(default_factory=History)
    is_finished: bool = False
    is_fixed: bool = False

    def state(self) -> State:
        notes = {"history": asdict(self.history), "is_finished": self.is_finished}
        if self.stopping:
            notes["checks"] = list(self.stopping.scores.items())
        return State(
            self._tensors() | self._random_state(), notes | {"steps": self.optimiser.steps}
        )

    def restore(self, state: State) -> None:
        tensors, notes = state
        self.history, self.is_finished = History(**notes["history"]), notes["is_finished"]
        self.optimiser.steps = notes["steps"]
        if self.stopping:
            for epoch, score in notes["checks"]:
                self.stopping.note(epoch, score, self.optimiser.tables)
        for name, values in self._tensors().items():
            values.copy_(tensors[name])
        if self.random:
            self.random.set_state(tensors["random"])

    def _tensors(self) -> dict[str, Tensor]:
        groups = {"table": [table.values for table in self.optimiser.tables]}
        if not self.is_finished:
            groups["moments"] = self.optimiser.states
            groups["best"] = self.stopping.best_values if self.stopping else []
        return {f"{name}.{n}": t for name, group in groups.items() for n, t in enumerate(group)}

    def _random_state(self) -> dict[str, Tensor]:
        return {"random": self.random.get_state()} if self.random else {}


def fit(
    objective: Objective[Any],
    course: Course,
    epochs: int,
    *,
    decay: bool = False,
    progress: bool | None = False,
    stage: Stage | None = None,
    unit: str = "epoch",
) -> History:
    """Train in place, from where `stage` was saved. With `decay` the rate falls linearly to 0."""
    keep_heap_warm()
    stage, tables = stage or Stage(), course.optimiser.tables
    if saved := stage.load():
        course.restore(saved)
    if course.is_finished:
        if course.stopping:
            course.stopping.best_values.clear()
        return course.history
    for table in tables:
        table.learning = True
    try:
        for _ in _epochs(objective, course, epochs, decay, progress, unit):
            stage.offer(course.state)
    finally:
        for table in tables:
            table.learning = False
    if course.stopping:
        course.stopping.restore_best(tables)
    course.is_finished = True
    stage.offer(course.state, is_last=True)
    return course.history


def _epochs(
    objective: Objective[Batch],
    course: Course,
    epochs: int,
    decay: bool,
    progress: bool | None,
    unit: str,
) -> Iterator[None]:
    """Yields between epochs."""
    optimiser, stopping, history = course.optimiser, course.stopping, course.history
    steps, validation = epochs * objective.steps_per_epoch, ""

    def learn(batch: Batch, pace: float | Tensor) -> Tensor:
        loss = objective.loss(batch)
        loss.backward()
        optimiser.move(pace)
        return loss.detach()

    replays = course.is_fixed and optimiser.tables[0].values.is_cuda
    step = Replayed(learn, course.random) if replays else learn
    with progress_bar(steps - optimiser.steps, progress) as advance:
        for epoch in range(len(history.losses) + 1, epochs + 1):
            start = time.perf_counter()
            total: Tensor | float = 0.0
            for batch in objective.batches():
                pace = optimiser.next_pace(1 - optimiser.steps / steps if decay else 1)
                total = total + step(batch, pace)
                advance(f"{unit} {epoch}/{epochs}{validation}")
                halt_if_asked()
            total = optimiser.tables[0].team.sum(torch.as_tensor(total))
            history.losses.append(float(total) / objective.steps_per_epoch)
            history.epoch_seconds.append(time.perf_counter() - start)
            if not math.isfinite(history.losses[-1]):
                raise NonFiniteError(
                    f"The loss became non-finite in {unit} {epoch}. Try a lower learning rate."
                )
            if stopping and (epoch % stopping.every == 0 or epoch == epochs):
                if stopping.check(epoch, optimiser.tables):
                    return
                validation = f", validation {stopping.scores[epoch]:.3f}"
            if epoch < epochs:
                yield
