"""Queries, and the interface that ranking and prediction know a model by."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

BLOCK_FACTS = 1 << 18
_BLOCK_SCORES = 1 << 22
_CHEAP_ENTITIES = 100_000


class Side(IntEnum):
    """The end of a fact that a query asks for."""

    TAIL = 0
    HEAD = 1


class Queries(NamedTuple):
    """Anchor entities with directed relations, `2 * relation + side`, so a batch can mix sides."""

    anchors: Tensor
    relations: Tensor

    def take(self, rows: Tensor | slice) -> "Queries":
        return Queries(self.anchors[rows], self.relations[rows])


def ask(facts: Tensor, side: Side) -> tuple[Queries, Tensor]:
    """The queries that facts [n, 3] answer on one side, and those answers."""
    heads, relations, tails = facts.unbind(1)
    anchors, answers = (heads, tails) if side is Side.TAIL else (tails, heads)
    return Queries(anchors, 2 * relations + int(side)), answers


def ask_both_sides(facts: Tensor) -> tuple[Queries, Tensor]:
    """All tail queries, then all head queries, and their answers."""
    heads, relations, tails = facts.unbind(1)
    forward = 2 * relations
    queries = Queries(torch.cat([heads, tails]), torch.cat([forward, forward + 1]))
    return queries, torch.cat([tails, heads])


def sorted_readings(
    facts: Tensor, key_of: Callable[[Queries, Tensor], Tensor], dtype: torch.dtype = torch.long
) -> Tensor:
    """The keys of both readings of each fact. On a CPU, little more than they is ever held."""
    keys = facts.new_empty(2 * len(facts), dtype=dtype)
    for block, own in zip(facts.split(BLOCK_FACTS), keys.split(2 * BLOCK_FACTS), strict=True):
        own.copy_(key_of(*ask_both_sides(block)))
    if not keys.is_cpu:
        return keys.sort().values
    # NumPy sorts in place, and several times as fast.
    keys.numpy().sort()
    return keys


def answered(queries: Queries, answers: Tensor) -> Tensor:
    """The triples [n, 3] that these answers make."""
    anchors, directed = queries
    is_head = (directed & 1).bool()
    ends = answers.where(is_head, anchors), anchors.where(is_head, answers)
    return torch.stack([ends[0], directed >> 1, ends[1]], 1)


class LinkScorer(Protocol):
    """Scores entities as answers to queries. Higher is better."""

    def score_all(self, queries: Queries) -> Iterator[Tensor]:
        """The [B, entities] scores, as tiles of consecutive columns."""

    def score_own(self, queries: Queries, candidates: Tensor) -> Tensor:
        """[B, K] scores of each query's own candidates, whatever else is in the batch."""


def affordable(usual: int, entities: int) -> int:
    """How many queries to sample: each scores every entity, so down to a tenth of `usual`."""
    return round(usual * min(max(_CHEAP_ENTITIES / entities, 0.1), 1))


def query_blocks(count: int, entities: int) -> list[slice]:
    """Ranges of queries that are few enough to hold several scores for every entity."""
    size = min(max(_BLOCK_SCORES // entities, 16), 256)
    return [slice(start, start + size) for start in range(0, count, size)]


def all_scores(scorer: LinkScorer, queries: Queries) -> Tensor:
    tiles = list(scorer.score_all(queries))
    return tiles[0] if len(tiles) == 1 else torch.cat(tiles, 1)
