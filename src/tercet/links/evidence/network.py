"""The learned reranker: small networks that turn candidates' features into corrections."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from tercet.kernels.matmul import row_products
from tercet.links.evidence.features import Features
from tercet.links.gaps import Gaps
from tercet.links.lessons import Lessons
from tercet.links.retrieval import Retrieval, Shortlist
from tercet.training.layers import dense

Weights = Mapping[str, Tensor]

_FIRST_UNITS, _SECOND_UNITS = 48, 32
BY_RELATION = ("relation_first", "relation_out", "relation_direct")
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
    own = {name: network[name][relations] for name in BY_RELATION}
    return forward({**network, **own}, features, log_shares, (log_shares > -1e4).float())


@torch.no_grad()
def correct_lessons(network: Weights, lessons: Lessons) -> Tensor:
    columns = lessons.features, lessons.relations, lessons.log_shares
    blocks = zip(*(column.split(_QUERIES_A_BLOCK) for column in columns), strict=True)
    return torch.cat([correct(network, *block) for block in blocks])


def forward(weights: Weights, features: Tensor, log_shares: Tensor, counts: Tensor) -> Tensor:
    """The weights named in `BY_RELATION` come with a row for each query.

    `counts` [B, K] says how many listed candidates each one stands for.
    """
    inputs = torch.addcmul(weights["shift"], features.float(), weights["stretch"])
    first = row_products(inputs, weights["first"].T)
    first = (first + (weights["bias"] + weights["relation_first"])[:, None]).relu_()
    # Each candidate also sees its rivals: their mean, plain and weighted by share.
    pooling = torch.stack([counts, counts * log_shares.softmax(1)], 1)
    pooled = normalize(pooling, 1, 2) @ first
    rivals = pooled.flatten(1) @ weights["rivals"] + weights["second_bias"]
    second = (row_products(first, weights["second"].T) + rivals[:, None]).relu_()
    out, direct = (weights[name] + weights[f"relation_{name}"] for name in ("out", "direct"))
    return (out[:, None] @ second.mT + direct[:, None] @ inputs.mT)[:, 0]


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
