"""A retriever that knows entities by their text alone, so it also knows those with no facts.

With x an entity's text vectors, a candidate is the unit vector of x C. A query is
(x A) * gate_r + relu(x H + bias_r) O + shift_r. Their dot product, times a scale, is the logit.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from tercet.kernels.softmax import softmax_loss
from tercet.links.comparators import dot
from tercet.links.negatives import Batch, Sampler, SharedBatch
from tercet.links.scorer import Queries
from tercet.links.text.index import TextIndex
from tercet.training.layers import Layers, dense

Weights = Mapping[str, Tensor]

_DIM, _UNITS = 384, 512
_SCALE = 20.0
_ROWS_A_BLOCK = 1 << 13


@dataclass(frozen=True)
class TextRetriever:
    """Weights named relation_... have a row for each directed relation, and start at zero."""

    index: TextIndex
    weights: Weights

    def logits(self, queries: Queries) -> Tensor:
        """[B, entities]"""
        own = _of_relations(self.weights, queries.relations)
        vectors = _queries(own, self.index.joined(queries.anchors))
        logits = dot(_SCALE * vectors, self._tables[0], None)
        rows = torch.arange(len(logits), device=logits.device)
        logits[rows, queries.anchors] += _SCALE * own["relation_itself"][:, 0]
        return logits

    def logits_both_ways(self, queries: Queries, candidates: Tensor) -> list[Tensor]:
        """[B, K] each: of the candidates, and of the anchor if each of them asked the reverse."""
        ends, gated, hidden = self._tables
        ahead, back = (_of_relations(self.weights, queries.relations ^ flip) for flip in (0, 1))
        forward = dot(_queries(ahead, self.index.joined(queries.anchors)), ends, candidates)
        target = ends[queries.anchors]
        reverse = dot(target * (1 + back["relation_gate"]), gated, candidates)
        reverse += (target * back["relation_shift"]).sum(1, keepdim=True)
        slopes = target @ back["out"].T
        for rows in torch.arange(len(candidates), device=ends.device).split(8):
            units = hidden[candidates[rows]].add_(back["relation_bias"][rows, None]).relu_()
            reverse[rows] += (units @ slopes[rows, :, None])[..., 0]
        return [_SCALE * forward, _SCALE * reverse]

    @cached_property
    def _tables(self) -> tuple[Tensor, ...]:
        """Each entity as a candidate, and the two parts of its queries that no relation changes."""
        everyone = torch.arange(self.index.vectors.shape[1], device=self.index.vectors.device)
        blocks, weights = [], self.weights
        for inputs in map(self.index.joined, everyone.split(_ROWS_A_BLOCK)):
            parts = inputs @ weights["anchor"], inputs @ weights["hidden"]
            blocks.append((_candidates(weights, inputs), *parts))
        return tuple(map(torch.cat, zip(*blocks, strict=True)))


def _of_relations(weights: Weights, relations: Tensor) -> Weights:
    return {n: w[relations] if n.startswith("relation_") else w for n, w in weights.items()}


def _queries(weights: Weights, inputs: Tensor) -> Tensor:
    """The weights by relation come with a row for each query."""
    units = (inputs @ weights["hidden"] + weights["relation_bias"]).relu()
    gated = (inputs @ weights["anchor"]) * (1 + weights["relation_gate"])
    return gated + units @ weights["out"] + weights["relation_shift"]


def _candidates(weights: Weights, inputs: Tensor) -> Tensor:
    return normalize(inputs @ weights["candidate"])


def new_weights(index: TextIndex, relations: int, seed: int) -> dict[str, Tensor]:
    """At first a logit is the likeness of two texts, along their main directions."""
    count, device = index.vectors.shape[1], index.vectors.device
    sample = index.joined(torch.arange(0, count, count // 20_000 + 1, device=device))
    directions = torch.linalg.eigh(sample.T @ sample).eigenvectors[:, -_DIM:].contiguous()
    inputs, dim = directions.shape
    weights = {
        "candidate": directions,
        "anchor": directions / 2,
        "hidden": dense(inputs, _UNITS, torch.Generator().manual_seed(seed)) * 2,
        "out": torch.zeros(_UNITS, dim),
        "relation_gate": torch.zeros(relations, dim),
        "relation_shift": torch.zeros(relations, dim),
        "relation_bias": torch.zeros(relations, _UNITS),
        "relation_itself": torch.zeros(relations, 1),
    }
    return {name: values.to(device) for name, values in weights.items()}


class Contrast:
    """The softmax loss of each answer among the batch's shared negatives."""

    def __init__(self, layers: Layers, index: TextIndex, sampler: Sampler) -> None:
        self._layers, self._index, self._sampler = layers, index, sampler
        self.steps_per_epoch = sampler.steps

    def batches(self) -> Iterator[list[Batch]]:
        return self._sampler.epoch()

    def loss(self, batch: list[Batch]) -> Tensor:
        (part,) = batch
        assert isinstance(part, SharedBatch)
        assert part.correction is not None
        weights = {
            name: table[part.queries.relations] if name.startswith("relation_") else table.whole()
            for name, table in self._layers.items()
        }
        inputs, (offsets, is_skipped) = self._index.joined(part.queries.anchors), part.correction
        queries, ends = _queries(weights, inputs), _candidates(weights, inputs)
        # The targets are the anchors with their halves swapped.
        targets = (queries * ends.roll(len(ends) // 2, 0)).sum(1, keepdim=True)
        itself = (queries * ends).sum(1, keepdim=True) + weights["relation_itself"]
        leading = torch.cat([targets, itself], 1).masked_fill(pad(is_skipped, (1, 0)), -torch.inf)
        negatives = dot(queries, _candidates(weights, self._index.joined(part.negatives)), None)
        return softmax_loss(leading, negatives, part.skipped, offsets, _SCALE)
