"""Types and weights in sampling and as evidence, against counting."""

from collections import Counter

import numpy as np
import pytest
import torch

from tercet.kernels.adjacency import DOUBT
from tercet.links.defaults import resolve_settings
from tercet.links.extras import Extras, FactWeights
from tercet.links.models import ComplEx
from tercet.links.negatives import Sampler
from tercet.links.scorer import Queries
from tercet.links.shape import GraphShape
from tercet.links.types.features import TypeFeatures
from tercet.links.types.index import TypeIndex

RANDOM = np.random.default_rng(0)
FACTS = torch.from_numpy(np.unique(RANDOM.integers(0, [12, 2, 12], (60, 3)), axis=0))
SHAPE = GraphShape(len(FACTS), 12, 2)
PAIRS = np.unique(RANDOM.integers(0, [11, 4], (16, 2)), axis=0)
TYPES = TypeIndex(torch.from_numpy(PAIRS), 12)


def sampler(extras, **options):
    return Sampler(FACTS, SHAPE, resolve_settings(ComplEx, SHAPE, options), extras)


def test_each_fact_comes_as_often_as_its_weight_says():
    weights = torch.arange(len(FACTS)) % 4.0
    drawing = sampler(Extras(FactWeights(FACTS, weights, SHAPE)), batch_size=1000)
    seen = Counter()
    for _ in range(200):
        ((batch,),) = drawing.epoch()
        rows = torch.stack([batch.queries.anchors, batch.queries.relations // 2, batch.targets], 1)
        seen.update(map(tuple, rows[: len(FACTS)].tolist()))
    rates = [seen[tuple(fact)] / 200 for fact in FACTS.tolist()]
    assert rates == pytest.approx((weights / weights.mean()).tolist(), abs=0.1)
    assert not any(rates[::4])


def test_the_softmax_is_corrected_for_typed_negatives():
    (batch,) = next(sampler(Extras(types=TYPES), negatives=200_000, batch_size=1).epoch())
    counts = batch.negatives.bincount()[batch.negatives]
    assert (counts * batch.correction.offsets.exp()).numpy() == pytest.approx(1, abs=0.03)


def test_half_of_a_querys_own_negatives_share_its_answers_type():
    halves = TypeIndex(torch.stack([torch.arange(12), torch.arange(12) % 2], 1), 12)
    (batch,) = next(sampler(Extras(types=halves), sampling="own", negatives=500).epoch())
    is_mate = batch.candidates[:, 1:] % 2 == batch.candidates[:, :1] % 2
    assert float(is_mate.float().mean()) == pytest.approx(0.75, abs=0.02)


def test_type_features_equal_counting():
    facts = [tuple(fact) for fact in FACTS.tolist()]
    types = [{t for e, t in PAIRS if e == entity} for entity in range(12)]
    members = [{e for e, t in PAIRS if t == kind} for kind in range(4)]
    heads, tails = ({fact[end] for fact in facts if fact[1] == 1} for end in (0, 2))
    everyone = torch.arange(12)
    found = TypeFeatures(TYPES, FACTS, 4)(
        Queries(everyone, everyone * 0 + 2), everyone.expand(12, 12)
    )
    for anchor, candidate in np.ndindex(12, 12):
        choosers = {h for h, r, t in facts if (r, t) == (1, candidate)}
        rates = (
            [len(members[t] & tails) / (len(members[t]) + DOUBT) for t in types[candidate]],
            [len(members[t] & tails) / (len(tails) + DOUBT) for t in types[candidate]],
            [len(members[t] & choosers) / (len(members[t] & heads) + DOUBT) for t in types[anchor]],
        )
        wanted = [np.log1p(f(some or [0]) / 0.002) for some in rates for f in (max, np.mean)]
        own = types[candidate]
        wanted += [len(own & types[anchor]) / max(len(own), 1), float(bool(own))]
        assert found[anchor, candidate].tolist() == pytest.approx(wanted, abs=1e-4)
