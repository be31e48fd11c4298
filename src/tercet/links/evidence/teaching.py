"""Fitting the reranker's network to lessons."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import softplus

from tercet.links.evidence.network import BY_RELATION, Weights, forward
from tercet.links.lessons import Lessons
from tercet.training.layers import Layers, as_layers, fit_layers, weights_of

_RATE = 0.008
_SHRINKAGE = 0.02
# A step sees so many candidates of a query: its answers, its leaders and a sample of the others.
_SEEN, _LEADERS = 72, 36


def fit_network(
    lessons: Lessons, is_used: Tensor | None, start: Weights, passes: int, pace: float, seed: int
) -> dict[str, Tensor]:
    """A copy of `start`, fitted further on the facts marked in `is_used`, or on all.

    `pace` is a factor on the usual learning rate.
    """
    scaling = {name: start[name] for name in ("stretch", "shift")}
    layers = as_layers({name: w.clone() for name, w in start.items() if name not in scaling})
    random = torch.Generator().manual_seed(seed)
    objective = _Reranking(layers, scaling, lessons, is_used, passes, random)
    if objective.steps_per_epoch:
        fit_layers(objective, layers, 1, pace * _RATE)
    return weights_of(layers) | scaling


def draw_slots(is_needed: Tensor, size: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
    """`size` slots of each row, the needed ones first, and how many slots each stands for."""
    draws = torch.rand(is_needed.shape, generator=random).to(is_needed.device)
    slots = (draws + is_needed).topk(min(size, is_needed.shape[1]), sorted=False).indices
    was_needed = is_needed.gather(1, slots)
    others, drawn = ((~marks).sum(1, keepdim=True) for marks in (is_needed, was_needed))
    return slots, torch.where(was_needed, 1.0, others / drawn.clamp(min=1))


class _Reranking:
    """Each answer against the candidates that are not answers, and against the unlisted rest."""

    def __init__(
        self,
        layers: Layers,
        scaling: Weights,
        lessons: Lessons,
        is_used: Tensor | None,
        passes: int,
        random: torch.Generator,
    ) -> None:
        self._layers, self._scaling, self._lessons, self._random = layers, scaling, lessons, random
        self._targets = lessons.targets(is_used)
        rows = self._targets.any(1).nonzero()[:, 0]
        order = torch.cat([torch.randperm(len(rows), generator=random) for _ in range(passes)])
        self._batches = rows[order].split(min(max(len(rows) // 50, 16), 128))
        self.steps_per_epoch = len(self._batches) if len(rows) else 0

    def batches(self) -> Iterator[Tensor]:
        yield from self._batches

    def loss(self, batch: Tensor) -> Tensor:
        lessons, targets = self._lessons, self._targets[batch]
        weights = {
            name: table[lessons.relations[batch]] if name in BY_RELATION else table.whole()
            for name, table in self._layers.items()
        }
        is_needed = targets[:, :-1] > 0
        is_needed[:, :_LEADERS] = True
        slots, counts = draw_slots(is_needed, _SEEN, self._random)
        places = (batch[:, None] * is_needed.shape[1] + slots).flatten()
        features, before, is_answer = (
            column.flatten(0, 1).index_select(0, places).unflatten(0, slots.shape)
            for column in (lessons.features, lessons.log_shares, lessons.is_answer)
        )
        network, rest = {**weights, **self._scaling}, lessons.log_rest[batch]
        logs = before + forward(network, features, before, counts * (before > -1e4))
        rivals = torch.cat([(logs + counts.log()).masked_fill(is_answer, -1e4), rest], 1)
        rivals = rivals.logsumexp(1, True)
        # The softmax loss, plus a bounded term that cares most for the first few places.
        listed = 0.3 * softplus(rivals - logs) + 2 * torch.sigmoid(rivals - logs - 1)
        unlisted = 0.3 * targets[:, -1:] * (rivals - rest)
        shrinkage = sum(weights[name].square().sum() for name in BY_RELATION)
        return (targets.gather(1, slots) * listed).sum() + unlisted.sum() + _SHRINKAGE * shrinkage
