"""Training a factorized model on numbered facts."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from tercet.links.answers import KnownAnswers
from tercet.links.extras import NO_EXTRAS, EntityEncoder, Extras
from tercet.links.objective import LinkObjective
from tercet.links.ranking import rank_facts, rank_in_shards
from tercet.links.retrieval import Retriever
from tercet.links.scorer import affordable
from tercet.links.shape import GraphShape
from tercet.training.checkpoints import Stage
from tercet.training.loop import Course, History, Objective, fit
from tercet.training.optimiser import RowOptimiser
from tercet.training.stopping import EarlyStopping
from tercet.training.tables import RowTable

STOPPING_FACTS = 3000
_VALIDATIONS = 10
# Every step moves a dense layer.
_LAYER_PACE = 0.1


class Learner:
    """One embedding being trained. Its `retriever` is usable even if `fit` is cut short."""

    def __init__(
        self,
        retriever: Retriever,
        facts: Tensor,
        shape: GraphShape,
        extras: Extras = NO_EXTRAS,
        encoder: EntityEncoder | None = None,
    ) -> None:
        self.retriever = retriever
        model, settings = retriever.model, retriever.settings
        self.links = LinkObjective(model, facts, shape, settings, extras, encoder)
        self._encoder = self.links.encoder
        self.history, self.is_finished = History(), False
        self._stopping: EarlyStopping | None = None
        self._keeps_best = not shape.is_huge(settings.dim)

    def stop_on_mrr(
        self, valid: Tensor, known: KnownAnswers, watch: Callable[[float], None] | None = None
    ) -> None:
        """On one fixed sample of the validation facts. `watch` is told each figure."""
        settings = self.retriever.settings
        order = torch.randperm(len(valid), generator=torch.Generator().manual_seed(settings.seed))
        sample = valid[order[: affordable(STOPPING_FACTS, known.entities)].to(valid.device)]
        model, encoder = self.retriever.model, self._encoder

        def validate() -> float:
            if encoder:
                encoder.write()
            rank = rank_in_shards if model.entities.team.is_joined else rank_facts
            mrr = float(rank(model, sample, known).reciprocal().mean())
            if watch:
                watch(mrr)
            return mrr

        every = max(1, settings.epochs // _VALIDATIONS)
        self._stopping = EarlyStopping(validate, every, settings.patience, self._keeps_best)

    def fit(
        self,
        progress: bool | None = False,
        stage: Stage | None = None,
        objective: Objective[Any] | None = None,
        layers: Sequence[RowTable] = (),
    ) -> None:
        """An `objective` may add to the loss of `links`, with dense `layers` of its own."""
        model, settings = self.retriever.model, self.retriever.settings
        paces = dict(self._encoder.paces) if self._encoder else {model.entities: 1.0}
        for name, table in model.relations.items():
            paces[table] = settings.relation_rate * model.relation_rates.get(name, 1)
        paces |= dict.fromkeys(layers, _LAYER_PACE)
        paces = {t: pace for t, pace in paces.items() if t.moving is None or t.moving.any()}
        rates = [settings.learning_rate * pace for pace in paces.values()]
        optimiser = RowOptimiser(settings.optimiser, list(paces), rates)
        is_fixed = objective is None and all(table.moving is None for table in paces)
        course = Course(optimiser, self._stopping, self.links.random)
        course.is_fixed = is_fixed and self.links.is_fixed
        try:
            epochs, decay = settings.epochs, settings.decay
            fit(
                objective or self.links, course, epochs, decay=decay, progress=progress, stage=stage
            )
        finally:
            self.history, self.is_finished = course.history, course.is_finished
            if self._encoder:
                self._encoder.write()

    @property
    def record(self) -> dict[str, Any]:
        epochs, stopping = len(self.history.losses), self._stopping
        checks = stopping.scores if stopping else {}
        is_restored = self.is_finished and self._keeps_best
        return {
            "epochs": epochs,
            "best_epoch": stopping.best_epoch if stopping and is_restored else epochs,
            **asdict(self.history),
            "checks": [{"epoch": epoch, "mrr": score} for epoch, score in checks.items()],
        }
