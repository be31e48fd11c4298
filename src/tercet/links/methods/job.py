"""What every method is given, what it gives back, and the training of one embedding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from tercet.data.texts import TextInputs
from tercet.links.answers import KnownAnswers
from tercet.links.chances.assessor import Assessor
from tercet.links.chances.calibration import Fold
from tercet.links.defaults import Options, resolve_settings
from tercet.links.evidence.index import PathIndex
from tercet.links.extras import NO_EXTRAS, EntityEncoder, Extras
from tercet.links.factorized import Factorized
from tercet.links.fitting import Learner
from tercet.links.gaps import Gaps, fit_gaps
from tercet.links.lessons import Lessons, gather_lessons
from tercet.links.ranking import rank_facts
from tercet.links.retrieval import Retrieval, Retriever, Shortlist
from tercet.links.scorer import LinkScorer
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape
from tercet.links.text.model import TextModel
from tercet.metrics.ranking import ranking_metrics
from tercet.training.checkpoints import Checkpoints
from tercet.training.loop import Objective
from tercet.training.tables import RowTable

Effort = Literal["quick", "standard", "high"]
Record = dict[str, Any]
Embeddings = list[tuple[type[Factorized], Settings]]

# With fewer held-out facts, MRR is too noisy to stop on or to choose by.
FEWEST_FACTS_TO_JUDGE = 50
_EPOCHS_BY_EFFORT = {"quick": 1 / 3, "standard": 1, "high": 2}


@dataclass(frozen=True)
class Job:
    """`train` is the graph, and `held` the facts kept from it. `options` are the user's own.

    `rules` are the user's too, each a directed relation with the steps of a path that implies it.
    `watch` is told each validation MRR. `learned` gains each embedding, with the record of its
    run, once it is done or halted. `text` is there for the methods that read it. A `crew` stands in
    for `fit_retriever`.
    """

    train: Tensor
    held: Tensor
    shape: GraphShape
    options: Options = field(default_factory=dict)
    effort: Effort = "standard"
    rules: Sequence[tuple[int, Sequence[int]]] | None = None
    progress: bool | None = False
    extras: Extras = NO_EXTRAS
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    watch: Callable[[float], None] | None = None
    learned: list[tuple[Retriever, Record]] = field(default_factory=list)
    text: TextInputs | None = None
    crew: "Crew | None" = None

    @property
    def seed(self) -> int:
        return int(self.options.get("seed", 0))

    @property
    def device(self) -> torch.device:
        return self.train.device

    @property
    def may_stop(self) -> bool:
        return "epochs" not in self.options and len(self.held) >= FEWEST_FACTS_TO_JUDGE

    @cached_property
    def known(self) -> KnownAnswers:
        """For the queries that the held-out facts answer."""
        return KnownAnswers.for_ranking(self.held, self.shape.entities, self.train)

    @cached_property
    def index(self) -> PathIndex:
        return PathIndex(self.train, self.shape, self.extras.types)

    @cached_property
    def gaps(self) -> Gaps:
        return fit_gaps(self.index, self.seed, self.device)

    def settings(self, kind: type[Factorized], recipe: Options | None = None) -> Settings:
        """The user's options over the `recipe` and the defaults, with epochs to suit the effort."""
        usual = resolve_settings(kind, self.shape, {}, recipe).epochs
        epochs = {"epochs": max(1, round(usual * _EPOCHS_BY_EFFORT[self.effort]))}
        return resolve_settings(kind, self.shape, self.options, {**(recipe or {}), **epochs})

    def measure(self, scorer: LinkScorer) -> dict[str, float] | None:
        """Ranking figures on the held-out facts."""
        if not len(self.held):
            return None
        ranks = rank_facts(scorer, self.held, self.known).numpy(force=True)
        return ranking_metrics(ranks, self.shape.entities)

    def lessons(self, retrieval: Retrieval, describe: Callable[[Shortlist], Tensor]) -> Lessons:
        lessons = gather_lessons(retrieval, describe, self.held, self.known, self.progress)
        weights = self.extras.weights
        return replace(lessons, weights=weights.of(self.held).float()) if weights else lessons

    def learner(
        self,
        kind: type[Factorized],
        settings: Settings,
        *,
        stop: bool = True,
        encoder: Callable[[Factorized], EntityEncoder] | None = None,
    ) -> Learner:
        """Without `stop` it runs to the end, with no look at the held-out facts."""
        model = kind.create(
            self.shape, settings.dim, settings.reciprocal, settings.seed, self.device
        )
        made = encoder(model) if encoder else None
        learner = Learner(Retriever(model, settings), self.train, self.shape, self.extras, made)
        if stop and self.may_stop:
            learner.stop_on_mrr(self.held, self.known, None if self.learned else self.watch)
        return learner

    def run(
        self,
        learner: Learner,
        objective: Objective[Any] | None = None,
        layers: Sequence[RowTable] = (),
    ) -> tuple[Retriever, Record]:
        try:
            learner.fit(self.progress, self.checkpoints.next_stage(), objective, layers)
        finally:
            # Only the first of a kind is kept, and a halted one only if it is alone.
            kinds = {type(retriever.model) for retriever, _ in self.learned}
            if not kinds or (learner.is_finished and type(learner.retriever.model) not in kinds):
                self.learned.append((learner.retriever, learner.record))
        return learner.retriever, learner.record


Crew = Callable[[Job, type[Factorized], Settings, bool], tuple[Retriever, Record]]


class Fitted(NamedTuple):
    """A model, with `folds` that part the held-out facts, and the record of its run.

    `ranks` [2, held] come from models that each fact did not fit, where that is not this one.
    `text` reads the text of further entities.
    """

    assessor: Assessor
    folds: Sequence[Fold]
    record: Record
    ranks: Tensor | None = None
    text: TextModel | None = None


def fit_retriever(
    job: Job, kind: type[Factorized], settings: Settings, *, stop: bool = True
) -> tuple[Retriever, Record]:
    if job.crew:
        return job.crew(job, kind, settings, stop and job.may_stop)
    return job.run(job.learner(kind, settings, stop=stop))


def fit_embedding(kind: type[Factorized], job: Job) -> Fitted:
    return embedding_alone(job, *fit_retriever(job, kind, job.settings(kind)))


def embedding_alone(job: Job, retriever: Retriever, record: Record) -> Fitted:
    return uncrossed(job, Assessor(retriever, None, job.gaps), record)


def uncrossed(job: Job, assessor: Assessor, record: Record) -> Fitted:
    """For a model that no held-out fact has fitted."""
    return Fitted(assessor, [Fold(assessor, job.held)] if len(job.held) else [], record)
