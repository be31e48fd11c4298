"""BERT's masked-LM loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tercet.language.backbone import Backbone, Tokens

IGNORED = -100
_CHOSEN, _MASKED, _SWAPPED = 0.15, 0.8, 0.1


def mask_tokens(
    backbone: Backbone, inputs: Sequence[Tokens], random: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor]:
    """Padded ids, which of them are tokens, and labels: the true id where chosen, else `IGNORED`.

    Of the chosen tokens, 80% become the mask, 10% a random token, and 10% stay.
    """
    ids, is_token = backbone.padded(inputs)
    marks, shape = backbone.marks, tuple(ids.shape)
    choice, fate = torch.from_numpy(random.random((2, *shape))).to(ids.device)
    is_chosen = (choice < _CHOSEN) & is_token & (ids != marks.start) & (ids != marks.stop)
    others = torch.from_numpy(random.integers(backbone.tokenizer.get_vocab_size(), size=shape))
    assert marks.mask is not None
    changed = others.to(ids.device).masked_fill(fate < _MASKED, marks.mask)
    shown = changed.where(is_chosen & (fate < _MASKED + _SWAPPED), ids)
    return shown, is_token, ids.masked_fill(~is_chosen, IGNORED)


def masked_loss(
    backbone: Backbone, inputs: Sequence[Tokens], random: np.random.Generator
) -> Tensor:
    """The mean over the chosen tokens. The backbone must have its head."""
    ids, is_token, labels = mask_tokens(backbone, inputs, random)
    if (labels == IGNORED).all():
        return torch.zeros((), device=ids.device)
    loss: Tensor = backbone.network(input_ids=ids, attention_mask=is_token, labels=labels).loss
    return loss
