"""Filling a gap in a sentence with the masked-LM head."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from tercet.kernels.adjacency import Array
from tercet.language.aware.encoder import Encoder
from tercet.language.aware.passages import Passage

MOST_MASKS = 5
_GAPS_A_BLOCK = 64


class Gap(NamedTuple):
    before: str
    after: str


def masked(encoder: Encoder, gap: Gap, masks: int) -> tuple[Passage, slice]:
    """With the masks' place."""
    mask, room = encoder.backbone.marks.mask, (encoder.backbone.longest - masks) // 2 + 1
    assert mask is not None
    before, after = (
        encoder.annotator(gap.before.rstrip(), room, len(gap.before)),
        encoder.annotator(gap.after, room),
    )
    first = len(before.ids) - 1
    shift = first + masks - 1
    later = [
        k._replace(tokens=range(k.tokens.start + shift, k.tokens.stop + shift)) for k in after.links
    ]
    ids = [*before.ids[:-1], *[mask] * masks, *after.ids[1:]]
    return Passage("", ids, [], [], [*before.links, *later]), slice(first, first + masks)


@torch.no_grad()
def likeliest_tokens(encoder: Encoder, gap: Gap, top: int) -> list[tuple[str, float]]:
    (passage, place), backbone = masked(encoder, gap, 1), encoder.backbone
    chances = backbone.logits(encoder([passage])[0, place])[0].softmax(0)
    best, tokens = chances.topk(min(top, len(chances)))
    words = (backbone.tokenizer.decode([token], False).strip() for token in tokens.tolist())
    return list(zip(words, best.tolist(), strict=True))


@torch.no_grad()
def score_fillers(
    encoder: Encoder, gaps: Sequence[Gap], fillers: Sequence[str], progress: bool | None
) -> Array:
    """[gaps, fillers]: the mean log-probability of a filler's tokens, under as many masks."""
    backbone = encoder.backbone
    tokens = [
        own or [backbone.marks.padding]
        for own in backbone.split([f" {one}" for one in fillers], MOST_MASKS)
    ]
    sizes = np.array(list(map(len, tokens)))
    wanted = {
        int(size): torch.tensor(
            [own for own in tokens if len(own) == size], device=backbone.device
        ).T
        for size in np.unique(sizes)
    }
    asked = [
        (row, size, *masked(encoder, gap, size)) for size in wanted for row, gap in enumerate(gaps)
    ]
    states = {
        n: own[asked[n][3]].clone() for n, own in encoder.read([one[2] for one in asked], progress)
    }
    scores = np.empty((len(gaps), len(fillers)))
    for number, (size, ids) in enumerate(wanted.items()):
        at_masks = torch.stack([states[number * len(gaps) + row] for row in range(len(gaps))])
        found = [
            backbone.logits(some.flatten(0, 1))
            .log_softmax(1)
            .view(len(some), size, -1)
            .gather(2, ids.expand(len(some), -1, -1))
            .mean(1)
            for some in at_masks.split(_GAPS_A_BLOCK)
        ]
        scores[:, sizes == size] = torch.cat(found).numpy(force=True)
    return scores
