"""The part of a model that takes questions in words."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import pandas as pd

from tercet.api.questions.answers import Answer, as_answer
from tercet.api.questions.asker import Asker, Schooling
from tercet.data.questions import Question, checked_question, read_questions
from tercet.data.reading import Reader, ReadingOptions
from tercet.data.side import Pairs, read_aliases
from tercet.errors import DataError
from tercet.training.options import checked_number, checked_top

if TYPE_CHECKING:
    from tercet.api.questions.chatting import Chat, ChatOptions


class Questionable:
    def __init__(self, asker: Asker) -> None:
        self._asker = asker

    def _schooled(self, schooling: Schooling) -> Self:
        model = copy.copy(self)
        model._asker = replace(self._asker, schooling=schooling)
        return model

    @property
    def question_training(self) -> dict[str, Any]:
        """The record of `learn_questions`. It is empty before."""
        return dict(self._asker.schooling.record)

    def ask(self, question: str, top: int = 10, *, predict: bool = True) -> Answer:
        """Answer a question of one to three hops, with the facts that lead to each answer.

        Where the graph lacks a fact, `predict` offers the model's guess, marked as such.
        """
        question, top, asker = checked_question(question), checked_top(top), self._asker
        (finding,) = asker.find([question], predict)
        return as_answer(question, finding, asker.questioner, asker.knowledge.names, top)

    def learn_questions(
        self,
        questions: Any,
        *,
        seed: int = 0,
        progress: bool | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Self:
        """A new model that has learned how these questions, with their answers, are worded."""
        seed, pairs = checked_number("seed", seed), open_questions(questions, Reader(**reading))
        return self._schooled(self._asker.learn(pairs, seed, progress))

    def evaluate_questions(
        self, questions: Any, *, predict: bool = True, **reading: Unpack[ReadingOptions]
    ) -> dict[str, Any]:
        """Hits@1 and F1, with the shares of questions that were answered, and by a prediction."""
        return self._asker.evaluate(open_questions(questions, Reader(**reading)), predict)

    def with_aliases(self, aliases: Pairs, *, encoding: str = "utf-8") -> Self:
        """A new model that also finds entities in a text by these further names."""
        entities, old = self._asker.knowledge.names.entities, self._asker.schooling
        new = [(entities[n], alias) for n, alias in read_aliases(aliases, entities, encoding)]
        return self._schooled(replace(old, aliases=sorted({*old.aliases, *new})))

    def with_meanings(self, backbone: str | None) -> Self:
        """A new model that compares words by this encoder or, with None, by spelling alone."""
        meanings = None if backbone is None else str(backbone)
        return self._schooled(replace(self._asker.schooling, meanings=meanings))

    def chat(self, **options: Unpack["ChatOptions"]) -> "Chat":
        """Start a conversation that checks its facts against this graph. See docs/chat.md."""
        from tercet.api.questions.chatting import Chat

        return Chat(self._asker, **options)

    def research_examples(
        self, questions: Any, count: int = 300, *, seed: int = 0, **reading: Unpack[ReadingOptions]
    ) -> pd.DataFrame:
        """Turns for `tercet.train_dialog`, from up to `count` questions that it gets right."""
        from tercet.dialog.examples import research_turns
        from tercet.dialog.graph_tool import GraphTool

        asker, asked = self._asker, sorted(open_questions(questions, Reader(**reading)))
        count, cases = checked_number("count", count), []
        random = np.random.default_rng(checked_number("seed", seed))
        for question in (asked[n] for n in random.permutation(len(asked))):
            text = question.text.replace("[", "").replace("]", "")
            result = GraphTool(asker.questioner, asker.knowledge.names, None)(text)
            right = {asker.questioner.verbaliser.entities[n] for n in asker.answers_of(question)}
            if result and result.answers and result.answers[0] in right:
                cases.append((text, result))
            if len(cases) == count:
                break
        if not (turns := list(research_turns(cases, random))):
            raise DataError(
                "The graph answers too few of these questions. Run tercet qa train first."
            )
        return pd.DataFrame(turns)


def open_questions(source: Any, reader: Reader) -> list[Question]:
    questions = read_questions(source, reader)
    if questions[0].choices:
        raise DataError(
            "These questions have choices. Train a model for them with tercet qa train -o DIR "
            "(tercet.train_choices)."
        )
    return questions
