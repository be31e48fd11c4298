"""A model's graph and predictions, as a source of answers."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from tercet.answering.questioner import Finding, Questioner
from tercet.answering.reader import RouteReader, fit_reader
from tercet.api.knowledge import Knowledge
from tercet.data.questions import Question, listed_in
from tercet.errors import DataError, TercetError
from tercet.kernels.adjacency import Array
from tercet.language.checkpoint import SENTENCE_MODEL, Checkpoint
from tercet.language.frozen import FrozenEncoder
from tercet.language.linker import Linker
from tercet.language.verbaliser import Verbaliser
from tercet.links.evidence.paths import routes_to_answers
from tercet.links.predictor import Predictor
from tercet.training.checkpoints import State, as_tensor, from_tensor

logger = logging.getLogger(__name__)

_GUESSES, _LEAST_CHANCE = 5, 0.01
_ROUTES_KEPT = 12
_QUESTIONS_A_ROUND = 4096
_FEWEST_QUESTIONS = 10
_FIGURES = ("hits_at_1", "f1", "answered", "predicted", "unknown")


@dataclass(frozen=True)
class Schooling:
    """What a model has been taught about questions.

    `meanings` names the encoder for words that no relation's name has. That choice is not saved.
    """

    reader: RouteReader | None = None
    aliases: Sequence[tuple[str, str]] = ()
    record: Mapping[str, Any] = field(default_factory=dict)
    meanings: str | None = SENTENCE_MODEL

    def __bool__(self) -> bool:
        return bool(self.reader or self.aliases)

    def state(self) -> State:
        weights = self.reader.state().tensors if self.reader else {}
        return State({**weights, "aliases": as_tensor(self.aliases)}, self.record)

    @classmethod
    def restored(cls, state: State) -> "Schooling":
        weights = dict(state.tensors)
        aliases = [(label, alias) for label, alias in from_tensor(weights.pop("aliases"))]
        return cls(
            RouteReader.restored(State(weights, {})) if weights else None, aliases, state.notes
        )


@dataclass(frozen=True)
class Asker:
    predictor: Predictor
    knowledge: Knowledge
    schooling: Schooling

    @cached_property
    def questioner(self) -> Questioner:
        known, entities = self.knowledge, self.knowledge.names.entities
        index = known.index(known.facts) if len(known.withheld) else self.predictor.assessor.index
        degrees = np.where(known.in_use[0].numpy(force=True), index.degrees, -1)
        pairs = self.schooling.aliases
        aliases = [(entities.id_of(label), alias) for label, alias in pairs if label in entities]
        linker, reader = Linker.of(known.names, degrees, aliases), self.schooling.reader
        return Questioner(index, linker, Verbaliser(known.names), self._meanings, reader)

    def find(self, questions: Sequence[str], predict: bool) -> list[Finding]:
        topics = [self.questioner.topics(question) for question in questions]
        return self.questioner.find(topics, self.guess if predict else None)

    def guess(self, queries: Array) -> list[tuple[Array, Array]]:
        anchors, directed = queries.T
        gaps, is_head = np.full_like(anchors, -1), (directed & 1).astype(bool)
        ends = np.where(is_head, gaps, anchors), np.where(is_head, anchors, gaps)
        known = self.knowledge
        patterns = known.placed(np.stack([ends[0], directed >> 1, ends[1]], 1))
        found = self.predictor.best_entities(
            patterns, known.withheld, _GUESSES, known.restriction()
        )
        likely = (best.take(best.probability >= _LEAST_CHANCE) for best in found)
        return [
            (best.triples[:, 0 if head else 2], best.probability)
            for best, head in zip(likely, is_head, strict=True)
        ]

    def answers_of(self, question: Question) -> list[int]:
        """The entities that a question's answers name. A cell that is one name is not cut."""
        linker = self.questioner.linker
        names = (
            [question.answers]
            if "|" not in question.answers and linker.whole(question.answers)
            else []
        )
        found = (linker.whole(name) for name in names or listed_in(question.answers))
        return sorted({entity for mention in found if mention for entity in mention.likeliest})

    def learn(self, questions: Sequence[Question], seed: int, progress: bool | None) -> Schooling:
        start, questioner = time.perf_counter(), replace(self.questioner, reader=None)
        questions = sorted(questions)
        cases = [
            (number, topic, answers)
            for number, question in enumerate(questions)
            if (answers := self.answers_of(question))
            for topic in questioner.topics(question.text)
        ]
        # An ambiguous name is taken to mean the entity that best explains the answers.
        tried = [(n, entity) for n, (_, topic, _) in enumerate(cases) for entity in topic.entities]
        best: dict[int, int] = {}
        if tried:
            owners, entities = zip(*tried, strict=True)
            wanted = [cases[n][2] for n in owners]
            routes, fits = routes_to_answers(questioner.index, entities, wanted, _ROUTES_KEPT)
            order = np.argsort(fits.max(1), kind="stable").tolist()
            best = {owners[row]: row for row in order if fits[row].any()}
        used = len({cases[n][0] for n in best})
        if used < _FEWEST_QUESTIONS:
            raise DataError(
                f"Only {used} of the {len(questions):,} questions name an entity of the graph that "
                f"is within three steps of an answer, and {_FEWEST_QUESTIONS} are needed. Write "
                "names as the graph does, and part answers by |."
            )
        templates, rows = [cases[n][1].template for n in best], list(best.values())
        width = questioner.index.width
        reader = fit_reader(templates, routes[rows], fits[rows], width, seed, progress)
        record = {"questions": len(questions), "used": used, "seed": seed}
        return replace(
            self.schooling, reader=reader, record=record | {"seconds": time.perf_counter() - start}
        )

    def evaluate(self, questions: Sequence[Question], predict: bool) -> dict[str, Any]:
        """A question with no answer counts as a miss."""
        start = time.perf_counter()
        rows: list[dict[str, float]] = []
        for first in range(0, len(questions), _QUESTIONS_A_ROUND):
            some = questions[first : first + _QUESTIONS_A_ROUND]
            findings = self.find([question.text for question in some], predict)
            rows += map(self._marks, some, findings)
        means = {name: float(np.mean([row.get(name, 0) for row in rows])) for name in _FIGURES}
        return {"questions": len(questions), **means, "seconds": time.perf_counter() - start}

    def _marks(self, question: Question, found: Finding) -> dict[str, float]:
        right = self.answers_of(question)
        if not len(found.entities):
            return {"unknown": not right}
        is_right, listed = np.isin(found.entities, right), len(listed_in(question.answers))
        return {
            "hits_at_1": is_right[0],
            "f1": 2 * is_right.sum() / (len(is_right) + max(listed, len(right))),
            "answered": 1,
            "predicted": bool(found.support(found.entities[0]).guessed),
            "unknown": not right,
        }

    def _meanings(self, texts: Sequence[str]) -> Array | None:
        return self._encoder.encode(texts).float().numpy() if self._encoder else None

    @cached_property
    def _encoder(self) -> FrozenEncoder | None:
        if (name := self.schooling.meanings) is None:
            return None
        try:
            return FrozenEncoder(Checkpoint.find(name), 64, torch.device("cpu"))
        except TercetError as fault:
            if name != SENTENCE_MODEL:
                raise
            logger.warning("Words are matched to relations by their spelling alone. %s", fault)
            return None
