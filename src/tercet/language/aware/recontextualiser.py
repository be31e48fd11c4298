"""KnowBert (Peters et al. 2019): a block that links mentions, and lets every word hear of them.

States are projected down, pooled over each mention, and the mentions attend to one another. A
candidate scores MLP(prior, mention . entity). Those above a threshold are mixed by a softmax, or
else a null vector stands in. Words attend to mention plus mixture, and the result is projected up.
"""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from tercet.language.aware.background import Background
from tercet.language.aware.encoder import Hooks, Injection, Links, Mentions, layers_of, silent
from tercet.language.backbone import Backbone

THRESHOLD = -2.0
_HEADS, _WIDEST, _UNITS = 4, 256, 32
_NEVER = -1e4
# A word starts out attending to the mention that it is part of.
_OWN_MENTION = 4.0


class MentionLinker(nn.Module):
    def __init__(self, width: int, dim: int, entity_dim: int) -> None:
        super().__init__()
        self.down, self.pool = nn.Linear(width, dim), nn.Linear(dim, 1)
        self.among = nn.TransformerEncoderLayer(dim, _HEADS, 2 * dim, 0.0, "gelu", batch_first=True)
        self.to_entities = nn.Linear(dim, entity_dim)
        self.judge = nn.Sequential(nn.Linear(2, _UNITS), nn.GELU(), silent(nn.Linear(_UNITS, 1)))

    def spans(self, words: Tensor, mentions: Mentions) -> Tensor:
        """From states that have been projected down."""
        weights = self.pool(words).transpose(1, 2).masked_fill(~mentions.covers, _NEVER).softmax(2)
        spans: Tensor = self.among(weights @ words, src_key_padding_mask=mentions.ignored)
        return spans

    def scores(self, spans: Tensor, candidates: Tensor, priors: Tensor) -> Tensor:
        """[B, L, candidates]. The MLP corrects the sum of its two inputs."""
        fits = (candidates @ self.to_entities(spans)[..., None])[..., 0] / candidates.shape[
            -1
        ] ** 0.5
        clues = torch.stack([priors.clamp(min=1e-6).log(), fits], -1)
        scores: Tensor = clues.sum(-1) + self.judge(clues)[..., 0]
        return scores.masked_fill(priors == 0, _NEVER)


class Recontextualiser(Injection):
    def __init__(self, backbone: Backbone, background: Background) -> None:
        super().__init__(backbone, background)
        assert background.vectors is not None
        width, entity_dim = backbone.width, background.vectors.shape[1]
        dim = min(width // _HEADS * _HEADS, _WIDEST)
        self.number = max(len(layers_of(backbone)) * 2 // 3 - 1, 0)
        self.linker = MentionLinker(width, dim, entity_dim)
        self.null = nn.Parameter(torch.zeros(entity_dim))
        self.from_entities = nn.Linear(entity_dim, dim)
        self.attention = nn.MultiheadAttention(dim, _HEADS, batch_first=True)
        self.widen, self.narrow = nn.Linear(dim, 2 * dim), silent(nn.Linear(2 * dim, dim))
        silent(self.attention.out_proj)
        self.up = nn.Linear(dim, width, bias=False)
        self.up.weight.data.copy_(torch.linalg.pinv(self.linker.down.weight.detach()))

    def forward(self, ids: Tensor, is_token: Tensor, links: Links) -> Hooks:
        mentions = Mentions.of(links, ids.shape[1], ids.device)
        return Hooks(ids, is_token, blocks={self.number: partial(self._block, mentions)})

    def choose(self, spans: Tensor, mentions: Mentions) -> Tensor:
        """[B, L, entity dim]: each mention's mixture of candidates."""
        assert self.background.vectors is not None
        candidates = self.background.vectors[mentions.entities]
        scores = self.linker.scores(spans, candidates, mentions.priors)
        is_kept = scores > THRESHOLD
        mixtures = (scores.masked_fill(~is_kept, _NEVER).softmax(2)[..., None] * candidates).sum(2)
        return mixtures.where(is_kept.any(2, keepdim=True), self.null)

    def _block(self, mentions: Mentions, states: Tensor) -> Tensor:
        words = self.linker.down(states)
        spans = self.linker.spans(words, mentions)
        spans = spans + self.from_entities(self.choose(spans, mentions))
        bias = _OWN_MENTION * mentions.covers + _NEVER * mentions.ignored[..., None]
        bias = bias.transpose(1, 2).repeat_interleave(_HEADS, 0)
        heard = self.attention(words, spans, spans, attn_mask=bias, need_weights=False)[0]
        change: Tensor = self.up(heard + self.narrow(gelu(self.widen(words + heard))))
        return states + change * mentions.is_link.any(1)[:, None, None]
