"""Fine-tuning a language model to label mentions, or pairs of them."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np

from tercet.api.language.model import LanguageModel, as_lm, cases_of, marks_of
from tercet.api.language.runs import Run, RunOptions
from tercet.api.language.saving import Parts
from tercet.data.sentences import Marked, read_marked
from tercet.errors import DataError
from tercet.kernels.adjacency import Array
from tercet.language.aware.labeller import Case, Labeller, Question
from tercet.language.aware.steps import Steps
from tercet.language.checkpoint import SENTENCE_MODEL
from tercet.language.fine_tuning import usual_rate
from tercet.training.checkpoints import Checkpoints
from tercet.training.modules import seeded
from tercet.training.options import checked_share

FEWEST_ROWS = 10
_ROWS_A_STEP, _EPOCHS, _FEWEST_STEPS = 16, 3, 200


def finetune_lm(
    sentences: Any,
    start: Any = None,
    *,
    valid: Any = None,
    holdout: float = 0.1,
    epochs: int | None = None,
    **options: Unpack[RunOptions],
) -> LanguageModel:
    """Learn the types of a mention, or the relation of two, whichever the sentences have.

    `start` is a language model, its folder, or a pretrained encoder's name. `valid` is only
    measured on. Without it, so is the `holdout` share of the texts.
    """
    run, holdout = Run.of(options, epochs=epochs), checked_share("holdout", holdout)
    rows = sorted(read_marked(sentences, run.reader))
    rows, held = (
        _split(rows, holdout, run.choices["seed"])
        if valid is None
        else (rows, read_marked(valid, run.reader))
    )
    labels, mentions = sorted({label for row in rows for label in row.labels}), len(rows[0].spans)
    question = Question(labels, mentions, any(len(row.labels) != 1 for row in rows), signs=True)
    if len(rows) < FEWEST_ROWS or len({row.labels for row in rows}) < 2:
        raise DataError(f"Fine-tuning needs {FEWEST_ROWS} training rows, and two labels. Add more.")
    if held and len(held[0].spans) != mentions:
        raise DataError("The validation rows have other columns than the training rows.")
    origin = as_lm(start or SENTENCE_MODEL, run.device)

    def work(checkpoints: Checkpoints) -> Parts:
        parts = fit_labeller(
            origin, question, cases_of(rows), marks_of(rows, labels), run, checkpoints
        )
        figures = (
            LanguageModel(parts)._measure(held, run.progress)
            if any(row.labels for row in held)
            else None
        )
        parts.description["training"]["valid"] = figures
        return parts

    return run.finish([rows, held, *contents_of(origin)], work)


def fit_labeller(
    origin: LanguageModel,
    question: Question,
    cases: Sequence[Case],
    truth: Array,
    run: Run,
    checkpoints: Checkpoints,
) -> Parts:
    """The `origin` stays as it is."""
    start, seed = time.perf_counter(), run.choices["seed"]
    encoder = origin._parts.encoder.copy()
    with seeded(seed, encoder.backbone.device):
        labeller = Labeller(encoder, question)
    sheets, size = labeller.sheets(cases), run.choices.get("batch_size", _ROWS_A_STEP)
    steps = Steps(
        [len(sheet.passage.ids) for sheet in sheets], size, seed, checkpoints, run.progress
    )
    count = min(max(_EPOCHS * steps.in_an_epoch, _FEWEST_STEPS), steps.affordable(encoder.backbone))
    count = run.choices.get("epochs", 0) * steps.in_an_epoch or count
    history = labeller.fit(
        sheets, truth, steps, count, run.choices.get("learning_rate", usual_rate(encoder.backbone))
    )
    training = {"rows": len(cases), "labels": len(question.labels), "steps": count, "seed": seed}
    record = training | {"losses": history.losses, "seconds": time.perf_counter() - start}
    description = {
        "model": origin.name,
        "backbone": origin._parts.description["backbone"],
        "training": record,
    }
    return Parts(encoder, labeller, origin._parts.tokenizer_files, description)


def contents_of(model: LanguageModel) -> Iterator[Any]:
    """All that a run which starts from it depends on."""
    encoder = model._parts.encoder
    yield from (model.name, *encoder.state_dict().values())
    if injection := encoder.injection:
        yield from injection.background.contents


def _split(rows: list[Marked], share: float, seed: int) -> tuple[list[Marked], list[Marked]]:
    """The rows of one text stay together."""
    texts = sorted({row.text for row in rows})
    held = {
        texts[n]
        for n in np.random.default_rng(seed).permutation(len(texts))[: int(share * len(texts))]
    }
    return [row for row in rows if row.text not in held], [row for row in rows if row.text in held]
