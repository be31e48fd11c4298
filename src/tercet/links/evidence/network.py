"""The learned reranker: small networks that turn candidates' features into corrections."""

import math
from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn.functional import softplus

from tercet.links.evidence.features import Features
from tercet.links.gaps import Gaps
from tercet.links.lessons import Lessons
from tercet.links.retrieval import Retrieval, Shortlist
from tercet.training.layers import Layers, as_layers, dense, fit_layers, weights_of

Weights = Mapping[str, Tensor]

_FIRST_UNITS, _SECOND_UNITS = 48, 32
_BY_RELATION = ("relation_first", "relation_out", "relation_direct")
_SHRINKAGE = 0.02
_RATE = 0.012
_QUERIES_A_BLOCK = 512


class EvidenceJudge:
    """The mean of several networks. Each weight has a leading axis with an entry for each."""

    def __init__(self, weights: Weights, retrieval: Retrieval, gaps: Gaps) -> None:
        self.weights = weights
        self._features = Features(retrieval, gaps)
        count = len(weights["first"])
        self._networks = [{name: w[i] for name, w in weights.items()} for i in range(count)]

    def corrections(self, shortlist: Shortlist) -> Tensor:
        inputs = self._features(shortlist), shortlist.queries.relations, shortlist.listed_shares
        return torch.stack([correct(network, *inputs) for network in self._networks]).mean(0)


def stacked(networks: Sequence[Weights]) -> dict[str, Tensor]:
    return {name: torch.stack([network[name] for network in networks]) for name in networks[0]}


def correct(network: Weights, features: Tensor, relations: Tensor, log_shares: Tensor) -> Tensor:
    own = {name: network[name][relations] for name in _BY_RELATION}
    return _forward({**network, **own}, features, log_shares)


@torch.no_grad()
def correct_lessons(network: Weights, lessons: Lessons) -> Tensor:
    columns = lessons.features, lessons.relations, lessons.log_shares
    blocks = zip(*(column.split(_QUERIES_A_BLOCK) for column in columns), strict=True)
    return torch.cat([correct(network, *block) for block in blocks])


def _forward(weights: Weights, features: Tensor, log_shares: Tensor) -> Tensor:
    """The weights named in `_BY_RELATION` come with a row for each query."""
    inputs = torch.addcmul(weights["shift"], features, weights["stretch"])
    first = (
        inputs @ weights["first"] + (weights["bias"] + weights["relation_first"])[:, None]
    ).relu_()
    # Each candidate also sees its rivals: their mean, plain and weighted by share.
    listed = (log_shares > -1e4).float()
    pooling = torch.stack([listed / listed.sum(1, True).clamp(min=1), log_shares.softmax(1)], 1)
    rivals = (pooling @ first).flatten(1) @ weights["rivals"] + weights["second_bias"]
    second = (first @ weights["second"] + rivals[:, None]).relu_()
    out, direct = (weights[name] + weights[f"relation_{name}"] for name in ("out", "direct"))
    return (second @ out[:, :, None] + inputs @ direct[:, :, None])[..., 0]


def new_network(lessons: Lessons, relations: int, seed: int) -> dict[str, Tensor]:
    """A network that corrects nothing yet, with inputs scaled to suit these lessons."""
    random, width = torch.Generator().manual_seed(seed), lessons.features.shape[2]
    sample = lessons.features[:: math.ceil(len(lessons.features) / 1000)].float().flatten(0, 1)
    stretch = sample.std(0, correction=0).clamp(min=0.05).reciprocal()
    weights = {
        "stretch": stretch,
        "shift": -sample.mean(0) * stretch,
        "first": dense(width, _FIRST_UNITS, random) / 2,
        "bias": torch.zeros(1, _FIRST_UNITS),
        "second": dense(_FIRST_UNITS, _SECOND_UNITS, random) / 2,
        "rivals": dense(2 * _FIRST_UNITS, _SECOND_UNITS, random) / 2,
        "second_bias": torch.zeros(1, _SECOND_UNITS),
        "out": torch.zeros(1, _SECOND_UNITS),
        "direct": torch.zeros(1, width),
        "relation_first": torch.zeros(relations, _FIRST_UNITS),
        "relation_out": torch.zeros(relations, _SECOND_UNITS),
        "relation_direct": torch.zeros(relations, width),
    }
    return {name: values.to(sample.device) for name, values in weights.items()}


def fit_network(
    lessons: Lessons, is_used: Tensor | None, start: Weights, passes: int, pace: float, seed: int
) -> dict[str, Tensor]:
    """A copy of `start`, fitted further on the facts marked in `is_used`, or on all.

    `pace` is a factor on the usual learning rate.
    """
    scaling = {name: start[name] for name in ("stretch", "shift")}
    layers = as_layers({name: w.clone() for name, w in start.items() if name not in scaling})
    random = torch.Generator().manual_seed(seed)
    fit_layers(_Reranking(layers, scaling, lessons, is_used, passes, random), layers, 1, pace * _RATE)
    return weights_of(layers) | scaling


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
        self._layers, self._scaling, self._lessons = layers, scaling, lessons
        self._targets = lessons.targets(is_used)
        rows = self._targets.any(1).nonzero()[:, 0]
        order = torch.cat([torch.randperm(len(rows), generator=random) for _ in range(passes)])
        self._batches = rows[order].split(min(max(len(rows) // 50, 16), 128))
        self.steps_per_epoch = len(self._batches)

    def batches(self) -> Iterator[Tensor]:
        yield from self._batches

    def loss(self, batch: Tensor) -> Tensor:
        lessons, targets = self._lessons, self._targets[batch]
        weights = {
            name: table[lessons.relations[batch]] if name in _BY_RELATION else table.whole()
            for name, table in self._layers.items()
        }
        before, rest = lessons.log_shares[batch], lessons.log_rest[batch]
        logs = before + _forward({**weights, **self._scaling}, lessons.features[batch], before)
        rivals = torch.cat([logs.masked_fill(lessons.is_answer[batch], -1e4), rest], 1)
        behind = rivals.logsumexp(1, True) - torch.cat([logs, rest], 1)
        # The softmax loss, plus a bounded term that cares most for the first few places.
        listed = 0.3 * softplus(behind[:, :-1]) + 2 * torch.sigmoid(behind[:, :-1] - 1)
        losses = torch.cat([listed, 0.3 * behind[:, -1:]], 1)
        shrinkage = sum(weights[name].square().sum() for name in _BY_RELATION)
        return (targets * losses).sum() + _SHRINKAGE * shrinkage
