"""Reasons are real facts, their counts are right, and the score rests on them."""

import re

import numpy as np
import pytest

import tercet
from benchmarks.faithfulness import score_drops
from tests.graphs import facts


def test_every_reason_is_made_of_real_facts_that_join_the_triple(family):
    known, kinds = set(family.shown), set()
    for head, relation, tail in family.hidden[::3] + family.shown[::60]:
        reasons = family.model.explain(head, relation, tail)
        assert reasons["confidence"].is_monotonic_decreasing
        for reason in reasons.itertuples():
            kinds.add(reason.kind)
            assert set(reason.facts) <= known - {(head, relation, tail)}
            assert {head, tail} <= {name for fact in reason.facts for name in fact[::2]}
            assert reason.rule.startswith(f"{relation}(")
            if reason.kind == "path":
                assert len(re.findall(r"\w+\(", reason.rule)) == 1 + len(reason.facts)
            else:
                assert all(reason.analogue in fact for fact in reason.facts[1:])
    assert kinds == {"path", "analogy"}


def test_a_path_and_an_analogy_with_their_counts():
    rows = [f"p{i} born_in c{i}; c{i} part_of k{i % 2}; p{i} citizen k{i % 2}" for i in range(6)]
    rows += ["ann born_in c0", "bob born_in c1; bob citizen k0"]
    model = tercet.train(facts("; ".join(rows)), holdout=0, epochs=1)
    reasons = model.explain("ann", "citizen", "k0").set_index("rule")
    path = reasons.loc["citizen(X, Y) <- born_in(X, A), part_of(A, Y)"]
    assert path["facts"] == facts("ann born_in c0; c0 part_of k0")
    assert (path["support"], path["cases"], path["confidence"]) == (6, 7, 0.6)
    analogy = reasons.loc['citizen(X, "k0") <- born_in(X, "c0")']
    assert analogy["facts"] == facts("ann born_in c0; p0 born_in c0; p0 citizen k0")
    assert (analogy["analogue"], analogy["support"], analogy["cases"]) == ("p0", 1, 1)
    listed = model.rules("citizen", top=None).set_index("rule").loc[path.name]
    assert (listed["support"], listed["confidence"]) == (6, 0.6)
    assert model.explain("k0", "born_in", "ann").empty


def test_removing_the_cited_facts_lowers_the_score_most(family):
    drops = score_drops(family.model, family.hidden[::3], reasons=3, seed=0)
    assert len(drops) > 40
    cited, others = np.mean(drops, axis=0)
    assert cited > max(3 * others, 0.5)


def test_predict_gives_each_row_the_reasons_for_its_own_triple(family):
    for question in ({"head": "g3"}, {"tail": "a3"}):
        found = family.model.predict(
            relation="grandparent_of", explain=True, include_known=True, **question
        )
        assert found["reasons"][0]
        for row in found.itertuples():
            every = family.model.explain(row.head, row.relation, row.tail, top=999)
            wanted = [set(cited) for cited in every["facts"]]
            assert all(set(reason["facts"]) in wanted for reason in row.reasons)


def test_an_embedding_model_says_that_its_reasons_are_the_graphs(family, caplog):
    model = tercet.train(family.shown, "transe", dim=8, epochs=1)
    assert len(model.explain("g3", "grandparent_of", "a3"))
    assert "scores are not built from them" in caplog.text
    with pytest.raises(tercet.UnknownNameError, match="Did you mean 'married'"):
        model.rules("maried")
