"""What every method is given, what it gives back, and the training of one embedding."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from tercet.links.answers import KnownAnswers
from tercet.links.chances.assessor import Assessor
from tercet.links.chances.calibration import Fold
from tercet.links.defaults import Options, resolve_settings
from tercet.links.evidence.index import PathIndex
from tercet.links.factorized import Factorized
from tercet.links.fitting import fit_links, stop_on_mrr
from tercet.links.gaps import Gaps, fit_gaps
from tercet.links.retrieval import Retriever
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape
from tercet.training.loop import History
from tercet.training.stopping import EarlyStopping

Effort = Literal["quick", "standard", "high"]
Record = dict[str, Any]

# With fewer held-out facts, MRR is too noisy to stop on or to choose by.
FEWEST_FACTS_TO_JUDGE = 50
_EPOCHS_BY_EFFORT = {"quick": 1 / 3, "standard": 1, "high": 2}


@dataclass(frozen=True)
class Job:
    """`train` is the graph, and `held` the facts kept from it. `options` are the user's own.

    `rules` are the user's too, each a directed relation with the steps of a path that implies it.
    """

    train: Tensor
    held: Tensor
    shape: GraphShape
    options: Options = field(default_factory=dict)
    effort: Effort = "standard"
    rules: Sequence[tuple[int, Sequence[int]]] | None = None
    progress: bool | None = False

    @property
    def seed(self) -> int:
        return int(self.options.get("seed", 0))

    @property
    def device(self) -> torch.device:
        return self.train.device

    @cached_property
    def known(self) -> KnownAnswers:
        return KnownAnswers(torch.cat([self.train, self.held]), self.shape.entities)

    @cached_property
    def index(self) -> PathIndex:
        return PathIndex(self.train, self.shape)

    @cached_property
    def gaps(self) -> Gaps:
        return fit_gaps(self.index, self.seed, self.device)

    def settings(self, kind: type[Factorized]) -> Settings:
        """The user's options over the model's own defaults, with epochs to suit the effort."""
        usual = resolve_settings(kind, self.shape, {}).epochs
        epochs = max(1, round(usual * _EPOCHS_BY_EFFORT[self.effort]))
        return resolve_settings(kind, self.shape, self.options, {"epochs": epochs})

    def create(self, kind: type[Factorized], settings: Settings) -> Factorized:
        return kind.create(
            self.shape, settings.dim, settings.reciprocal, settings.seed, self.device
        )

    def stopping(self, model: Factorized, settings: Settings) -> EarlyStopping | None:
        if "epochs" in self.options or len(self.held) < FEWEST_FACTS_TO_JUDGE:
            return None
        return stop_on_mrr(model, self.held, self.known, settings)


class Fitted(NamedTuple):
    """A model, with `folds` that part the held-out facts, and the record of its run.

    `ranks` [2, held] come from models that each fact did not fit, where that is not this one.
    """

    assessor: Assessor
    folds: Sequence[Fold]
    record: Record
    ranks: Tensor | None = None


def fit_retriever(
    job: Job, kind: type[Factorized], settings: Settings, *, stop: bool = True
) -> tuple[Retriever, Record]:
    """Without `stop` it runs to the end, with no look at the held-out facts."""
    model = job.create(kind, settings)
    stopping = job.stopping(model, settings) if stop else None
    history = fit_links(model, job.train, job.shape, settings, stopping, job.progress)
    return Retriever(model, settings), run_record(history, stopping)


def run_record(history: History, stopping: EarlyStopping | None) -> Record:
    epochs = len(history.epoch_seconds)
    checks: Mapping[int, float] = stopping.scores if stopping else {}
    return {
        "epochs": epochs,
        "best_epoch": stopping.best_epoch if stopping else epochs,
        **asdict(history),
        "checks": [{"epoch": epoch, "mrr": score} for epoch, score in checks.items()],
    }


def fit_embedding(kind: type[Factorized], job: Job) -> Fitted:
    return embedding_alone(job, *fit_retriever(job, kind, job.settings(kind)))


def embedding_alone(job: Job, retriever: Retriever, record: Record) -> Fitted:
    return uncrossed(job, Assessor(retriever, None, job.gaps), record)


def uncrossed(job: Job, assessor: Assessor, record: Record) -> Fitted:
    """For a model that no held-out fact has fitted."""
    return Fitted(assessor, [Fold(assessor, job.held)] if len(job.held) else [], record)
