"""Predicting, scoring and evaluating, on models whose right answers are known."""

import numpy as np
import pytest
import torch

import tercet
from tercet import NonFiniteError, SettingError, UnknownNameError
from tests.graphs import facts, model_with_scores, team_facts, tsv


def scored(text):
    """'a r b 1; b r c 5' as a mapping from triple to score."""
    return {row[:3]: float(row[3]) for row in facts(text)}


@pytest.fixture(scope="module")
def animals():
    return tercet.train(facts("ant eats leaf; bee eats pollen; cow eats leaf"), "complex", epochs=5)


def test_one_score_alone_from_a_file_and_in_a_list(animals, write):
    cow = ("cow", "eats", "leaf")
    listed = animals.score([cow, ("ant", "eats", "leaf"), cow])
    assert list(listed["head"]) == ["cow", "ant", "cow"]
    scores = [animals.score(source)["score"][0] for source in ([cow], write(tsv([cow])))]
    assert scores == [listed["score"][0], listed["score"][2]] == scores[::-1]
    assert list(animals.score([]).columns) == ["head", "relation", "tail", "score", "probability"]


def test_an_unknown_name_never_costs_a_row(animals, write):
    rows = facts("cow eats leaf; ant eats leaf; cow eats leaf; yak eats leaf")
    with pytest.raises(UnknownNameError, match=r"line 4.*'yak'"):
        animals.score(write(tsv(rows)))
    marked = animals.score(rows, allow_unknown=True)
    assert list(marked["unknown"]) == list(marked["score"].isna()) == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("ask", "near"),
    [
        (lambda model: model.predict("Boss3", "leads"), "Did you mean 'boss3'"),
        (lambda model: model.predict("boss3", "member of"), "Did you mean 'member_of'"),
        (lambda model: model.similar("ctiy2"), "Did you mean 'city2'"),
    ],
)
def test_an_unknown_name_gets_near_matches(team_model, ask, near):
    with pytest.raises(UnknownNameError, match=near):
        ask(team_model)


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.predict("boss3"),
        lambda model: model.predict("boss3", "leads", "p3.0"),
        lambda model: model.predict("boss3", "leads", top=0),
        lambda model: model.score(team_facts(), side="left"),
    ],
)
def test_a_senseless_question_is_an_error(team_model, ask):
    with pytest.raises(SettingError):
        ask(team_model)


def test_new_relations_between_two_entities():
    model = tercet.train(facts("x binds y; x blocks z; y cuts z"), "complex", epochs=3)
    found = model.predict(head="x", tail="z")
    assert sorted(found["relation"]) == ["binds", "cuts"]
    assert list(found["score"]) == [
        model.score([("x", r, "z")])["score"][0] for r in found["relation"]
    ]


def test_known_facts_are_left_out_before_the_cut():
    model = model_with_scores(facts("s r s"), scored("p r q 1; s r s 5; s r p 4; s r q 3"))
    assert model.predict("s", "r", top=2).iloc[:, :4].to_numpy().tolist() == [
        ["s", "r", "p", 4],
        ["s", "r", "q", 3],
    ]
    assert list(model.predict("s", "r", top=1, include_known=True)["tail"]) == ["s"]
    assert list(model.predict(relation="r", tail="q", top=2)["head"]) == ["s", "p"]
    assert model.predict(head="s", tail="s").empty


def test_held_out_facts_are_never_offered_as_new(team_model, tmp_path):
    team_model.save(tmp_path)
    model, given = tercet.load(tmp_path), set(team_facts())
    assert model.training["valid"]["facts"] > 0
    for head, relation in {fact[:2] for fact in given}:
        offered = {
            (head, relation, tail) for tail in model.predict(head, relation, top=999)["tail"]
        }
        assert offered == {(head, relation, tail) for tail in model.entities} - given


def test_labels_stay_text_through_save_and_load(tmp_path):
    rows = [(900, "r", "017"), ("017", "r", 17), ("NA", "r", "naïve <b>")]
    tercet.train(rows, epochs=1).save(tmp_path)
    found = tercet.load(tmp_path).predict(900, "r", include_known=True)
    assert sorted(found["tail"]) == ["017", "17", "900", "NA", "naïve <b>"]


