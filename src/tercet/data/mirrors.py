"""Which relations hold in the opposite direction too: symmetric ones and inverse pairs."""

from typing import NamedTuple

import numpy as np

from tercet.data.vocabulary import Ids

_FEWEST_FACTS = 3
_LEAST_SHARE = 0.5
_SHARE_OF_TRUE_INVERSES = 0.8


class Reversal(NamedTuple):
    """This `share` of the facts h `relation` t come with t `reverse` h."""

    relation: int
    reverse: int
    share: float


def find_reversals(facts: Ids, relations: int) -> list[Reversal]:
    """Those that cover half of a relation's facts, the most complete first. Loops do not count."""
    heads, middle, tails = facts.T
    is_loop, entities = heads == tails, int(facts.max(initial=0)) + 1
    sizes = np.bincount(middle[~is_loop], minlength=relations)
    keys = (heads * entities + tails)[~is_loop] * relations + middle[~is_loop]
    keys.sort()
    # Only the pairs that are linked both ways matter, and in most graphs they are few.
    backward = (tails * entities + heads)[~is_loop]
    backward.sort()
    pairs = keys // relations
    keys = keys[backward.take(np.searchsorted(backward, pairs), mode="clip") == pairs]
    if not len(keys):
        return []
    from scipy import sparse  # It is slow to import.

    pairs, rows = np.unique(keys // relations, return_inverse=True)
    links = sparse.csr_array(
        (np.ones(len(keys)), (rows, keys % relations)), (len(pairs), relations)
    )
    opposite = np.argsort(pairs % entities * entities + pairs // entities)
    counts = (links.T @ links[opposite]).tocoo()
    shares = counts.data / sizes[counts.row]
    chosen = np.flatnonzero((counts.data >= _FEWEST_FACTS) & (shares >= _LEAST_SHARE))
    found = [Reversal(int(counts.row[n]), int(counts.col[n]), float(shares[n])) for n in chosen]
    return sorted(found, key=lambda reversal: (-reversal.share, reversal))


def inverse_families(facts: Ids, relations: int) -> Ids:
    """A number for each relation, which it shares with its inverse if it has one."""
    found = find_reversals(facts, relations)
    strong = {pair[:2]: None for pair in found if pair.share >= _SHARE_OF_TRUE_INVERSES}
    families, paired = np.arange(relations), set[int]()
    for relation, reverse in strong:
        is_mutual = relation != reverse and (reverse, relation) in strong
        if is_mutual and paired.isdisjoint((relation, reverse)):
            families[reverse] = relation
            paired |= {relation, reverse}
    return families
