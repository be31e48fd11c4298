"""A batch of statements as one graph: each statement's concepts and paths, side by side."""

from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from tercet.answering.choices.grounding import Grounding
from tercet.kernels.adjacency import Array


class Role(IntEnum):
    ASKED = 0
    CHOSEN = 1
    OTHER = 2


CLUES = 3 + len(Role)


class Concepts(NamedTuple):
    """The sorted `ids` of some entities with their names' vectors, and every entity's degree."""

    ids: Array
    vectors: Tensor
    degrees: Array


class Scene:
    """A node is a concept within one statement. `texts` has the vectors of question and choice.

    By node there are `entities`, `owners`, `roles`, `vectors` and `clues`: its cosines with the two
    texts, its degree and its role. By path there are `path_owners`, `path_nodes` [P, 4] and
    `path_steps` [P, 3], the last two filled up with -1.
    """

    def __init__(self, grounding: Grounding, concepts: Concepts, texts: Tensor) -> None:
        self.count, self._device = len(grounding.asked), texts.device
        span = len(concepts.degrees)
        bases = span * np.arange(self.count)[:, None]
        owners, slots = (grounding.paths[..., 0] >= 0).nonzero()
        self.paths = grounding.paths[owners, slots]
        is_step = self.paths[:, ::2] >= 0
        on_paths = (bases[owners] + self.paths[:, ::2])[is_step]
        asked, chosen = ((bases + part)[part >= 0] for part in grounding[:2])
        keys = np.unique(np.concatenate([asked, chosen, on_paths]))
        roles = np.full(len(keys), Role.OTHER)
        roles[keys.searchsorted(asked)], roles[keys.searchsorted(chosen)] = Role.ASKED, Role.CHOSEN
        nodes = np.full(is_step.shape, -1)
        nodes[is_step] = keys.searchsorted(on_paths)
        self.entities = keys % span
        self.owners, self.roles = self.placed(keys // span), self.placed(roles)
        self.vectors = concepts.vectors[
            self.placed(concepts.ids.searchsorted(self.entities))
        ].float()
        cosines = (texts[self.owners] * self.vectors[:, None]).sum(2)
        fame = self.placed(concepts.degrees[self.entities])[:, None].log1p()
        self.clues = torch.cat([6 * cosines - 2, fame / 2 - 2, one_hot(self.roles, len(Role))], 1)
        self.path_owners, self.path_nodes = self.placed(owners), self.placed(nodes)
        self.path_steps = self.placed(self.paths[:, 1::2])

    def placed(self, ids: Array) -> Tensor:
        return torch.from_numpy(ids.astype(np.int64)).to(self._device)

    @cached_property
    def path_ends(self) -> tuple[Tensor, Tensor]:
        lengths = (self.path_steps >= 0).sum(1, keepdim=True)
        return self.path_nodes[:, 0], self.path_nodes.gather(1, lengths)[:, 0]

    @cached_property
    def edges(self) -> tuple[Tensor, Tensor, Tensor]:
        """Directed relation, start and end of the paths' steps in both readings, by relation."""
        is_step = self.path_steps >= 0
        steps, starts, ends = (
            part[is_step]
            for part in (self.path_steps, self.path_nodes[:, :-1], self.path_nodes[:, 1:])
        )
        count = max(len(self.owners), 1)
        readings = (
            (steps * count + starts) * count + ends,
            ((steps ^ 1) * count + ends) * count + starts,
        )
        keys = torch.cat(readings).unique()
        return keys // count**2, keys // count % count, keys % count


def sums_by(values: Tensor, groups: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, groups, values)


def softmax_by(logits: Tensor, groups: Tensor, count: int) -> Tensor:
    """Each group's sum to 1."""
    tops = logits.new_full((count,), -torch.inf).scatter_reduce(0, groups, logits.detach(), "amax")
    raised = (logits - tops[groups]).exp()
    return raised / sums_by(raised, groups, count)[groups]


def neighbour_means(values: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    degrees = ends.bincount(minlength=len(values)).clamp(min=1)
    return sums_by(values.index_select(0, starts), ends, len(values)) / degrees[:, None]
