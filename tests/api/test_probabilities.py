"""Probabilities of suggestions, `classify`, `discover` and `audit`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import tercet
from tercet import DataError, SettingError
from tercet.links.chances.corruptions import corrupt
from tercet.metrics.calibration import calibration_error
from tests.graphs import facts, family_facts, tsv


def triples(frame):
    return list(frame.iloc[:, :3].itertuples(index=False, name=None))


def swapped_tails(true, everything, seed=0):
    """A false triple for each true one, whose tail fills that role elsewhere."""
    random, known, false = np.random.default_rng(seed), set(everything), []
    for head, relation, _ in true:
        tails = sorted({t for _, r, t in known if r == relation and (head, r, t) not in known})
        false.append((head, relation, str(random.choice(tails))))
    return false


@pytest.mark.parametrize("name", ["evidence", "complex", "transh"])
def test_suggestions_are_true_as_often_as_they_claim(name, family):
    model = (
        family.model if name == "evidence" else tercet.train(family.shown, name, dim=32, epochs=20)
    )
    questions = sorted({fact[:2] for fact in family.hidden})
    found = pd.concat([model.predict(*question, top=3) for question in questions])
    is_true = np.array([triple in set(family.hidden) for triple in triples(found)])
    chances = found["probability"].to_numpy()
    assert calibration_error(chances, is_true) < 0.1
    assert roc_auc_score(is_true, chances) > 0.75
    assert model.training["calibration_error"] < 0.05


def test_discover_finds_hidden_facts_and_does_not_overstate(family):
    found = family.model.discover(top=60)
    is_true = np.array([triple in set(family.hidden) for triple in triples(found)])
    assert not set(triples(found)) & set(family.shown)
    assert len(set(triples(found))) == 60
    assert is_true.mean() > 0.7
    assert 0.25 < found["probability"].mean() < is_true.mean() + 0.1
    assert found["probability"].is_monotonic_decreasing
    again = family.model.score(triples(found))
    np.testing.assert_allclose(again.iloc[:, 3:], found.iloc[:, 3:], rtol=1e-3, atol=1e-5)


def test_discover_promises_little_of_a_graph_that_lacks_nothing():
    found = tercet.train(family_facts(), effort="quick", holdout=0.15).discover(top=20)
    assert found["probability"].mean() < 0.1


def test_discover_for_one_relation_equals_scoring_every_pair(family):
    model = family.model
    parents = [name for name in model.entities if name[0] in "ps"]
    every = model.score([(head, "married", tail) for head in parents for tail in parents])
    best = every[every["probability"] < 1].nlargest(8, "probability")
    assert set(triples(model.discover("married", top=8))) == set(triples(best))


def test_discover_never_offers_the_valid_file(write, tmp_path):
    train, valid = tercet.read(family_facts(20)).split(0.1)
    write(tsv(train), "train.tsv")
    write(tsv(valid), "valid.tsv")
    found = tercet.train(tmp_path, "transe", dim=16, epochs=20).discover(top=300)
    assert len(found) == 300
    assert not set(triples(found)) & set(family_facts(20))


def test_classify_with_corruptions_a_second_file_and_a_label_column(family):
    true, false = family.hidden, swapped_tails(family.hidden, family_facts())
    result = family.model.classify(true, false)
    assert result.fitted_on["negatives"] == "corruptions"
    assert result.accuracy == (result.rows["verdict"] == result.rows["label"]).mean() > 0.8
    assert triples(result.rows) == true + false
    labelled = [(*row, "1") for row in true] + [(*row, "-1") for row in false]
    assert family.model.classify(labelled).to_dict() == result.to_dict()
    by_files = family.model.classify(labelled[1::2], fit=true[::2], fit_negatives=false[::2])
    assert by_files.fitted_on["true"] == len(true[::2])
    assert by_files.accuracy > 0.8
    by_column = family.model.classify(
        labelled[1::2], fit=labelled[: len(true)][::2] + labelled[len(true) :][::2]
    )
    assert by_column.to_dict() == by_files.to_dict()


def test_classify_keeps_rows_with_unknown_names_and_counts_known_facts(family):
    result = family.model.classify([("yak", "plays", "game1"), family.shown[0]])
    assert list(result.rows["verdict"]) == [False, True]
    assert (result.unseen, result.overlap, result.accuracy) == (1, 1, None)
    with pytest.raises(DataError, match="both true and false"):
        family.model.classify(family.hidden, fit=family.shown, fit_negatives=family.hidden)
    with pytest.raises(SettingError, match="--fit TRUE FALSE"):
        tercet.train(facts("a r b; b r c"), epochs=1).classify(facts("a r c"))


def test_rows_labelled_false_fit_the_thresholds_and_never_become_facts():
    true = family_facts(20)
    false = swapped_tails(true[::5], true)
    rows = [(*row, "true") for row in true] + [(*row, "false") for row in false]
    model = tercet.train(rows, "transe", dim=8, epochs=2)
    result = model.classify(false)
    assert result.fitted_on["negatives"] == "rows labelled false"
    assert result.overlap == 0


def test_corruptions_keep_their_roles_and_are_not_facts(family):
    knowledge = family.model._knowledge
    true, index = knowledge.facts.numpy(), family.model._predictor.assessor.index
    false = corrupt(true, index, true[:0], np.random.default_rng(0))
    assert len(false) > 0.95 * len(true)
    assert not {*map(tuple, false)} & {*map(tuple, true)}
    for role in ([0, 1], [1, 2]):
        assert {*map(tuple, false[:, role])} <= {*map(tuple, true[:, role])}


@pytest.mark.usefixtures("briefly")
def test_audit_puts_planted_facts_first_though_the_model_has_memorised_them():
    true = family_facts(50)
    planted = swapped_tails([fact for fact in true if fact[1] != "plays"][::25], true)
    model = tercet.train(true + planted, "complex", dim=16, epochs=1, holdout=0)
    found = model.audit(top=None)
    assert set(triples(found)) <= set(true + planted)
    assert len(found) > 0.95 * len(true + planted)
    assert found["probability"].is_monotonic_increasing
    assert roc_auc_score([row in planted for row in triples(found)], -found["score"]) > 0.85


@pytest.mark.parametrize("text", ["a r a", "a r b; b r c; c s a"])
def test_the_smallest_graphs_can_be_searched_and_have_nothing_to_audit(text, caplog):
    model = tercet.train(facts(text), epochs=1)
    assert not set(triples(model.discover())) & set(facts(text))
    assert model.audit().empty
    assert f"known of their names: {len(facts(text))}" in caplog.text


def test_discover_about_an_entity_finds_its_hidden_facts(family):
    hidden = [fact for fact in family.hidden if fact[1] in ("married", "grandparent_of")][:12]
    found = [family.model.discover(entity=tail, top=5) for _, _, tail in hidden]
    triples = [set(map(tuple, rows.iloc[:, :3].to_numpy())) for rows in found]
    assert sum(fact in own for fact, own in zip(hidden, triples, strict=True)) >= 9
    for fact, rows, own in zip(hidden, found, triples, strict=True):
        assert all(fact[2] in triple and triple not in family.shown for triple in own)
        scored = family.model.score(rows.iloc[:, :3])
        assert list(rows["probability"]) == pytest.approx(list(scored["probability"]), abs=1e-4)
