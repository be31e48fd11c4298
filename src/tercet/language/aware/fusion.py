"""ERNIE-thu (Zhang et al. 2019): a second stream, of entities, through the upper layers.

In each, the entities attend to one another, z = GELU(W_t w + W_e e), and both streams add a map of
z. The paper aligns an entity with its mention's first token; here w is the mention's mean, and all
of its tokens receive the result. Other tokens pass unchanged.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from tercet.language.aware.background import Background
from tercet.language.aware.encoder import Hooks, Injection, Links, Mentions, layers_of, silent
from tercet.language.backbone import Backbone

_HEADS, _WIDEST = 4, 256


class Fusion(Injection):
    def __init__(self, backbone: Backbone, background: Background) -> None:
        super().__init__(backbone, background)
        assert background.vectors is not None
        count, dim = len(layers_of(backbone)), min(backbone.width // _HEADS * _HEADS, _WIDEST)
        # What the last layer alone was told could reach no other token.
        self._numbers = range(max(count // 2 - 1, 0), max(count - 1, 1))
        self.entry = nn.Linear(background.vectors.shape[1], dim)
        self.layers = nn.ModuleList(_Fuser(backbone.width, dim) for _ in self._numbers)

    def forward(self, ids: Tensor, is_token: Tensor, links: Links) -> Hooks:
        assert self.background.vectors is not None
        mentions = Mentions.of(links, ids.shape[1], ids.device)
        stream = self.entry(self.background.vectors[mentions.entities[..., 0]])

        def fuse(layer: nn.Module, states: Tensor) -> Tensor:
            nonlocal stream
            results: tuple[Tensor, Tensor] = layer(states, stream, mentions)
            fused, stream = results
            return fused

        blocks = {
            n: partial(fuse, layer) for n, layer in zip(self._numbers, self.layers, strict=True)
        }
        return Hooks(ids, is_token, blocks=blocks)


class _Fuser(nn.Module):
    def __init__(self, width: int, dim: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(dim, _HEADS, batch_first=True)
        self.mix = nn.Linear(width + dim, width)
        self.to_words, self.to_entities = silent(nn.Linear(width, width)), nn.Linear(width, dim)
        self.attended, self.fused = nn.LayerNorm(dim), nn.LayerNorm(dim)

    def forward(self, states: Tensor, stream: Tensor, mentions: Mentions) -> tuple[Tensor, Tensor]:
        heard = self.attention(stream, stream, stream, mentions.ignored, need_weights=False)[0]
        stream = self.attended(stream + heard)
        mixed = gelu(self.mix(torch.cat([mentions.means(states), stream], 2)))
        change = mentions.covers.transpose(1, 2).to(states.dtype) @ self.to_words(mixed)
        return states + change, self.fused(stream + self.to_entities(mixed))
