"""Batches of queries with their negatives: shared by the batch, each query's own, or everyone."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from tercet.kernels.known import mark_known
from tercet.links.answers import KnownAnswers
from tercet.links.extras import NO_EXTRAS, Extras
from tercet.links.scorer import Queries, ask_both_sides
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape
from tercet.training.team import ALONE, Team

_FACTS_COPIED = 1 << 20


class Correction(NamedTuple):
    """What makes a softmax over sampled negatives estimate the one over all entities.

    `offsets` [K] is minus the log of each negative's expected count in the draw. A query's anchor
    is among its strongest rivals and is rarely drawn, so it is always scored, unless marked in
    `anchor_skipped` [B, 1], and its draws are skipped.
    """

    offsets: Tensor
    anchor_skipped: Tensor


class SharedBatch(NamedTuple):
    """Both sides of some facts, so the targets are the anchors with their halves swapped."""

    queries: Queries
    targets: Tensor
    negatives: Tensor
    skipped: Tensor
    correction: Correction | None


class OwnBatch(NamedTuple):
    """One side of some facts. `candidates` [B, 1 + K] starts with the target."""

    queries: Queries
    candidates: Tensor
    skipped: Tensor


class RelationBatch(NamedTuple):
    """Facts with corrupted relations. The directed `relations` [B, 1 + K] start with the true."""

    anchors: Tensor
    relations: Tensor
    targets: Tensor
    skipped: Tensor


Batch = SharedBatch | OwnBatch | RelationBatch


class Sampler:
    """Draws an epoch's batches from the training facts, and from nothing else.

    In a `team`, each process takes a share of every batch, and negatives among its own entities.
    The share is random: dealt by its entities, a query would never meet the other shards.
    """

    def __init__(
        self,
        facts: Tensor,
        shape: GraphShape,
        settings: Settings,
        extras: Extras = NO_EXTRAS,
        team: Team = ALONE,
    ) -> None:
        self.random = self._draws = torch.Generator(facts.device).manual_seed(settings.seed)
        self._team, self._own_entities = team, team.shares(shape.entities)[team.rank]
        self._facts, self._shape, self._settings = facts, shape, settings
        self._types = extras.types
        self._ends = facts[:, ::2].int().flatten()
        if extras.log_rates is not None:
            # The favoured entities are those that learn, and each must often be a negative.
            self._ends = (extras.log_rates == 0).nonzero()[:, 0]
        if team.size > 1:
            self._ends = self._ends[self._ends % team.size == team.rank]
        degrees = self._ends.bincount(minlength=shape.entities)
        count = settings.negatives
        self._frequent, self._typed = count // 2, count // 4 if self._types else 0
        expected = degrees * (self._frequent / len(self._ends))
        if self._types:
            expected += self._typed * self._types.mate_chances(degrees / len(self._ends))
        expected += (count - self._frequent - self._typed) / self._own_entities
        self._offsets = -(expected / team.size).log()
        weights = extras.weights.of(facts) if extras.weights else None
        self._weight_sums = None if weights is None else weights.cumsum(0)
        self._is_by_relation = extras.is_by_relation
        groups = torch.tensor([len(facts)])
        if extras.is_by_relation:
            # Weighted draws vary, so each relation's steps follow from its expected share.
            groups = facts[:, 1].bincount(None if weights is None else weights / weights.mean())
        self._steps_by_group = (groups / settings.batch_size).ceil().long().clamp(min=1)
        self.steps = int(self._steps_by_group[groups > 0].sum())

    @cached_property
    def _known(self) -> KnownAnswers:
        return KnownAnswers(self._facts, self._shape.entities)

    @cached_property
    def _head_shares(self) -> Tensor:
        return head_shares(self._known, self._shape.relations, self._settings.corrupt)

    def epoch(self) -> Iterator[list[Batch]]:
        """Each step's batches: one, or two where some facts have their relation corrupted."""
        if self._team.is_joined:
            yield from self._shares()
            return
        order, size = self._order(), self._settings.batch_size
        if not self._is_by_relation:
            for rows in order.split(size * max(_FACTS_COPIED // size, 1)):
                yield from self._steps(self._facts.index_select(0, rows), size)
            return
        facts = self._facts.index_select(0, order)
        groups = facts[facts[:, 1].argsort(stable=True)].split(facts[:, 1].bincount().tolist())
        pairs = zip(groups, self._steps_by_group.tolist(), strict=False)
        parts = [part for group, steps in pairs for part in group.tensor_split(steps) if len(part)]
        for number in self._uniform(len(parts)).argsort().tolist():
            yield from self._steps(parts[number], len(parts[number]))

    def _shares(self) -> Iterator[list[Batch]]:
        """`random` stays alike in all processes, so that a team of any size can take it up."""
        self._draws = self.random
        order, seed = self._order(), int(self._integers(2**62, 1))
        self._draws = torch.Generator(order.device).manual_seed(seed + self._team.rank)
        for rows in map(self._team.own, order.split(self._settings.batch_size)):
            yield next(self._steps(self._facts[rows], len(rows))) if len(rows) else []

    def _steps(self, facts: Tensor, size: int) -> Iterator[list[Batch]]:
        if self._settings.sampling != "own":
            for some in facts.split(size):
                yield [self._shared(some)]
            return
        asks_head = self._uniform(len(facts)) < self._head_shares[facts[:, 1]]
        anchors = facts[:, 2].where(asks_head, facts[:, 0])
        targets = facts[:, 0].where(asks_head, facts[:, 2])
        columns = anchors, 2 * facts[:, 1] + asks_head, targets
        for parts in zip(*(c.split(size) for c in columns), strict=True):
            yield self._own(Queries(*parts[:2]), parts[2])

    def corrupt_relations(self, queries: Queries, targets: Tensor, count: int) -> RelationBatch:
        """Replace each query's relation by `count` others that point the same way."""
        true = queries.relations[:, None]
        drawn = 2 * self._integers(self._shape.relations, len(targets), count) + (true & 1)
        skipped = drawn == true
        if self._settings.skip_known:
            asked = Queries(queries.anchors.repeat_interleave(count), drawn.flatten())
            ends = targets.repeat_interleave(count)[:, None]
            skipped = self._known.mark(asked, ends).view(drawn.shape)
        return RelationBatch(queries.anchors, torch.cat([true, drawn], 1), targets, skipped)

    def _order(self) -> Tensor:
        """A random order, in runs of one relation where that keeps a batch's matrices few."""
        count, run = len(self._facts), self._settings.run_length
        order = torch.randperm(count, generator=self.random, device=self._facts.device)
        if self._weight_sums is not None:
            # One draw from each equal stretch of the weights, so that counts stay near them.
            places = (order + self._uniform(count).double()) * (self._weight_sums[-1] / count)
            order = torch.searchsorted(self._weight_sums, places, right=True).clamp_(max=count - 1)
        if run == 1:
            return order
        order = order[self._facts[order, 1].int().argsort(stable=True)]
        starts = run * torch.randperm(-(-count // run), generator=self.random, device=order.device)
        places = (starts[:, None] + torch.arange(run, device=order.device)).flatten()
        return order[places[places < count]]

    def _shared(self, facts: Tensor) -> SharedBatch:
        queries, targets = ask_both_sides(facts)
        settings, anchors = self._settings, queries.anchors
        if settings.sampling == "all":
            negatives = torch.arange(self._shape.entities, device=facts.device)
        else:
            negatives = self._draw_shared()
        correction, excluded = None, [targets]
        if settings.sampling == "shared" and settings.loss == "softmax":
            anchor_skipped = self._skipped(queries, targets, anchors[:, None])
            correction = Correction(self._offsets[negatives], anchor_skipped)
            excluded = [targets.minimum(anchors), targets.maximum(anchors)]
        skipped = self._mark_drawn(torch.stack(excluded, 1), negatives)
        if settings.skip_known:
            skipped |= self._known.mark(queries, negatives)
        return SharedBatch(queries, targets, negatives, skipped, correction)

    def _draw_shared(self) -> Tensor:
        drawn = self._ends[self._integers(len(self._ends), self._frequent + self._typed)].long()
        if self._types:
            drawn[self._frequent :] = self._types.mates(drawn[self._frequent :], self.random)
        uniform = self._entities(self._settings.negatives - len(drawn))
        return torch.cat([drawn, uniform])

    def _mark_drawn(self, entities: Tensor, negatives: Tensor) -> Tensor:
        """[B, K] booleans: which negatives are in each sorted row of `entities`."""
        count = self._shape.entities
        bases = torch.arange(0, len(entities) * count, count, device=entities.device)
        return mark_known((bases[:, None] + entities).flatten(), count, bases, negatives)

    def _own(self, queries: Queries, targets: Tensor) -> list[Batch]:
        count = self._settings.negatives
        share = {"relation": 1, "any": 1 / 3}.get(self._settings.corrupt, 0)
        batches: list[Batch] = []
        if share:
            order = self._uniform(len(targets)).argsort()
            chosen, others = order.tensor_split([round(share * len(targets))])
            if len(chosen):
                batches.append(self.corrupt_relations(queries.take(chosen), targets[chosen], count))
            queries, targets = queries.take(others), targets[others]
        if len(targets):
            negatives = self._entities(len(targets), count)
            if self._types:
                mates = self._types.mates(targets[:, None].expand_as(negatives), self.random)
                is_typed = self._integers(2, *negatives.shape).bool()
                negatives = mates.where(is_typed, negatives)
            candidates = torch.cat([targets[:, None], negatives], 1)
            batches.append(
                OwnBatch(queries, candidates, self._skipped(queries, targets, negatives))
            )
        return batches

    def _skipped(self, queries: Queries, targets: Tensor, negatives: Tensor) -> Tensor:
        if self._settings.skip_known:
            return self._known.mark(queries, negatives)
        return negatives == targets[:, None]

    def _entities(self, *shape: int) -> Tensor:
        team, rows = self._team, self._integers(self._own_entities, *shape)
        return rows if team.size == 1 else rows * team.size + team.rank

    def _integers(self, bound: int, *shape: int) -> Tensor:
        return torch.randint(bound, shape, generator=self._draws, device=self._facts.device)

    def _uniform(self, count: int) -> Tensor:
        return torch.rand(count, generator=self._draws, device=self._facts.device)


def head_shares(known: KnownAnswers, relations: int, corrupt: str) -> Tensor:
    """For each relation, how often the head is the end to corrupt.

    Bernoulli (Wang et al. 2014) gives tails per head / (tails per head + heads per tail).
    """
    if corrupt != "bernoulli":
        share = {"head": 1.0, "tail": 0.0}.get(corrupt, 0.5)
        return torch.full((relations,), share, device=known.keys.device)
    tails_per_head, heads_per_tail = known.answers_per_query(relations).unbind(1)
    return tails_per_head / (tails_per_head + heads_per_tail)
