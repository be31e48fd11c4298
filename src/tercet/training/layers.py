"""Small dense networks, kept as named tables so that the one loop trains them."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import pad

from tercet.training.loop import Batch, Course, Objective, fit
from tercet.training.optimiser import RowOptimiser
from tercet.training.tables import RowTable

Layers = dict[str, RowTable]


def as_layers(weights: Mapping[str, Tensor]) -> Layers:
    return {name: RowTable(values) for name, values in weights.items()}


def weights_of(layers: Layers) -> dict[str, Tensor]:
    return {name: table.values for name, table in layers.items()}


def with_relations(weights: Mapping[str, Tensor], count: int) -> dict[str, Tensor]:
    """Tables by relation hold departures from what all relations share, so new rows are zero."""
    return {
        name: pad(w, (0, 0, 0, count - w.shape[-2])) if name.startswith("relation_") else w
        for name, w in weights.items()
    }


def dense(inputs: int, outputs: int, random: torch.Generator) -> Tensor:
    """A matrix that keeps unit-scale inputs at unit scale."""
    return torch.randn(inputs, outputs, generator=random) / math.sqrt(inputs)


def fit_layers(objective: Objective[Batch], layers: Layers, epochs: int, rate: float) -> None:
    """Adam, with a rate that falls to zero."""
    optimiser = RowOptimiser("adam", list(layers.values()), [rate] * len(layers))
    fit(objective, Course(optimiser), epochs, decay=True)
