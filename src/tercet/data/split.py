"""Choosing facts to hold out."""

import logging
from numbers import Real

import numpy as np

from tercet.data.column import Marks
from tercet.data.vocabulary import Ids
from tercet.errors import DataError, SettingError

logger = logging.getLogger(__name__)


class TooSparseError(DataError):
    """Every fact is the last to mention one of its names."""


def choose_held_out(
    facts: Ids, share: float, seed: int, families: Ids | None = None, only: int | None = None
) -> Marks:
    """Mark about `share` of the facts, which are sorted, so input order plays no part.

    Every entity and relation keeps a fact. A fact and its mirror image stay together, because
    either would give the other away; relations with one number in `families` mirror each other.
    With `only`, the share is of that relation's facts.
    """
    if not isinstance(share, Real) or not 0 < share < 1:
        raise SettingError(f"The share to hold out must lie between 0 and 1, not {share!r}.")
    if not len(facts):
        raise DataError("There are no facts to split.")
    heads, relations, tails = facts.T
    entity_count, relation_count = int(facts[:, ::2].max()) + 1, int(relations.max()) + 1
    pair_of_fact, sizes = _mirror_pairs(facts, families)
    if only is not None:
        sizes = np.bincount(pair_of_fact[relations == only], minlength=len(sizes))
    turn_of_pair = np.random.default_rng(seed).permutation(len(sizes))
    turns = turn_of_pair[pair_of_fact]

    # Pairs leave in turn, except each name's last one. Those that never leave come last of all.
    last_turns = np.zeros(entity_count + relation_count, np.int64)
    open_turns = np.where(sizes[pair_of_fact], turns, len(sizes))
    for names in (heads, tails, entity_count + relations):
        np.maximum.at(last_turns, names, open_turns)
    leaving = np.zeros(len(sizes) + 1, np.int64)
    leaving[turn_of_pair] = sizes
    leaving[last_turns] = 0
    if not leaving.any():
        once = (np.bincount(facts[:, ::2].flatten()) == 1).sum()
        raise TooSparseError(
            "No fact can be held out: each is needed to keep one of its entities or relations in "
            f"training ({once:,} of {entity_count:,} entities occur only once). Add facts, give a "
            "folder with your own valid file, or train on everything with --holdout 0."
        )
    wanted = max(1, round(share * sizes.sum()))
    is_held = (leaving > 0) & (leaving.cumsum() - leaving < wanted)
    if (possible := int(leaving.sum())) < wanted:
        logger.warning(
            "Holding out %d facts, not %d: the others keep entities in training.", possible, wanted
        )
    return is_held[turns]


def part_mirrors(facts: Ids, is_held: Marks, seed: int) -> tuple[Marks, Marks]:
    """Give back one fact from half of the held-out mirror pairs.

    A reranker must meet facts whose mirror is known, or it would learn to reject them. The
    results mark the facts still held out, and those of them whose mirror has gone back.
    """
    pair_of_fact, sizes = _mirror_pairs(facts)
    draws = np.random.default_rng(seed).integers(4, size=len(sizes))[pair_of_fact]
    is_parted = is_held & (sizes[pair_of_fact] == 2) & (draws < 2)
    goes_back = is_parted & ((facts[:, 0] < facts[:, 2]) == (draws == 0))
    return is_held & ~goes_back, is_parted & ~goes_back


def _mirror_pairs(facts: Ids, families: Ids | None = None) -> tuple[Ids, Ids]:
    """A number that each fact shares with its mirror image, and how many facts have each."""
    heads, relations, tails = facts.T
    relations = relations if families is None else families[relations]
    low, high = np.minimum(heads, tails), np.maximum(heads, tails)
    keys = (low * (relations.max() + 1) + relations) * (high.max() + 1) + high
    _, pair_of_fact, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return pair_of_fact, sizes