def test_similar_is_the_cosine_order(team_model):
    vectors = torch.nn.functional.normalize(team_model._embedding.entities.values.double())
    cosines = vectors @ vectors[team_model.entities.id_of("p2.1")]
    order = cosines.argsort(descending=True)[1:6]
    found = team_model.similar("p2.1", top=5)
    assert list(found["entity"]) == [team_model.entities[int(entity)] for entity in order]
    np.testing.assert_allclose(found["similarity"], cosines[order], atol=1e-5)


def side(result, name):
    return next(row for row in result.by_side if row["side"] == name)


def test_filtered_rank_among_all_entities():
    scores = scored(
        "drug1 treats gene1 9; drug1 treats flu 5; drug1 treats gout 4; drug1 treats acne 1"
    )
    model = model_with_scores(facts("drug1 treats flu"), scores)
    result = model.evaluate(facts("drug1 treats gout"))
    assert side(result, "tail")["mean_rank"] == 2
    assert "all entities" in result.protocol
    # Test facts filter each other too.
    assert model.evaluate(facts("drug1 treats gout; drug1 treats gene1")).mrr == 1


@pytest.mark.parametrize("answer", "abcde")
def test_five_ties_rank_third(answer):
    model = model_with_scores(facts("a s b; c s d; e s e"), scored("a r a 0"))
    result = model.evaluate([("a", "r", answer)])
    assert (result.mean_rank, result.mrr, result.hits_at_1, result.hits_at_3) == (3, 1 / 3, 0, 1)


@pytest.mark.parametrize("answer", ["b", "d"])
def test_non_finite_scores_are_an_error(answer):
    model = model_with_scores(facts("a s a"), scored("a r b 0; a r c 1; a r d 2"))
    model._embedding.entities.values[model.entities.id_of("b")] = torch.nan
    for ask in (
        lambda: model.evaluate([("a", "r", answer)]),
        lambda: model.predict("a", "r", top=1),
        lambda: model.score(facts("a r b")),
        lambda: model.similar("a"),
    ):
        with pytest.raises(NonFiniteError, match="non-finite"):
            ask()


def test_unseen_facts_are_misses_and_known_ones_are_counted():
    model = model_with_scores(facts("a r b"), scored("a r b 1; b r c 1"))
    result = model.evaluate(facts("b r c; b r c; a r b; yak r b; a new b"))
    assert (result.facts, result.unseen, result.overlap) == (4, 2, 1)
    assert result.dropped == {"duplicate": 1}
    assert (result.mrr, result.hits_at_10, result.mean_rank) == (0.5, 0.5, (1 + 4) / 2)
    assert result["without_unseen"]["mrr"] == 1
    assert sum(row["facts"] for row in result.by_relation) == 4
    assert model.evaluate(facts("yak r b")).mrr == 0


def test_the_baseline_counts_answers_by_relation():
    known = facts("a likes x; b likes x; c likes y; d hates y; a hates y; b hates y")
    result = model_with_scores(known, {}).evaluate(facts("d likes y"))
    # Tails: x has 2 and y has 1. Heads: a and b are ahead, c is filtered, d ties with x and y.
    assert side(result, "tail")["baseline_mrr"] == 1 / 2
    assert side(result, "head")["baseline_mrr"] == 1 / 4
    assert result.baseline_mrr == result.baseline["mrr"] == 3 / 8


def test_relations_fall_into_the_four_categories():
    known = facts(
        "a one b; c one d; a fans b; a fans c; b joins a; c joins a;"
        "a many c; a many d; b many c; b many d"
    )
    result = model_with_scores(known, {}).evaluate(
        facts("d one a; d fans a; d joins b; d many a; d many b")
    )
    assert {row["relation"]: row["category"] for row in result.by_relation} == {
        "one": "1-1",
        "fans": "1-N",
        "joins": "N-1",
        "many": "N-N",
    }
    assert [(row["category"], row["facts"]) for row in result.by_category] == [
        ("1-1", 1),
        ("1-N", 1),
        ("N-1", 1),
        ("N-N", 2),
    ]
