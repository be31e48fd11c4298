"""How many answers a query is likely to lack, judged from the relations that its anchor has.

A ranking says which answer is best if one is missing. This says whether one is: a film with no
director lacks one, and a person with a birthplace does not. It is learned by hiding a random
share of each entity's facts and predicting their number by relation, with a Poisson loss.
"""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from tercet.links.evidence.index import PathIndex
from tercet.training.layers import as_layers, fit_layers, weights_of

_HIDDEN_SHARE = 0.15
_UNITS, _MOST_KINDS_KEPT = 32, 1 << 18
_BATCH_COUNTS = 1 << 16
_STEPS = (60, 600)
_LOG_RANGE = (-16.0, 8.0)


class Gaps:
    def __init__(self, weights: Mapping[str, Tensor], index: PathIndex) -> None:
        self.layers = as_layers(weights)
        self.index = index

    @property
    def weights(self) -> dict[str, Tensor]:
        return weights_of(self.layers)

    def log_missing(self, anchors: Tensor, relations: Tensor) -> Tensor:
        """The log of each query's expected number of missing answers. Arguments broadcast."""
        weights = self.weights
        by_kind = (self._kinds_of(anchors) * weights["out"][relations]).sum(-1)
        counts = self.index.count_answers(anchors, relations).float()
        return _log_rates(by_kind, counts, weights["own"][relations])

    def log_missing_of(self, counts: Tensor) -> Tensor:
        """The same for every relation, of entities with these `PathIndex.profiles`."""
        into, bias, out, own = (self.layers[n].whole() for n in ("into", "bias", "out", "own"))
        return _log_rates((counts.log1p() @ into + bias).relu() @ out.T, counts, own)

    def _kinds_of(self, entities: Tensor) -> Tensor:
        if self.index.entities <= _MOST_KINDS_KEPT:
            return self._kinds[entities]
        ids, places = entities.unique(return_inverse=True)
        return self._found_kinds(ids)[places]

    @cached_property
    def _kinds(self) -> Tensor:
        return self._found_kinds(torch.arange(self.index.entities))

    def _found_kinds(self, ids: Tensor) -> Tensor:
        (rows, relations, sizes), weights = self.index.kinds(ids), self.weights
        bags, starts, counts = (
            torch.from_numpy(array).to(weights["into"].device)
            for array in (relations, rows.searchsorted(range(len(ids))).astype("i4"), sizes)
        )
        sums = embedding_bag(
            bags, weights["into"], starts, mode="sum", per_sample_weights=counts.log1p()
        )
        return (sums + weights["bias"]).relu()


def _log_rates(by_kind: Tensor, counts: Tensor, own: Tensor) -> Tensor:
    """`own` weighs the query's own answers: having none, one, more, and their log number."""
    none, one, more, growth = own.unbind(-1)
    by_count = torch.where(counts == 0, none, torch.where(counts == 1, one, more))
    return (by_kind + by_count + growth * counts.log1p()).clamp(*_LOG_RANGE)


def fit_gaps(index: PathIndex, seed: int, device: torch.device, old: Gaps | None = None) -> Gaps:
    """Given `old` ones for fewer relations, only the further relations are fitted, briefly."""
    random = torch.Generator().manual_seed(seed)
    log_share = math.log(_HIDDEN_SHARE)
    weights = {
        "into": 0.3 * torch.randn(index.width, _UNITS, generator=random),
        "bias": torch.zeros(1, _UNITS),
        "out": torch.zeros(index.width, _UNITS),
        "own": torch.tensor([log_share - 3, log_share - 1, log_share, 0.7]).repeat(index.width, 1),
    }
    gaps = Gaps(weights, index)
    objective = _HiddenCounts(gaps, random)
    if old is not None:
        objective.steps_per_epoch = _STEPS[0]
        weights["into"].zero_()
        for name, kept in old.weights.items():
            weights[name][: len(kept)] = kept.cpu()
            gaps.layers[name].moving = torch.arange(len(weights[name])) >= len(kept)
    fit_layers(objective, gaps.layers, epochs=1, rate=0.03)
    return Gaps({name: values.to(device) for name, values in gaps.weights.items()}, index)


class _HiddenCounts:
    def __init__(self, gaps: Gaps, random: torch.Generator) -> None:
        self._gaps, self._random = gaps, random
        self.steps_per_epoch = min(max(len(gaps.index.runs.end) // 50, _STEPS[0]), _STEPS[1])

    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        index = self._gaps.index
        size = min(max(_BATCH_COUNTS // index.width, 64), 512)
        for _ in range(self.steps_per_epoch):
            counts = index.profiles(torch.randint(index.entities, (size,), generator=self._random))
            chances = counts.new_full((), _HIDDEN_SHARE).expand_as(counts)
            hidden = torch.binomial(counts, chances, self._random)
            yield counts - hidden, hidden

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        shown, hidden = batch
        log_rates = self._gaps.log_missing_of(shown)
        # An entity with nothing shown would not be in the graph, and hubs must not drown the rest.
        weights = (shown.sum(1, keepdim=True) > 0) / (1 + _HIDDEN_SHARE * shown)
        return (weights * (log_rates.exp() - hidden * log_rates)).sum()
