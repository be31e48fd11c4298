"""BERT's masked-LM loss: one budget and one rule of corruption, whatever the units chosen."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from tercet.language.backbone import Backbone, Tokens

IGNORED = -100
_CHOSEN, _MASKED, _SWAPPED = 0.15, 0.8, 0.1

Units = Sequence[range]


def within_budget(
    proposals: Iterable[range], tokens: int, random: np.random.Generator, gap: int = 0
) -> list[range]:
    """Whole units, in the order proposed, that cover 15% of the `tokens` on average.

    One that comes within `gap` of an earlier one is passed over.
    """
    chosen: list[range] = []
    left = _CHOSEN * tokens
    for unit in proposals:
        if any(unit.start < one.stop + gap and one.start < unit.stop + gap for one in chosen):
            continue
        if len(unit) >= left:
            return [*chosen, unit] if random.random() * len(unit) < left else chosen
        chosen.append(unit)
        left -= len(unit)
    return chosen


def mask_tokens(
    backbone: Backbone,
    inputs: Sequence[Tokens],
    random: np.random.Generator,
    units: Sequence[Units] | None = None,
    *,
    together: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """Padded ids, which of them are tokens, and labels: the true id where chosen, else `IGNORED`.

    Without each input's `units`, every token is chosen on its own. Of the chosen tokens, 80% become
    the mask, 10% a random token, and 10% stay. With `together`, a unit's tokens share one fate.
    """
    ids, is_token = backbone.padded(inputs)
    marks, shape = backbone.marks, tuple(ids.shape)
    draws = random.random((2, *shape))
    if units is not None:
        draws[0] = 1
        for row, own in enumerate(units):
            for unit in own:
                draws[0, row, unit.start : unit.stop] = 0
                if together:
                    draws[1, row, unit.start : unit.stop] = draws[1, row, unit.start]
    choice, fate = torch.from_numpy(draws).to(ids.device)
    is_chosen = (choice < _CHOSEN) & is_token & (ids != marks.start) & (ids != marks.stop)
    others = torch.from_numpy(random.integers(backbone.tokenizer.get_vocab_size(), size=shape))
    assert marks.mask is not None
    changed = others.to(ids.device).masked_fill(fate < _MASKED, marks.mask)
    shown = changed.where(is_chosen & (fate < _MASKED + _SWAPPED), ids)
    return shown, is_token, ids.masked_fill(~is_chosen, IGNORED)


def mean_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, which is zero where there is nothing to predict."""
    return cross_entropy(logits, labels, reduction="sum") / max(len(labels), 1)


def loss_at_chosen(backbone: Backbone, states: Tensor, labels: Tensor) -> Tensor:
    """The backbone must have its head."""
    is_chosen = labels != IGNORED
    return mean_loss(backbone.logits(states[is_chosen]), labels[is_chosen])


def masked_loss(
    backbone: Backbone, inputs: Sequence[Tokens], random: np.random.Generator
) -> Tensor:
    ids, is_token, labels = mask_tokens(backbone, inputs, random)
    states = backbone.network.base_model(input_ids=ids, attention_mask=is_token)[0]
    return loss_at_chosen(backbone, states, labels)
