"""PTransE (Lin et al. 2015): TransE, in which a path between two entities is a translation too.

A path p has a vector composed from its relations', and an energy E(p, r) = |p - r|. Its
reliability R(p | h, t) is the share of a unit that flows from h to t along it, among all the
paths that join them. Training adds R * max(0, margin + E(p, r) - E(p, r')) for a wrong relation
r'. A triple scores its TransE score plus the sum of R * Pr(r | p) * (E_max - E(p, r)).
"""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from tercet.errors import SettingError
from tercet.kernels.adjacency import DOUBT, Array
from tercet.links.evidence.joins import Joins, join_pairs
from tercet.links.evidence.rules import choose_length, mine_rules
from tercet.links.methods.job import Fitted, Job
from tercet.links.methods.path_terms import PathTerm, add_path_term
from tercet.links.models.transe import TransE
from tercet.links.negatives import Batch
from tercet.links.objective import LinkObjective
from tercet.links.scorer import ask_both_sides
from tercet.training.tables import RowTable

Composition = Literal["add", "multiply", "rnn"]

_LEAST_RELIABILITY = 0.01
_USUAL_WALKS = 1000
_MARGIN = 0.25
_PAIRS_A_CALL = 20_000
_MOST_PAIRS = 400_000


def reliabilities(joins: Joins, pairs: int) -> Array:
    """Each path's share of the flow between its pair. Faint ones get none."""
    shares = joins.flow / np.bincount(joins.pair, joins.flow, pairs)[joins.pair].clip(min=1e-30)
    return np.asarray(shares * (shares > _LEAST_RELIABILITY))


class ReliablePaths(PathTerm):
    def combine(self, joins: Joins, values: Array, pairs: int) -> Array:
        return np.bincount(joins.pair, reliabilities(joins, pairs) * values, pairs)


class Composer:
    """Path vectors as the sum or product of their relations', or by c = tanh(W [c; r])."""

    def __init__(self, how: Composition, shifts: RowTable, length: int) -> None:
        self._how, self._shifts, self._length = how, shifts, length
        identity = torch.eye(shifts.values.shape[1], device=shifts.values.device)
        # The recurrent matrix starts as the sum.
        self.tables = [RowTable(torch.cat([identity, identity]))] if how == "rnn" else []

    def compose(self, codes: Tensor) -> Tensor:
        base = len(self._shifts) + 1
        places = base ** torch.arange(self._length - 1, -1, -1, device=codes.device)
        # Shorter paths have leading digits of zero, which stand for no step.
        first, *later = (codes // places[:, None] % base)[:, :, None]
        path, has_begun = self._shifts[(first[:, 0] - 1).clamp(min=0)], first > 0
        for digit in later:
            step = self._shifts[(digit[:, 0] - 1).clamp(min=0)]
            path, has_begun = self._extend(path, step).where(has_begun, step), digit > 0
        return path

    def energies(self, codes: Tensor, *relations: Tensor) -> list[Tensor]:
        paths = self.compose(codes)
        return [torch.linalg.vector_norm(paths - self._shifts[r], dim=1) for r in relations]

    def _extend(self, path: Tensor, step: Tensor) -> Tensor:
        if self._how == "rnn":
            return torch.tanh(torch.cat([path, step], 1) @ self.tables[0].whole())
        return path + step if self._how == "add" else path * step


def fit_ptranse(how: Composition, job: Job) -> Fitted:
    settings = job.settings(TransE)
    if not settings.reciprocal:
        raise SettingError("PTransE follows paths both ways, so it needs reciprocal on.")
    length, width = choose_length(job.index, _USUAL_WALKS, longest=3), job.index.width
    learner = job.learner(TransE, settings)
    composer = Composer(how, learner.retriever.model.relations["shift"], length)
    objective = _WithPaths(learner.links, composer, job, length, settings.scale)
    retriever, record = job.run(learner, objective, composer.tables)
    rules = mine_rules(job.index, length, job.seed).table
    keys = torch.from_numpy(rules.keys).to(job.device)
    chunks = [composer.energies(some // width, some % width)[0] for some in keys.split(1 << 14)]
    energies = torch.cat(chunks).numpy(force=True)
    values = rules.support / (rules.pairs + DOUBT) * (energies.max(initial=0) + _MARGIN - energies)
    table = {"keys": rules.keys, "values": values, "length": np.array([length])}
    return add_path_term(job, retriever, ReliablePaths, table, record)


def _path_weights(job: Job, length: int) -> tuple[Array, Array]:
    """Rule keys, each with its path's reliability summed over the facts of its relation."""
    queries, ends = ask_both_sides(job.train.cpu())
    sample = np.random.default_rng(job.seed).permutation(len(ends))[:_MOST_PAIRS]
    sample = sample[np.argsort(queries.anchors.numpy()[sample], kind="stable")]
    parts = []
    for rows in np.array_split(sample, math.ceil(len(sample) / _PAIRS_A_CALL)):
        anchors, relations, targets = (column.numpy()[rows] for column in (*queries, ends))
        joins = join_pairs(job.index, length, anchors, targets)
        # A fact is no path for itself.
        joins = Joins(*(column[joins.code != relations[joins.pair] + 1] for column in joins))
        keys = joins.code * job.index.width + relations[joins.pair]
        parts.append(_summed(keys, reliabilities(joins, len(rows))))
    keys, weights = _summed(*map(np.concatenate, zip(*parts, strict=True)))
    return keys, weights / len(sample)


def _summed(keys: Array, weights: Array) -> tuple[Array, Array]:
    distinct, places = np.unique(keys[weights > 0], return_inverse=True)
    return distinct, np.bincount(places, weights[weights > 0], len(distinct))


class _WithPaths:
    """TransE's loss, plus the path loss on paths drawn in proportion to their reliability."""

    def __init__(
        self, links: LinkObjective, composer: Composer, job: Job, length: int, scale: float
    ) -> None:
        self.steps_per_epoch = links.steps_per_epoch
        self._links, self._composer, self._job = links, composer, job
        self._keys, weights = _path_weights(job, length)
        self._bounds = weights.cumsum()
        self._draws = min(math.ceil(len(job.train) / links.steps_per_epoch), 256)
        # The drawn paths stand for all those of a batch's facts.
        self._weight = scale * weights.sum() * len(job.train) / self.steps_per_epoch / self._draws

    def batches(self) -> Iterator[list[Batch]]:
        return self._links.batches()

    def loss(self, batch: list[Batch]) -> Tensor:
        if not len(self._keys):
            return self._links.loss(batch)
        width, random = self._job.index.width, self._links.random
        draws = torch.rand(2, self._draws, generator=random, device=random.device).double()
        paths, others = draws.numpy(force=True)
        places = np.searchsorted(self._bounds, paths * self._bounds[-1])
        codes, true = np.divmod(self._keys[places], width)
        wrong = (true + 1 + (others * (width - 1)).astype(int)) % width
        columns = torch.from_numpy(np.stack([codes, true, wrong])).to(self._job.device)
        near, far = self._composer.energies(*columns)
        return self._links.loss(batch) + float(self._weight) * (_MARGIN + near - far).relu().sum()
