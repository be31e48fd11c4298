import pandas as pd
import pytest

import tercet
from tests.graphs import facts, family_facts, team_facts

NEWCOMER = facts("new member_of team3; new uses tool3a; boss3 leads new")


def everything(model, *query):
    return set(model.predict(*query, top=10_000)["tail"])


def test_an_added_entity_can_be_asked_and_frozen_scores_stay_exactly():
    rows = facts("m1 treats flu; m2 treats flu; m2 treats gout")
    old = tercet.train(rows, "complex", dim=4, epochs=20)
    new = old.update(facts("a0 treats gout"), freeze=True)
    assert list(new.entities) == [*old.entities, "a0"]
    assert list(new.score(rows)["score"]) == list(old.score(rows)["score"])
    assert everything(new, "a0", "treats") == {"a0", "flu", "m1", "m2"}
    assert "a0" not in old.entities


@pytest.mark.parametrize("name", ["complex", "transe", "rescal", "ptranse", "plogicnet"])
def test_a_newcomer_and_a_new_relation_are_learned(name, tmp_path):
    old = tercet.train(team_facts(), name, dim=32, epochs=30)
    assert old.update(NEWCOMER).predict("new", "works_in")["tail"][0] == "city3"
    visits = [(h, "visits", t) for h, r, t in team_facts() if r == "works_in"]
    old.update(NEWCOMER + visits).save(tmp_path)
    new = tercet.load(tmp_path)
    assert list(new.relations) == [*old.relations, "visits"]
    assert new.predict("new", "visits")["tail"][0] == "city3"
    assert new.predict("new", "works_in")["tail"][0] == "city3"


def test_the_default_model_grows_and_reports_the_effect(family, tmp_path):
    rows = facts("gx parent_of px; px parent_of ax; px married sx; gx knows g1")
    family.model.update(rows + family.shown[:1]).save(tmp_path)
    new = tercet.load(tmp_path)
    assert new.predict("gx", "grandparent_of")["tail"][0] == "ax"
    assert new.predict("sx", "married")["tail"][0] == "px"
    assert len(new.classify(facts("gx knows g2")).rows) == 1
    (report,) = new.training["updates"]
    assert (report["new_entities"], report["new_relations"]) == (4, 1)
    before, after = report["valid_before"]["mrr"], report["valid_after"]["mrr"]
    assert after == pytest.approx(before, abs=0.03)
    assert before == pytest.approx(new.training["valid"]["mrr"], abs=0.1)


def test_the_whole_file_again_changes_nothing(family):
    new = family.model.update(family.shown)
    assert new.training["updates"][-1]["already_known"] == len(family.shown)
    pd.testing.assert_frame_equal(new.score(family.hidden), family.model.score(family.hidden))


def test_weights_are_kept_for_the_next_update(tmp_path):
    frame = pd.DataFrame(team_facts(), columns=["head", "relation", "tail"]).assign(weight=4)
    tercet.train(frame, "transe", dim=4, epochs=1).save(tmp_path)
    light = pd.DataFrame(NEWCOMER[:1], columns=frame.columns[:3]).assign(weight=0.5)
    weights = tercet.load(tmp_path).update(light)._knowledge.weights
    assert sorted(weights.tolist()) == [0.5] + [4] * len(frame)


def test_a_retracted_fact_is_neither_known_nor_evidence_nor_remembered():
    wrong = ("p0.0", "works_in", "city5")
    old = tercet.train([*team_facts(), wrong], "complex", dim=32, epochs=40, holdout=0)
    new = old.update(retract=[wrong, ("p0.0", "uses", "nothing")])
    report = new.training["updates"][-1]
    assert (report["retracted"], report["not_known"], new.evaluate([wrong]).overlap) == (1, 1, 0)
    assert "city5" in everything(new, "p0.0", "works_in")
    assert new.score([wrong])["score"][0] < old.score([wrong])["score"][0] / 2
    assert wrong not in {
        fact for cited in new.explain("p0.1", *wrong[1:])["facts"] for fact in cited
    }


def test_retracted_names_are_kept_but_never_offered(team_model):
    new = team_model.update(retract_entities=["city1"], retract_relations="leads")
    assert (list(new.entities), list(new.relations)) == (
        list(team_model.entities),
        list(team_model.relations),
    )
    assert "city1" not in everything(new, "p1.0", "works_in") | {
        *new.similar("team1", 99)["entity"]
    }
    assert "leads" not in set(new.predict("boss0", tail="p0.0")["relation"])
    assert not {"city1", "leads"} & set(new.discover(top=200).iloc[:, :3].to_numpy().flat)
    back = new.update([fact for fact in team_facts()[:-30] if fact[2] == "city1"][1:])
    assert "city1" in everything(back, "p1.0", "works_in")


def test_rules_carry_over_to_a_graph_that_could_not_teach_them(family):
    rows = facts("x parent_of y; y parent_of z; y married w; x lives_in u; y lives_in u")
    new = family.model.update(rows, new_graph=True)
    assert sorted(new.entities) == ["u", "w", "x", "y", "z"]
    assert new.training["updates"][-1]["new_entities"] == 5
    best = new.predict("x", "grandparent_of", top=1, explain=True).iloc[0]
    assert (best["tail"], best["reasons"][0]["facts"]) == ("z", rows[:2])
    named = new.update(names={"x": "Xena"})
    assert named.predict("Xena", "grandparent_of", top=1)["score"][0] == best["score"]


def test_a_valid_file_measures_the_new_facts_and_never_trains(write, tmp_path):
    old = tercet.train(team_facts(), "complex", dim=16, epochs=20)
    plain = old.update(NEWCOMER)
    write("".join("\t".join(fact) + "\n" for fact in NEWCOMER), "train.tsv")
    write("new\tworks_in\tcity3\n", "valid.tsv")
    write("unreadable", "test.tsv")
    new = old.update(tmp_path)
    assert new.training["updates"][0]["valid_new"]["facts"] == 1
    pd.testing.assert_frame_equal(new.vectors(), plain.vectors())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give facts to add"),
        ({"add": NEWCOMER[:1] + team_facts()[:1], "retract": team_facts()[:1]}, "both added and"),
        ({"retract": team_facts()}, "No fact would be left"),
        ({"retract_entities": ["cty1"]}, "Did you mean 'city1'"),
        ({"add": family_facts(2), "new_graph": True}, "none of the model's relations"),
    ],
)
def test_bad_updates(options, message, team_model):
    with pytest.raises(tercet.TercetError, match=message):
        team_model.update(**options)


def test_a_fact_labelled_false_is_retracted(team_model):
    rows = [(*team_facts()[0], False), ("nobody", "uses", "tool0a", False)]
    newer = team_model.update(rows)
    report = newer.training["updates"][-1]
    assert (report["added"], report["retracted"], "nobody" in newer.entities) == (0, 1, False)
    assert team_facts()[0][2] in set(newer.predict(*team_facts()[0][:2], top=999)["tail"])
