"""Fine-tuning the ratings and the research loop, an adapter for each."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from tercet.data.dialogues import Rated
from tercet.dialog.local import RESEARCH, LocalSpeaker, Skill
from tercet.dialog.speaker import RATED
from tercet.language.adapters import Adapter
from tercet.training.examples import Examples
from tercet.training.modules import seeded
from tercet.training.progress import progress_bar

_BATCH, _RATE = 8, 1e-3
_USUAL_STEPS, _MOST_EPOCHS = 120, 20
_ROWS_A_BLOCK = 16


def rows_for(skill: str, rows: Sequence[Rated]) -> list[Rated]:
    """The loop learns to write the turns that are correct."""
    if skill == RESEARCH:
        return [row for row in rows if row.research and row.ratings.get("correct", 0) > 0.5]
    return [row for row in rows if not row.ratings.keys().isdisjoint(RATED[skill])]


def fit_skill(
    speaker: LocalSpeaker,
    name: str,
    rows: Sequence[Rated],
    epochs: int | None,
    seed: int,
    progress: bool | None,
) -> Skill:
    """The adapter covers the upper half of the network."""
    decoder = speaker.decoder
    attributes = [one for one in RATED.get(name, ()) if any(one in row.ratings for row in rows)]

    def loss(numbers: list[int]) -> Tensor:
        some = [rows[number] for number in numbers]
        if name == RESEARCH:
            return _writing_loss(speaker, skill, some)
        logits = _logits(speaker, skill, some)
        wanted = logits.new_tensor(ratings_of(some, attributes))
        return binary_cross_entropy_with_logits(logits[~wanted.isnan()], wanted[~wanted.isnan()])

    with seeded(seed, decoder.device):
        skill = Skill(Adapter.for_layers(decoder.layers[len(decoder.layers) // 2 :]), attributes)
        examples = Examples(_lengths(speaker, rows), _BATCH, loss)
        epochs = epochs or min(max(round(_USUAL_STEPS / examples.steps_per_epoch), 1), _MOST_EPOCHS)
        examples.fit(skill.adapter, epochs, _RATE, progress, f"{name}, epoch")
    return skill


def ratings_of(rows: Sequence[Rated], attributes: Sequence[str]) -> np.ndarray:
    return np.array([[row.ratings.get(name, np.nan) for name in attributes] for row in rows])


@torch.no_grad()
def rate_rows(
    speaker: LocalSpeaker, skill: Skill, rows: Sequence[Rated], progress: bool | None
) -> np.ndarray:
    """[rows, attributes] probabilities."""
    found, order = np.empty((len(rows), len(skill.attributes))), np.argsort(_lengths(speaker, rows))
    blocks = np.array_split(order, len(rows) // _ROWS_A_BLOCK + 1)
    with progress_bar(len(blocks), progress) as advance:
        for block in blocks:
            found[block] = (
                _logits(speaker, skill, [rows[n] for n in block]).sigmoid().numpy(force=True)
            )
            advance("rating")
    return found


@torch.no_grad()
def turn_loss(speaker: LocalSpeaker, skill: Skill, rows: Sequence[Rated]) -> float:
    blocks = [rows[n : n + _ROWS_A_BLOCK] for n in range(0, len(rows), _ROWS_A_BLOCK)]
    return float(np.mean([float(_writing_loss(speaker, skill, block)) for block in blocks]))


def _logits(speaker: LocalSpeaker, skill: Skill, rows: Sequence[Rated]) -> Tensor:
    """Context and reply go through in one pass, as no other reply shares the context."""
    pairs = zip(rows, speaker.responses([_response(row) for row in rows]), strict=True)
    with torch.no_grad():
        responded = speaker.decoder.read([speaker.tokens(row.context) + own for row, own in pairs])
    return speaker.logits(responded, skill)


def _writing_loss(speaker: LocalSpeaker, skill: Skill, rows: Sequence[Rated]) -> Tensor:
    decoder, before = speaker.decoder, speaker.read([row.context for row in rows])
    turns = [[*own[:128], decoder.end] for own in decoder.split([row.response for row in rows])]
    with decoder.using(skill.adapter):
        return decoder.loss(speaker.prompts([row.research for row in rows]), turns, before)


def _response(row: Rated) -> str:
    return f"{row.research}\n{row.response}" if row.research else row.response


def _lengths(speaker: LocalSpeaker, rows: Sequence[Rated]) -> list[int]:
    pairs = zip(rows, speaker.responses([_response(row) for row in rows]), strict=True)
    return [len(speaker.tokens(row.context)) + len(own) for row, own in pairs]
