"""A dialogue model's tuned ratings and research loop: training, measuring, saving, loading."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from tercet.api.kinds import require_kind
from tercet.data.dialogues import Rated, read_rated
from tercet.data.questions import checked_question
from tercet.data.reading import Reader, ReadingOptions
from tercet.dialog.drafting import rated
from tercet.dialog.local import CHAT_MODEL, RESEARCH, LocalSpeaker, Skill
from tercet.dialog.speaker import RATED
from tercet.dialog.tuning import fit_skill, rate_rows, ratings_of, rows_for, turn_loss
from tercet.errors import DataError, SettingError
from tercet.language.adapters import Adapter
from tercet.language.checkpoint import Checkpoint
from tercet.language.decoder import Decoder
from tercet.metrics.classification import rating_metrics
from tercet.storage.folder import Contents, damaged, read_folder, write_folder
from tercet.training.checkpoints import as_arrays, as_tensors
from tercet.training.devices import choose_device
from tercet.training.options import checked_number, checked_share

_FEWEST_ROWS = 10


class DialogModel:
    """A causal model with its adapters. Made by `tercet.train_dialog` or `tercet.load_dialog`.

    `training` has the record of each skill: safety, quality, correctness and research.
    """

    def __init__(
        self, decoder: Decoder, skills: Mapping[str, Skill], training: Mapping[str, Any]
    ) -> None:
        self.training, self._decoder, self._skills = dict(training), decoder, dict(skills)

    @classmethod
    def untuned(cls, backbone: str | None, device: str) -> "DialogModel":
        return cls(_decoder(Checkpoint.find(str(backbone or CHAT_MODEL)), device), {}, {})

    def __repr__(self) -> str:
        return (
            f"<DialogModel {self._decoder.checkpoint.name}: {', '.join(self._skills) or 'untuned'}>"
        )

    def speaker(self, seed: int = 0) -> LocalSpeaker:
        return LocalSpeaker(self._decoder, self._skills, seed)

    def rate(self, context: str | Sequence[str], reply: str) -> dict[str, float]:
        """The probability of each attribute that has been trained."""
        turns = tuple(map(checked_question, [context] if isinstance(context, str) else context))
        return rated(self.speaker(), turns or ("",), [checked_question(reply)])[0].ratings

    def evaluate(
        self, data: Any, *, progress: bool | None = None, **reading: Unpack[ReadingOptions]
    ) -> list[dict[str, Any]]:
        """A row of figures for each trained attribute that the data rates."""
        rows = read_rated(data, Reader(**reading))
        figures = [row for name in self._skills for row in self._measure(name, rows, progress)]
        if not figures:
            raise DataError(f"The data rates nothing that was trained: {', '.join(self._skills)}.")
        return figures

    def save(self, path: str | os.PathLike[str]) -> None:
        """Only the adapters are saved. The pretrained model is found again by name."""
        backbone = self._decoder.checkpoint
        description = {
            "task": "dialog",
            "backbone": [backbone.name, backbone.fingerprint],
            "skills": {name: skill.attributes for name, skill in self._skills.items()},
            "training": self.training,
        }
        parts = {name: skill.adapter.state_dict() for name, skill in self._skills.items()}
        write_folder(Path(path).expanduser(), Contents(description, as_arrays(parts), {}))

    def _measure(
        self, name: str, rows: Sequence[Rated], progress: bool | None
    ) -> list[dict[str, Any]]:
        skill, speaker = self._skills[name], self.speaker()
        if not (rows := rows_for(name, rows)):
            return []
        if name == RESEARCH:
            return [{"attribute": name, "rows": len(rows), "loss": turn_loss(speaker, skill, rows)}]
        given, found = ratings_of(rows, skill.attributes), rate_rows(speaker, skill, rows, progress)
        return [
            {"attribute": attribute, "rows": int(has.sum()), **rating_metrics(own[has], truth[has])}
            for attribute, own, truth in zip(skill.attributes, found.T, given.T, strict=True)
            if (has := ~np.isnan(truth)).any()
        ]


def train_dialog(
    data: Any,
    *,
    start: DialogModel | str | os.PathLike[str] | None = None,
    backbone: str | None = None,
    holdout: float = 0.1,
    epochs: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: bool | None = None,
    **reading: Unpack[ReadingOptions],
) -> DialogModel:
    """Tune each skill that the data has rows for. The other skills of `start` are kept.

    The `holdout` share of the dialogues is only measured on.
    """
    seed, holdout = checked_number("seed", seed), checked_share("holdout", holdout)
    epochs = None if epochs is None else checked_number("epochs", epochs)
    if start is not None and backbone is not None:
        raise SettingError("A tuning to start from already names its backbone. Leave one out.")
    rows = sorted(read_rated(data, Reader(**reading)), key=lambda row: row[:4])
    dialogues = np.random.default_rng(seed).permutation(sorted({row.dialogue for row in rows}))
    held_out = set(dialogues[: round(holdout * len(dialogues))].tolist())
    train, held = ([row for row in rows if (row.dialogue in held_out) == flag] for flag in (0, 1))
    lessons = {name: rows_for(name, train) for name in (*RATED, RESEARCH) if rows_for(name, rows)}
    for name, own in list(lessons.items()):
        if fault := _fault_of(name, own):
            raise DataError(f"The {name} skill cannot be trained: {fault}")
    old = DialogModel.untuned(backbone, device) if start is None else as_dialog_model(start, device)
    model = DialogModel(old._decoder, old._skills, old.training)
    for name, own in lessons.items():
        began = time.perf_counter()
        model._skills[name] = fit_skill(model.speaker(), name, own, epochs, seed, progress)
        record = {"rows": len(own), "valid": model._measure(name, held, progress), "seed": seed}
        model.training[name] = record | {"seconds": time.perf_counter() - began}
    return model


def load_dialog(path: str | os.PathLike[str], *, device: str = "auto") -> DialogModel:
    contents = read_folder(folder := Path(path).expanduser())
    require_kind(folder, description := contents.description, "dialog")
    try:
        parts, named = as_tensors(contents, choose_device(device)), description["skills"].items()
        skills = {name: Skill(Adapter.restored(parts[name]), rates) for name, rates in named}
        checkpoint = Checkpoint.find(*description["backbone"])
        return DialogModel(_decoder(checkpoint, device), skills, description["training"])
    except (KeyError, TypeError) as fault:
        raise damaged(folder, f"it lacks {fault}") from None


def as_dialog_model(source: DialogModel | str | os.PathLike[str], device: str) -> DialogModel:
    return source if isinstance(source, DialogModel) else load_dialog(source, device=device)


def _decoder(checkpoint: Checkpoint, device: str) -> Decoder:
    return Decoder(checkpoint, choose_device(device))


def _fault_of(name: str, rows: Sequence[Rated]) -> str | None:
    if len(rows) < _FEWEST_ROWS:
        return f"it needs {_FEWEST_ROWS} training rows, and has {len(rows)}. Add more."
    for attribute in RATED.get(name, ()):
        if len({row.ratings[attribute] for row in rows if attribute in row.ratings}) == 1:
            return f"every training row has the same {attribute!r}. Add rows of the other kind."
    return None
