import math

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close

from tercet.data.texts import Texts
from tercet.links.answers import KnownAnswers
from tercet.links.defaults import resolve_settings
from tercet.links.evidence.index import PathIndex
from tercet.links.extras import Extras, FactWeights
from tercet.links.models import TransE
from tercet.links.negatives import Sampler
from tercet.links.ranking import rank_relations
from tercet.links.scorer import Queries
from tercet.links.shape import GraphShape
from tercet.links.text.features import text_features
from tercet.links.text.index import TextIndex
from tercet.links.text.retriever import TextRetriever, new_weights
from tercet.links.text.wording import Wording

NAMES = ["oak", "tree", "red oak", "acorn", "car"]
TEXTS = Texts(
    NAMES, ["a tree", "a tall plant", "an oak", "the fruit of an oak tree", ""], NAMES, []
)
FACTS = torch.tensor([[0, 0, 1], [2, 0, 0], [3, 1, 0], [3, 0, 1]])
SHAPE = GraphShape(4, 5, 2)
EVERYONE = torch.arange(5).repeat(5, 1)


@pytest.fixture
def retriever():
    torch.manual_seed(0)
    index = TextIndex(TEXTS, torch.randn(2, 5, 6).half(), torch.randn(2, 1, 6))
    weights = {name: torch.randn_like(w) / 4 for name, w in new_weights(index, 4, 0).items()}
    return TextRetriever(index, weights)


def test_logits_are_the_formulas_from_both_ends(retriever):
    w, x = retriever.weights, retriever.index.joined(torch.arange(5))

    def literal(anchor, relation, candidate):
        query = x[anchor] @ w["anchor"] * (1 + w["relation_gate"][relation])
        query += (x[anchor] @ w["hidden"] + w["relation_bias"][relation]).relu() @ w["out"]
        end = normalize(x[candidate] @ w["candidate"], dim=0)
        return 20 * float((query + w["relation_shift"][relation]) @ end)

    queries = Queries(torch.arange(5), torch.tensor([0, 1, 2, 3, 0]))
    asked = list(zip(*queries, strict=True))
    ahead = torch.tensor([[literal(a, r, c) for c in range(5)] for a, r in asked])
    back = torch.tensor([[literal(c, r ^ 1, a) for c in range(5)] for a, r in asked])
    assert_close(retriever.logits_both_ways(queries, EVERYONE), [ahead, back], atol=1e-3, rtol=0)
    itself = 20 * w["relation_itself"][queries.relations, 0].diag()
    assert_close(retriever.logits(queries), ahead + itself, atol=1e-3, rtol=0)


def test_likeness_to_neighbours_is_brute_forces(retriever):
    queries, units = Queries(torch.arange(5), torch.zeros(5).long()), retriever.index.units[0]
    found = text_features(retriever, PathIndex(FACTS, SHAPE), queries, EVERYONE)
    for anchor, candidate in np.ndindex(5, 5):
        heads = [h for h, r, t in FACTS.tolist() if (r, t) == (0, candidate) and h != anchor]
        tails = [t for h, r, t in FACTS.tolist() if (h, r) == (anchor, 0) and t != candidate]
        for column, one, others in ((8, anchor, heads), (12, candidate, tails)):
            cosines = [float(units[one] @ units[other]) for other in others] or [0]
            wanted = [max(*cosines, 0), np.mean(cosines)]
            assert found[anchor, candidate, column : column + 2] == pytest.approx(wanted, abs=1e-5)


def test_mentions_weigh_a_names_words_by_rarity():
    wording = Wording(TEXTS)
    found = wording.features(torch.tensor([3]), EVERYONE[:1])[0]
    red, oak = math.log(6 / 1.5), math.log(6 / 3.5)
    assert found[:, 3] == pytest.approx([1, 1, oak / (red + oak), 0, 0])
    assert found[:2, 4] == pytest.approx([1 / (1 + 4 / 5), 1 / (1 + 5 / 5)])
    shares = wording.mentions(torch.tensor([0, 4]), (torch.tensor([0]), torch.tensor([2])))
    assert (shares > 0).nonzero().tolist() == [[0, 1], [0, 3]]
    assert wording.peers(torch.tensor([2]), torch.arange(5) < 2, 1).tolist() == [[0]]


def test_batches_by_relation_hold_every_fact_once():
    facts = torch.tensor([[n, n % 3 * 2, n + 1] for n in range(50)])
    shape = GraphShape(50, 51, 5)
    settings = resolve_settings(TransE, shape, {"batch_size": 8})
    sampler = Sampler(facts, shape, settings, Extras(is_by_relation=True))
    batches = [batch for (batch,) in sampler.epoch()]
    assert len(batches) == sampler.steps
    assert all(len((batch.queries.relations >> 1).unique()) == 1 for batch in batches)
    heads = torch.cat([batch.queries.anchors.chunk(2)[0] for batch in batches])
    assert sorted(heads.tolist()) == list(range(50))


def test_weighted_batches_by_relation_never_outnumber_the_planned_steps():
    facts = torch.tensor([[n, n % 4, n + 1] for n in range(64)])
    shape = GraphShape(64, 65, 4)
    weights = FactWeights(facts, 1 + (facts[:, 1] == 0) * 4.0 + facts[:, 0] / 64, shape)
    settings = resolve_settings(TransE, shape, {"batch_size": 8})
    sampler = Sampler(facts, shape, settings, Extras(weights, is_by_relation=True))
    assert {len(list(sampler.epoch())) for _ in range(20)} == {sampler.steps}


def test_relations_are_ranked_without_the_pairs_other_facts():
    known = KnownAnswers(torch.tensor([[0, 0, 1], [0, 1, 1], [1, 3, 0]]), 2)
    scores = torch.tensor([[9.0, 1, 1, 5], [9, 1, 1, 5]])
    assert rank_relations(scores, torch.tensor([[0, 1, 1], [1, 3, 0]]), known).tolist() == [2.5, 2]
