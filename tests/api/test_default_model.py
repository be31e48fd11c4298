"""The reranked default: what it learns, and that every route gives the same scores."""

import numpy as np
import pytest
import torch
from scipy.stats import rankdata

import tercet
from tercet.links.methods import evidence
from tercet.links.methods.job import Job
from tercet.links.ranking import rank_facts
from tercet.links.shape import GraphShape
from tests.graphs import facts, family_facts, random_facts, team_facts


def test_it_beats_its_own_retriever_and_finds_lone_mirrors(family):
    report = family.model.training["evidence"]
    assert report["fallback"] is None
    assert report["mrr"]["reranked"] > report["mrr"]["retriever"] + 0.03
    result = family.model.evaluate(family.hidden)
    assert result.mrr > 0.6
    mirrored = [(h, r, t) for h, r, t in family.hidden if (t, r, h) in set(family.shown)]
    assert len(mirrored) > 10
    assert family.model.evaluate(mirrored).hits_at_1 > 0.9


@pytest.mark.parametrize("side", ["tail", "head"])
def test_score_predict_and_evaluate_agree_inside_and_outside_the_shortlist(family, side):
    model, known, ranks = family.model, set(family.shown), []
    some = family.hidden[::25]
    for head, relation, tail in some:
        question = {"head": head} if side == "tail" else {"tail": tail}
        found = model.predict(relation=relation, top=9999, **question)
        assert len(found) > 3 * evidence.PLANS["quick"].shortlist
        assert not known & set(found.iloc[:, :3].itertuples(index=False, name=None))
        scored = model.score(found.iloc[::-1, :3], side).iloc[::-1]
        for column in ("score", "probability"):
            np.testing.assert_allclose(scored[column], found[column], rtol=1e-4, atol=1e-6)
            assert found[column].diff().max() <= 1e-6
        is_answer = found[side] == {"head": head, "tail": tail}[side]
        ranks.append(rankdata(-found["score"])[is_answer][0])
        result = model.evaluate([(head, relation, tail)])
        assert {row["side"]: row["mean_rank"] for row in result.by_side}[side] == ranks[-1]


def test_a_triple_scores_the_same_alone_in_a_batch_and_after_loading(family, tmp_path):
    family.model.save(tmp_path)
    together = family.model.score(family.hidden)
    assert tercet.load(tmp_path).score(family.hidden).equals(together)
    alone = [family.model.score([fact])["score"][0] for fact in family.hidden[:30]]
    np.testing.assert_allclose(alone, together["score"][:30], rtol=1e-4, atol=1e-5)


def test_the_search_for_relations_equals_scoring_them_all(monkeypatch, family):
    monkeypatch.setattr("tercet.links.predictor._RELATIONS_A_ROUND", 1)
    model, right = family.model, 0
    for head, relation, tail in family.hidden[::8]:
        every = model.score([(head, name, tail) for name in model.relations])
        best = model.predict(head=head, tail=tail, top=1, include_known=True)
        assert best["relation"][0] == every["relation"][every["score"].idxmax()]
        right += best["relation"][0] == relation
    assert right > 0.8 * len(family.hidden[::8])


def test_held_out_facts_rejoin_the_evidence(family):
    model = family.model
    names, held = model._knowledge.names, model._knowledge.valid.numpy()
    held = list(names.frame(held).itertuples(index=False, name=None))
    assert (model.score(held)[["score", "probability"]] == [0, 1]).all(axis=None)
    married = next(fact for fact in held if fact[1] == "married")
    assert [married] in list(model.explain(*married[::-1])["facts"])


def test_each_validation_rank_comes_from_a_network_that_its_fact_did_not_fit(monkeypatch):
    graph = tercet.read(family_facts(40))
    ids = torch.from_numpy(graph.ids[np.random.default_rng(0).permutation(len(graph))])
    shape = GraphShape(len(ids) - 120, len(graph.entities), len(graph.relations))
    job, fitted_on = Job(ids[120:], ids[:120], shape, {"epochs": 3}, "quick"), []
    fit_network = evidence.fit_network

    def watched(lessons, is_used, *others):
        fitted_on.append(is_used)
        return fit_network(lessons, is_used, *others)

    monkeypatch.setattr(evidence, "fit_network", watched)
    fitted = evidence.fit_evidence(job)
    assert sum(len(fold.facts) for fold in fitted.folds) == 120
    for fold, is_used in zip(fitted.folds, fitted_on, strict=True):
        assert torch.equal(fold.facts, job.held[~is_used])
        ranks = rank_facts(fold.assessor.scorer, fold.facts, job.known)
        # Features are kept in half precision for fitting, which can swap near ties.
        assert (ranks == fitted.ranks[:, ~is_used]).double().mean() > 0.9
        assert abs(ranks.mean() / fitted.ranks[:, ~is_used].mean() - 1) < 0.01


@pytest.mark.usefixtures("briefly")
def test_the_same_facts_in_any_order_give_the_same_model():
    rows = team_facts(teams=20)
    first, second = (tercet.train(r, effort="quick", epochs=3) for r in (rows, rows[::-1]))
    asked = [(head, relation, "tool1a") for head, relation, _ in rows[::7]]
    assert first.score(asked).equals(second.score(asked))


def test_fifty_facts_fall_back_to_the_mixture_and_say_so(caplog):
    rows = team_facts(teams=3, size=4)[:52]
    rows.remove(("p0.0", "works_in", "city0"))
    model = tercet.train(rows)
    assert "learned reranker is not used, because it needs 50" in caplog.text
    assert model.training["evidence"]["fallback"] in caplog.text
    assert model.predict("p0.0", "works_in", top=1)["tail"][0] == "city0"


def test_a_reranker_that_does_not_help_is_dropped(monkeypatch, caplog, tmp_path):
    monkeypatch.setattr(evidence, "correct_lessons", lambda _, lessons: -2 * lessons.log_shares)
    model = tercet.train(team_facts(teams=20), effort="quick")
    report = model.training["evidence"]
    assert "did not help" in caplog.text
    assert model.training["valid"]["mrr"] == pytest.approx(max(report["mrr"].values()), abs=0.01)
    model.save(tmp_path)
    assert tercet.load(tmp_path).predict("boss1", "uses").equals(model.predict("boss1", "uses"))


def test_noise_is_not_reported_as_learned():
    valid = tercet.train(random_facts(1500, 300, 3), effort="quick").training["valid"]
    assert valid["mrr"] < 0.06


def test_a_query_with_every_answer_known_gives_no_rows():
    model = tercet.train(facts("a r a; a r b"), epochs=1)
    assert model.predict("a", "r", explain=True).empty
    assert len(model.predict("a", "r", include_known=True)) == 2
