"""Learning classes: one for each item, or several."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from tercet.graphs.plans import Design, Plan
from tercet.graphs.runners import Runner, Scene, new_runner
from tercet.training.loop import Course, History, fit
from tercet.training.modules import adam_for, seeded
from tercet.training.stopping import EarlyStopping

_THRESHOLDS = torch.linspace(0.05, 0.95, 19)
# Accuracy on a few items is noisy and full of ties, so the loss counts too: more so on fewer.
_ITEMS_FOR_EVEN_WEIGHT = 50
# A rate that falls to zero needs more epochs to go as far.
_DECAYED_EPOCHS = 1.5


class Labelled(NamedTuple):
    """`marks` [items, classes] are their classes. With `is_multiple`, an item may have several."""

    items: Tensor
    marks: Tensor
    is_multiple: bool


@dataclass(frozen=True)
class Learned:
    """`score` is on the validation items. Of several classes, those from `threshold` up count."""

    runner: Runner
    plan: Plan
    history: History
    best_epoch: int
    score: float = 0
    threshold: float = 0.5


def probabilities(logits: Tensor, is_multiple: bool) -> Tensor:
    return logits.sigmoid() if is_multiple else logits.softmax(1)


def verdicts(chances: Tensor, threshold: float | None) -> Tensor:
    """The likeliest class, and with a `threshold` all others that reach it."""
    marks = (
        torch.zeros_like(chances, dtype=torch.bool) if threshold is None else chances >= threshold
    )
    return marks.scatter_(1, chances.argmax(1, keepdim=True), True)


def _loss(logits: Tensor, marks: Tensor, is_multiple: bool) -> Tensor:
    if is_multiple:
        return binary_cross_entropy_with_logits(logits, marks.float(), reduction="sum") / len(marks)
    return cross_entropy(logits, marks.byte().argmax(1))


def _micro_f1(found: Tensor, marks: Tensor) -> float:
    """With one class each, this is the accuracy."""
    return float(2 * (found & marks).sum() / (found.sum() + marks.sum()))


class _Objective:
    def __init__(self, runner: Runner, train: Labelled) -> None:
        self._runner, self._train = runner, train
        self.steps_per_epoch = runner.steps(train.items)
        self._row_of = train.items.new_empty(int(train.items.max()) + 1)
        self._row_of[train.items] = torch.arange(len(train.items), device=train.items.device)

    def batches(self) -> Iterator[Tensor]:
        return iter(self._runner.batches(self._train.items))

    def loss(self, batch: Tensor) -> Tensor:
        marks = self._train.marks[self._row_of[batch]]
        return _loss(self._runner.training_outputs(batch), marks, self._train.is_multiple)


def learn_classes(
    design: Design,
    plan: Plan,
    scene: Scene,
    train: Labelled,
    valid: Labelled | None,
    progress: bool | None,
) -> Learned:
    """With `valid`, the best epoch on it is kept. Without, the rate falls to zero."""
    with seeded(plan.seed, scene.device):
        runner = new_runner(design, plan, scene, train.marks.shape[1])
        if train.is_multiple:
            # Most classes are rare, and learning just that would take the first hundred steps.
            runner.network.last.bias.data[:] = train.marks.float().mean(0).logit(1e-4)
        optimiser = adam_for(runner.network, plan.learning_rate, plan.weight_decay)
        stopping = valid and EarlyStopping(lambda: _score(runner, valid), 1, plan.patience)
        objective, course = _Objective(runner, train), Course(optimiser, stopping)
        history = fit(objective, course, plan.epochs, decay=valid is None, progress=progress)
    if not (valid and stopping):
        return Learned(runner, plan, history, plan.epochs)
    learned = Learned(runner, plan, history, stopping.best_epoch, max(stopping.scores.values()))
    if not valid.is_multiple:
        return learned
    chances = runner.outputs(valid.items).sigmoid()
    best = max(_THRESHOLDS.tolist(), key=lambda t: _micro_f1(verdicts(chances, t), valid.marks))
    return replace(learned, threshold=round(best, 2))


def learn_again(
    design: Design, first: Learned, scene: Scene, labelled: Labelled, progress: bool | None
) -> Learned:
    """On more items, for as long as validation has shown to be best."""
    plan = replace(first.plan, epochs=round(_DECAYED_EPOCHS * first.best_epoch))
    return replace(
        first, runner=learn_classes(design, plan, scene, labelled, None, progress).runner
    )


def _score(runner: Runner, valid: Labelled) -> float:
    logits = runner.outputs(valid.items)
    loss = float(_loss(logits, valid.marks, valid.is_multiple))
    weight = _ITEMS_FOR_EVEN_WEIGHT / len(valid.items)
    return (
        _micro_f1(verdicts(logits, 0 if valid.is_multiple else None), valid.marks) - weight * loss
    )
