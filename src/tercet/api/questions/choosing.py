"""Models for multiple-choice questions: training, using, saving and loading them."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import torch

from tercet.answering.choices.encoder import Exhibit, Sources
from tercet.answering.choices.scorer import ENCODERS, ChoiceScorer, Exam
from tercet.answering.wording import labelled
from tercet.api.kinds import require_kind
from tercet.api.questions.answers import Answer
from tercet.api.saving import checked_ids, table_of, vocabulary_of
from tercet.api.sources import facts_of
from tercet.data.graph import Names
from tercet.data.questions import MOST_CHOICES, Question, checked_question, read_questions
from tercet.data.reading import Reader, ReadingOptions
from tercet.data.word_files import read_corpus
from tercet.errors import DataError, SettingError, suggestion
from tercet.language.checkpoint import SENTENCE_MODEL, Checkpoint
from tercet.language.english import sentences_of
from tercet.language.frozen import FrozenEncoder
from tercet.storage.folder import Contents, damaged, read_folder, write_folder
from tercet.training.checkpoints import as_arrays, as_tensor, as_tensors, from_tensor
from tercet.training.devices import choose_device
from tercet.training.modules import seeded
from tercet.training.options import checked_number, checked_top

DEFAULT_METHOD = "relation-network"

_TOKENS = 128
_FEWEST_QUESTIONS, _HELD_OUT = 10, 0.1


class ChoiceModel:
    """Made by `tercet.train_choices` or `tercet.load_choices`. It holds its graph and prose."""

    def __init__(self, name: str, scorer: ChoiceScorer, training: Mapping[str, Any]) -> None:
        self.name, self.training, self._scorer = name, dict(training), scorer.eval()

    def __repr__(self) -> str:
        return f"<ChoiceModel {self.name}>"

    def ask(self, question: str, choices: Sequence[str], top: int = 3) -> Answer:
        """Every choice, the best first, with its probability and its `top` pieces of evidence."""
        if isinstance(choices, str) or not 2 <= len(choices := list(choices)) <= MOST_CHOICES:
            raise SettingError(f"Give 2 to {MOST_CHOICES} choices, each with --choice.")
        texts = [checked_question(str(choice)) for choice in choices]
        asked, top = Question(checked_question(question), "", tuple(texts)), checked_top(top)
        exam = Exam(self._scorer, [asked], False)
        with torch.no_grad():
            chances = exam.logits(np.array([0]))[0].softmax(0).tolist()
        evidence: list[dict[str, Any]] = [
            {
                "answer": texts[n],
                "probability": chances[n],
                "paths": [self._shown(exhibit) for exhibit in exam.exhibits(n)[:top]],
            }
            for n in sorted(range(len(texts)), key=lambda n: -chances[n])
        ]
        answers = [row["answer"] for row in evidence]
        return Answer(asked.text, answers[0], answers, evidence, count=len(answers))

    def evaluate(
        self, questions: Any, *, progress: bool | None = None, **reading: Unpack[ReadingOptions]
    ) -> dict[str, Any]:
        start, asked = time.perf_counter(), _with_choices(questions, Reader(**reading))
        return {
            "questions": len(asked),
            "accuracy": Exam(self._scorer, asked, progress).accuracy(np.arange(len(asked))),
            "chance": float(np.mean([1 / len(one.choices) for one in asked])),
            "seconds": time.perf_counter() - start,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """The pretrained models are not saved. They are found again by name."""
        sources = self._scorer.sources
        backbone, names = sources.text.checkpoint, sources.names
        description = {
            "task": "choices",
            "model": self.name,
            "backbone": [backbone.name, backbone.fingerprint],
            "notes": sources.notes,
            "training": self.training,
        }
        parts = {
            "weights": self._scorer.state_dict(),
            "facts": {"train": sources.facts.int(), "prose": as_tensor(sources.prose)},
            "frozen": sources.frozen,
        }
        tables = {"entities": table_of(names.entities), "relations": table_of(names.relations)}
        write_folder(Path(path).expanduser(), Contents(description, as_arrays(parts), tables))

    def _shown(self, exhibit: Exhibit) -> dict[str, Any]:
        sources = self._scorer.sources
        text = exhibit.text or " ".join(sources.verbaliser.fact(*fact) for fact in exhibit.facts)
        facts = [labelled(fact, sources.names) for fact in exhibit.facts]
        return {"kind": exhibit.kind, "weight": exhibit.weight, "text": text, "facts": facts}


def train_choices(
    graph: Any,
    questions: Any,
    method: str | None = None,
    *,
    valid: Any = None,
    text: Any = None,
    backbone: str | None = None,
    generator: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool | None = None,
    **reading: Unpack[ReadingOptions],
) -> ChoiceModel:
    """Learn to pick among choices, with evidence from a graph or model and from prose in `text`.

    Without `valid`, a tenth of the questions is held out to stop on.
    """
    start, reader, place = time.perf_counter(), Reader(**reading), choose_device(device)
    method, seed = _checked_method(method, text, generator), checked_number("seed", seed)
    epochs = None if epochs is None else checked_number("epochs", epochs)
    asked = sorted(_with_choices(questions, reader))
    held = [] if valid is None else _with_choices(valid, reader)
    if len(asked) < _FEWEST_QUESTIONS:
        raise DataError(
            f"Training needs {_FEWEST_QUESTIONS} questions, and there are {len(asked)}."
        )
    order = np.random.default_rng(seed).permutation(len(asked))
    cut = len(asked) if held else len(asked) - round(_HELD_OUT * len(asked))
    train, checks = order[:cut], np.append(order[cut:], len(asked) + np.arange(len(held)))
    lines = [] if text is None else read_corpus(text, reader.dialect.encoding)
    prose = [sentence for line in lines for sentence in sentences_of(line.strip().strip('"'))]
    names, facts = facts_of(graph, Reader(encoding=reader.dialect.encoding))
    encoder = FrozenEncoder(Checkpoint.find(str(backbone or SENTENCE_MODEL)), _TOKENS, place)
    notes = {"generator": str(generator)} if generator else {}
    sources = Sources(names, facts.to(place), encoder, prose, notes=notes)
    sources = ENCODERS[method].pretrained(sources, seed, progress)
    with seeded(seed, place):
        scorer = ChoiceScorer(method, sources)
    exam = Exam(scorer, [*asked, *held], progress)
    with seeded(seed, place):
        record = exam.teach(train, checks, epochs, progress)
    record |= {"questions": len(train), "valid_questions": len(checks), "seed": seed}
    return ChoiceModel(method, scorer, record | {"seconds": time.perf_counter() - start})


def has_choices(questions: Any, **reading: Unpack[ReadingOptions]) -> bool:
    return bool(read_questions(questions, Reader(**reading))[0].choices)


def load_choices(path: str | os.PathLike[str], *, device: str = "auto") -> ChoiceModel:
    folder, place = Path(path).expanduser(), choose_device(device)
    contents = read_folder(folder)
    require_kind(folder, description := contents.description, "choices")
    try:
        parts, tables = as_tensors(contents, place), contents.tables
        names = Names(
            vocabulary_of("entity", tables["entities"]),
            vocabulary_of("relation", tables["relations"]),
        )
        facts = checked_ids(folder, "train", parts["facts"]["train"], names.by_column)
        encoder = FrozenEncoder(Checkpoint.find(*description["backbone"]), _TOKENS, place)
        prose = from_tensor(parts["facts"]["prose"])
        sources = Sources(names, facts, encoder, prose, parts["frozen"], description["notes"])
        with seeded(0, place):
            scorer = ChoiceScorer(description["model"], sources)
        scorer.load_state_dict(parts["weights"])
        return ChoiceModel(description["model"], scorer, description["training"])
    except (KeyError, TypeError, RuntimeError) as fault:
        raise damaged(folder, f"its parts do not fit: {fault}") from None


def _checked_method(method: str | None, text: Any, generator: str | None) -> str:
    name = str(method or (DEFAULT_METHOD if text is None else "graph-reasoning")).lower()
    if name not in ENCODERS:
        hint = suggestion(name, ENCODERS) or f" Use one of: {', '.join(ENCODERS)}."
        raise SettingError(f"There is no method {name!r}.{hint}")
    for option, value, user in (("text", text, "graph-reasoning"), ("generator", generator, "pg")):
        if value is not None and name != user:
            raise SettingError(f"{option} has no effect with {name}. Only {user} takes it.")
    return name


def _with_choices(source: Any, reader: Reader) -> list[Question]:
    questions = read_questions(source, reader)
    if not questions[0].choices:
        raise DataError("These questions have no choices. Add a column 'choices', parted by |.")
    return questions
