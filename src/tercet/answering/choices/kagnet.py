"""KagNet (Lin et al. 2019): a GCN, an LSTM along each path, and attention at two levels.

Paths are first pruned by TransE. Only pairs of concepts that keep a path are attended to.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from tercet.answering.choices.encoder import (
    WIDTH,
    Attention,
    ConceptLayer,
    Evidence,
    Exhibit,
    GraphEncoder,
    Sources,
    path_exhibits,
)
from tercet.answering.choices.grounding import Statement
from tercet.answering.choices.scene import Scene, neighbour_means, sums_by
from tercet.kernels.adjacency import Array
from tercet.links.evidence.paths import MOST_STEPS
from tercet.links.methods.job import Job, fit_retriever
from tercet.links.models.transe import TransE

_LEAST_PLAUSIBILITY = 0.12
_PATHS_A_BLOCK = 1 << 15


class Levels(NamedTuple):
    """A path's weight within its pair, and a pair's within its statement."""

    pair_of_path: Tensor
    path_weights: Tensor
    pair_owners: Tensor
    pair_weights: Tensor
    pairs: Tensor


def plausibility(paths: Array, entities: Tensor, shifts: Tensor) -> Array:
    """For each path, the product of (1 + cos(r, t - h)) / 2 over its facts."""
    found = []
    for some in torch.from_numpy(paths).long().to(entities.device).split(_PATHS_A_BLOCK):
        steps = some[:, 1::2]
        moves = entities[some[:, ::2]].diff(dim=1) * (1 - 2 * (steps & 1))[..., None]
        cosines = cosine_similarity(shifts[steps >> 1], moves, dim=2)
        found.append(((1 + cosines) / 2).where(steps >= 0, 1).prod(1))
    return torch.cat(found).numpy(force=True)


class KagNet(GraphEncoder):
    size = 2 * WIDTH

    def __init__(self, sources: Sources, text_width: int) -> None:
        super().__init__(sources, text_width)
        self.sources, self.concepts = sources, ConceptLayer(text_width)
        self.convolution = nn.Linear(2 * WIDTH, WIDTH)
        self.relations = nn.Embedding(sources.index.width, WIDTH)
        self.lstm = nn.LSTM(3 * WIDTH, WIDTH, batch_first=True)
        self.pair = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.GELU())
        self.over_paths, self.over_pairs = Attention(WIDTH), Attention(2 * WIDTH)

    @staticmethod
    def pretrained(sources: Sources, seed: int, progress: bool | None) -> Sources:
        options = {"dim": WIDTH, "reciprocal": False, "seed": seed}
        job = Job(
            sources.facts, sources.facts[:0], sources.shape, options, "quick", progress=progress
        )
        model = fit_retriever(job, TransE, job.settings(TransE))[0].model
        frozen = {"entities": model.entities.values, "shifts": model.relations["shift"].values}
        return replace(sources, frozen=frozen)

    def gather(self, statements: Sequence[Statement], progress: bool | None) -> Evidence:
        grounding = self.sources.ground(statements, MOST_STEPS, progress)
        is_kept = np.asarray(grounding.paths[..., 0] >= 0)
        scores = plausibility(grounding.paths[is_kept], **self.sources.frozen)
        is_kept[is_kept.nonzero()] = scores >= _LEAST_PLAUSIBILITY
        return self.sources.scenes(statements, grounding.keeping(is_kept), progress)

    def forward(self, statements: Tensor, scene: Scene) -> Tensor:
        found = self.levels(statements, scene)
        return sums_by(found.pair_weights[:, None] * found.pairs, found.pair_owners, scene.count)

    def exhibits(self, statement: Tensor, scene: Scene) -> list[Exhibit]:
        found = self.levels(statement, scene)
        return path_exhibits(scene, found.path_weights * found.pair_weights[found.pair_of_path])

    def levels(self, statements: Tensor, scene: Scene) -> Levels:
        nodes, count = self.concepts(scene), max(len(scene.owners), 1)
        nodes = self.convolution(
            torch.cat([nodes, neighbour_means(nodes, *scene.edges[1:])], 1)
        ).tanh()
        paths, (starts, ends) = self._paths(nodes, scene), scene.path_ends
        keys, pair_of_path = (starts * count + ends).unique(return_inverse=True)
        owners = scene.owners[keys // count]
        pairs = self.pair(
            torch.cat([statements[owners], nodes[keys // count], nodes[keys % count]], 1)
        )
        path_weights = self.over_paths.weights(pairs, paths, pair_of_path)
        pairs = torch.cat(
            [sums_by(path_weights[:, None] * paths, pair_of_path, len(keys)), pairs], 1
        )
        pair_weights = self.over_pairs.weights(statements, pairs, owners)
        return Levels(pair_of_path, path_weights, owners, pair_weights, pairs)

    def _paths(self, nodes: Tensor, scene: Scene) -> Tensor:
        """The LSTM's state after each path's last step."""
        steps = scene.path_steps
        if not len(steps):
            return nodes[:0]
        along = nodes.index_select(0, scene.path_nodes.clamp(min=0).flatten()).view(
            len(steps), -1, WIDTH
        )
        inputs = torch.cat([along[:, :-1], self.relations(steps.clamp(min=0)), along[:, 1:]], 2)
        states: Tensor = self.lstm(inputs)[0]
        return states[torch.arange(len(steps)), (steps >= 0).sum(1) - 1]
