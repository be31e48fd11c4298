"""The language model that users hold."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tercet.api.language.probing import probe_facts
from tercet.api.language.saving import Parts, load_parts, save_parts
from tercet.api.sources import is_model_folder
from tercet.data.questions import checked_question
from tercet.data.reading import Reader, ReadingOptions
from tercet.data.sentences import Marked, read_marked
from tercet.errors import DataError, SettingError
from tercet.kernels.adjacency import Array
from tercet.language.aware.cloze import Gap, likeliest_tokens
from tercet.language.aware.encoder import Encoder
from tercet.language.aware.labeller import Case, Labeller
from tercet.language.backbone import Backbone
from tercet.language.checkpoint import MASKED_MODEL, Checkpoint
from tercet.metrics.labelling import labelling_metrics
from tercet.storage.folder import CHECKPOINTS
from tercet.training.devices import choose_device
from tercet.training.options import checked_top

PLAIN = "plain"
_GAP = re.compile(r"\[mask\]|<mask>|_{3,}", re.IGNORECASE)


class LanguageModel:
    """Made by `tercet.pretrain_lm`, `finetune_lm`, `learn_reader` or `load_lm`.

    `name` is its method of pretraining, and `training` the record of its last run.
    """

    def __init__(self, parts: Parts) -> None:
        self.name: str = parts.description["model"]
        self.training: dict[str, Any] = dict(parts.description["training"])
        self._parts = parts

    def __repr__(self) -> str:
        return f"<LanguageModel {self.name}{f': {len(self.labels)} labels' * bool(self.labels)}>"

    @property
    def labels(self) -> list[str]:
        """Those that it has been fine-tuned to give."""
        return list(self._parts.labeller.question.labels) if self._parts.labeller else []

    def encode(self, texts: Sequence[str]) -> Array:
        """[texts, width]: the mean state of each text's tokens, with any knowledge injected."""
        encoder, texts = self._parts.encoder, [texts] if isinstance(texts, str) else texts
        passages = [encoder.annotator(checked_question(t), encoder.backbone.longest) for t in texts]
        vectors = np.empty((len(passages), encoder.backbone.width), np.float32)
        for row, states in encoder.read(passages):
            vectors[row] = states.mean(0).numpy(force=True)
        return vectors

    def fill(self, text: str, top: int = 10) -> pd.DataFrame:
        """The likeliest tokens for the one gap in a text, which is written [MASK] or ___."""
        if len(parts := _GAP.split(checked_question(text))) != 2:
            raise SettingError("Mark one gap, as in: Paris is the capital of [MASK].")
        found = likeliest_tokens(self._for_cloze(), Gap(*parts), checked_top(top))
        return pd.DataFrame(found, columns=["word", "probability"])

    def probe(
        self,
        facts: Any,
        *,
        graph: Any = None,
        names: Any = None,
        descriptions: Any = None,
        templates: Any = None,
        progress: bool | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> dict[str, Any]:
        """Put each fact as a sentence with a gap, and rank its tail among its relation's tails.

        The `graph` adds candidates and filters out known answers. With `descriptions`, facts whose
        head's description names the tail are also reported apart.
        """
        given = facts, graph, names, descriptions, templates
        return probe_facts(self._for_cloze(), *given, Reader(**reading), progress)

    def predict(
        self, sentences: Any, *, progress: bool | None = None, **reading: Unpack[ReadingOptions]
    ) -> pd.DataFrame:
        """One row for each input row. `probability` is that of its likeliest label."""
        rows = read_marked(sentences, Reader(**reading), labelled=False)
        (marks, chances), labels = self._judge(rows, progress), np.array(self.labels)
        *ends, answer = (
            ("mention", "types") if len(rows[0].spans) == 1 else ("head", "tail", "relation")
        )
        frame = pd.DataFrame([row.mentions for row in rows], columns=ends)
        found = ["|".join(labels[own]) for own in marks]
        return frame.assign(
            **{answer: found}, probability=chances.max(1), text=[row.text for row in rows]
        )

    def evaluate(
        self, sentences: Any, *, progress: bool | None = None, **reading: Unpack[ReadingOptions]
    ) -> dict[str, Any]:
        """Accuracy and F1. A label that the model has never seen counts as a miss."""
        return self._measure(read_marked(sentences, Reader(**reading)), progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """The whole model is saved, so its backbone is not needed again."""
        save_parts(Path(path).expanduser(), self._parts)

    def _measure(self, rows: Sequence[Marked], progress: bool | None) -> dict[str, Any]:
        start, marks = time.perf_counter(), self._judge(rows, progress)[0]
        unknown = sorted({label for row in rows for label in row.labels} - set(self.labels))
        truth, found = (
            marks_of(rows, self.labels + unknown),
            np.pad(marks, [(0, 0), (0, len(unknown))]),
        )
        if not truth.any():
            raise DataError("No row has a label, so there is nothing to measure.")
        figures = {"rows": len(rows), **labelling_metrics(found, truth), "unknown_labels": unknown}
        return figures | {"seconds": time.perf_counter() - start}

    def _judge(self, rows: Sequence[Marked], progress: bool | None) -> tuple[Array, Array]:
        labeller = self._labeller(len(rows[0].spans))
        chances = labeller.chances(labeller.sheets(cases_of(rows)), progress)
        if labeller.question.several:
            return chances > 0.5, chances
        return np.eye(chances.shape[1], dtype=bool)[chances.argmax(1)], chances

    def _labeller(self, mentions: int) -> Labeller:
        if (labeller := self._parts.labeller) is None:
            raise SettingError("This model has learned no labels. Run tercet lm finetune first.")
        if labeller.question.mentions != mentions:
            uses = "gives a mention's types", "gives the relation of a head and a tail"
            raise SettingError(
                f"This model {uses[2 - mentions]}. Use one that {uses[mentions - 1]}."
            )
        return labeller

    def _for_cloze(self) -> Encoder:
        if not self._parts.encoder.backbone.has_head:
            raise SettingError(
                f"This model has no masked-LM head, so it cannot fill a gap. {MASKED_MODEL} has "
                "one, as has any model from tercet lm pretrain."
            )
        return self._parts.encoder


def cases_of(rows: Sequence[Marked]) -> list[Case]:
    return [Case(row.text, [row.spans]) for row in rows]


def marks_of(rows: Sequence[Marked], labels: Sequence[str]) -> Array:
    places, marks = (
        {label: n for n, label in enumerate(labels)},
        np.zeros((len(rows), len(labels)), bool),
    )
    for number, row in enumerate(rows):
        marks[number, [places[label] for label in row.labels]] = True
    return marks


def load_lm(source: str | os.PathLike[str], *, device: str = "auto") -> LanguageModel:
    """Open a folder that Tercet wrote, or a pretrained encoder by its hub name or folder."""
    return as_lm(source, device, with_head=True)


def as_lm(source: Any, device: str, *, with_head: bool = False) -> LanguageModel:
    if isinstance(source, LanguageModel):
        return source
    place, folder = choose_device(device), Path(source).expanduser()
    if is_model_folder(folder) or (folder / CHECKPOINTS).exists():
        return LanguageModel(load_parts(folder, place))
    checkpoint = Checkpoint.find(str(source))
    backbone, is_trained = (
        Backbone.load_with_head(checkpoint, place) if with_head else (None, False)
    )
    if not (backbone and is_trained):
        backbone = Backbone.load(checkpoint, place)
    description = {"model": PLAIN, "backbone": checkpoint.name, "training": {}}
    return LanguageModel(Parts(Encoder(backbone), None, checkpoint.tokenizer_files(), description))
