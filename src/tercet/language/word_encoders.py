"""Xu et al.'s three encoders of an entity's words: a bag, an LSTM and an attentive LSTM."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from tercet.kernels.rows import distinct, take_rows

Style = Literal["bow", "lstm", "attention"]

_ATTENTION_UNITS = 32
_TEXTS_A_GROUP = 256


class Passages(NamedTuple):
    """A value for each word of some texts, end to end. Text i starts at `offsets[i]`."""

    values: Tensor
    offsets: Tensor

    @property
    def lengths(self) -> Tensor:
        return self.offsets.diff()

    def take(self, texts: Tensor) -> "Passages":
        lengths = self.offsets[texts + 1] - self.offsets[texts]
        offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
        shifts = (self.offsets[texts] - offsets[:-1]).repeat_interleave(lengths)
        places = torch.arange(len(shifts), device=shifts.device) + shifts
        return Passages(self.values[places], offsets)


class WordEncoder(nn.Module):
    """Words get states, which are summed, with attention or evenly, and mapped to `dim`.

    An LSTM's state is its two directions' outputs plus the word's own vector. Attention weighs
    state z by exp(v . tanh(W z + u_r)), with a vector u_r for each relation.
    """

    def __init__(self, style: Style, width: int, dim: int, relations: int) -> None:
        super().__init__()
        self.style, self.out = style, nn.Linear(width, dim, bias=False)
        nn.init.orthogonal_(self.out.weight)
        if style != "bow":
            self.ahead = nn.LSTM(width, width - width // 2, batch_first=True)
            self.back = nn.LSTM(width, max(width // 2, 1), batch_first=True)
            self.blend = nn.Parameter(torch.full((width,), 0.1))
        if style == "attention":
            self.keys = nn.Linear(width, _ATTENTION_UNITS)
            self.relation_queries = nn.Parameter(torch.zeros(relations, _ATTENTION_UNITS))
            self.focus = nn.Parameter(torch.randn(_ATTENTION_UNITS) / _ATTENTION_UNITS)
            nn.init.normal_(self.keys.weight)

    def states(self, words: Passages, look_up: Callable[[Tensor], Tensor]) -> Passages:
        """`words` holds ids, and `look_up` gives their vectors."""
        ids, places = distinct(words.values)
        vectors = take_rows(look_up(ids), places)
        if self.style != "bow" and len(vectors):
            vectors = vectors.addcmul(self._recur(Passages(vectors, words.offsets)), self.blend)
        return Passages(vectors, words.offsets)

    def pool(self, states: Passages, relation: int | None = None) -> Tensor:
        """[texts, dim] unit vectors, or zero for a text with no words. With no relation, evenly."""
        values, weights = states.values, None
        if self.style == "attention" and relation is not None:
            logits = torch.tanh(self.keys(values) + self.relation_queries[relation]) @ self.focus
            # A softmax's denominator would cancel in the length of 1.
            weights = logits.clamp(-20, 20).exp()
        every = torch.arange(len(values), device=values.device)
        sums = embedding_bag(
            every, values, states.offsets[:-1], mode="sum", per_sample_weights=weights
        )
        return normalize(self.out(sums))

    def _recur(self, words: Passages) -> Tensor:
        """Padding follows the words in both directions, so it never reaches their states."""
        lengths, found, places = words.lengths, [], []
        for texts in lengths.argsort(stable=True)[int((lengths == 0).sum()) :].split(
            _TEXTS_A_GROUP
        ):
            starts, sizes = words.offsets[texts, None], lengths[texts, None]
            steps = torch.arange(int(sizes.max()), device=texts.device).expand(len(texts), -1)
            used = (steps < sizes).flatten().nonzero()[:, 0]
            ahead, back = steps.minimum(sizes - 1), (sizes - 1 - steps).clamp(min=0)
            halves = []
            for lstm, order in ((self.ahead, ahead), (self.back, back)):
                inputs = take_rows(words.values, (starts + order).flatten())
                outputs = lstm(inputs.unflatten(0, order.shape))[0].flatten(0, 1)
                halves.append(take_rows(outputs, used + (order - steps).flatten()[used]))
            found.append(torch.cat(halves, 1)[:, : words.values.shape[1]])
            places.append((starts + ahead).flatten()[used])
        return take_rows(torch.cat(found), torch.cat(places).argsort())
