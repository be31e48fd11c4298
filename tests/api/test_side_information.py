"""Names, types, weights, candidates and files of questions."""

import json

import pandas as pd
import pytest

import tercet
from tests.graphs import facts, family_facts, model_with_scores, team_facts, tsv

NAMES = {"p0.0": "Ann Lee", "p1.0": "Ann Lee", "p2.0": "Zoë Park", "uses": "works with"}


@pytest.fixture(scope="module")
def named(team_model):
    return team_model.update(names=NAMES)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.tsv", tsv(NAMES.items())),
        ("n.csv", "Our people\n\nid,Name\n" + tsv(NAMES.items()).replace("\t", ",")),
        ("n.txt", "".join(f"{name};{label}\r\n" for label, name in NAMES.items())),
        ("n.csv", "id:ID,:LABEL,name\n" + "".join(f"{k},Person,{v}\n" for k, v in NAMES.items())),
        ("n.jsonl", "\n".join(json.dumps({"id": k, "name": v}) for k, v in NAMES.items())),
        (
            "n.ttl",
            "".join(f'<{k}> <a:rdf-schema#label> "x"@fr, "{v}"@en .' for k, v in NAMES.items()),
        ),
    ],
)
def test_files_of_names(name, text, team_model, named, write):
    model = team_model.update(names=write(text, name))
    assert model.entities.names == named.entities.names
    assert model.relations.names == named.relations.names


def test_names_are_shown_everywhere_and_labels_stay_the_keys(named, team_model, tmp_path):
    named.save(tmp_path)
    model = tercet.load(tmp_path)
    found, plain = model.predict("zoë park", "works with"), team_model.predict("p2.0", "uses")
    pd.testing.assert_frame_equal(found[plain.columns], plain)
    assert {*found["head_name"], *found["relation_name"]} == {"Zoë Park", "works with"}
    assert list(model.predict_many([("Zoë Park", "works with")])["tail"]) == list(plain["tail"])
    fact = ("p0.0", "uses", "tool0a")
    for rows in (model.score([fact]), model.classify([fact]).rows):
        assert list(rows.loc[0, ["head", "head_name", "tail_name"]]) == [
            "p0.0",
            "Ann Lee",
            "tool0a",
        ]
    reason = model.explain(*fact).iloc[0]
    assert ("p0.0" in str(reason["facts"]), "Ann Lee" in str(reason["named_facts"])) == (True, True)
    assert model.rules("uses")["named_rule"][0].startswith("works with(X, Y)")
    assert "Ann Lee" in set(model.similar("p0.1")["entity_name"])
    assert "relation_name" in model.discover(top=3)
    assert model.evaluate([fact]).by_relation[0]["relation_name"] == "works with"


def test_namesakes_are_never_guessed_and_search_tells_them_apart(named, team_model, write):
    with pytest.raises(tercet.UnknownNameError, match=r"name of 2: 'p0.0', 'p1.0'"):
        named.predict("Ann Lee", "uses")
    found = named.search("lee ANN")
    assert (list(found["label"]), found["example"].nunique()) == (["p0.0", "p1.0"], 2)
    assert list(named.search("zoe")["label"]) == ["p2.0"]
    with pytest.raises(tercet.DataError, match="none of the graph's labels"):
        team_model.update(names=write("x\ty\n"))


@pytest.fixture(scope="module")
def clinic():
    scores = {("drug1", "treats", tail): s for tail, s in (("gene1", 9), ("flu", 5), ("gout", 4))}
    known = facts("drug1 treats flu; drug1 binds gene1; acne near gout")
    types = dict.fromkeys(["flu", "gout", "acne"], "disease") | {"gene1": "gene", "drug1": ["drug"]}
    return model_with_scores(known, scores | {("drug1", "treats", "acne"): 1}).update(types=types)


def test_types_and_candidates_narrow_the_answers_and_the_result_says_so(clinic, write):
    test = facts("drug1 treats gout")
    results = clinic.evaluate(test), clinic.evaluate(test, typed=True)
    assert [result.by_side[0]["mean_rank"] for result in results] == [2, 1]
    assert ["type" in result.protocol for result in results] == [False, True]
    outside = clinic.evaluate(test, candidates=["acne", "drug1"])
    assert (outside.outside, outside.by_side[0]["mrr"], outside.among) == (1, 0, "the 2 candidates")
    listed = write("Entity\n\nacne\nflu\n# so far\ngout\n", "list.txt")
    for options in ({"typed": True}, {"type": "disease"}, {"candidates": listed}):
        assert list(clinic.predict("drug1", "treats", **options)["tail"]) == ["gout", "acne"]
    assert list(clinic.predict("acne", tail="flu", candidates=["near"])["relation"]) == ["near"]
    with pytest.raises(tercet.UnknownNameError, match=r"line 2.*'gout'"):
        clinic.predict("drug1", "treats", candidates=write("acne\ngot\n"))


@pytest.mark.parametrize("model", ["evidence", "kg2e"])
def test_a_model_with_types_is_saved_whole(model, tmp_path):
    rows = family_facts(30)
    types = {name: name.rstrip("0123456789") for fact in rows[:-9] for name in fact[::2]}
    trained = tercet.train(rows, model, types=types, effort="quick", epochs=3, holdout=0.15)
    trained.save(tmp_path)
    loaded = tercet.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.score(rows[:9], "head"), trained.score(rows[:9], "head"))
    assert loaded.predict("g1", "plays", typed=True, top=7)["tail"].str.startswith("game").all()


def test_types_tell_what_the_facts_do_not():
    people = [(f"p{n}", n % 4) for n in range(120)]
    rows = [(person, "is", "human") for person, _ in people]
    shown, hidden = (
        [(p, "speaks", f"tongue{k}") for p, k in part] for part in (people[:80], people[80:])
    )
    mrr = [
        tercet.train(rows + shown, "complex", types=types, dim=16, epochs=30, holdout=0)
        .evaluate(hidden)
        .by_side[0]["mrr"]
        for types in (None, dict(people))
    ]
    assert mrr[0] < 0.7 < 0.95 < mrr[1]


def test_a_heavier_fact_is_learned_more():
    def lead(weight):
        rows = [
            (f"p{n}", "likes", drink, w)
            for n in range(20)
            for drink, w in (("tea", weight), ("gin", 1))
        ]
        frame = pd.DataFrame(rows, columns=["head", "relation", "tail", "weight"])
        model = tercet.train(frame, "complex", dim=8, epochs=40, holdout=0, penalty="none")
        gin, tea = model.score(frame, "tail").groupby("tail")["score"].mean()
        return tea - gin

    # A softmax learns the log of the ratio.
    assert [lead(8), lead(1), lead(1 / 8)] == pytest.approx([2.08, 0, -2.08], abs=0.4)


def test_the_default_model_takes_weights():
    frame = pd.DataFrame(family_facts(30), columns=["head", "relation", "tail"])
    weights = (frame["relation"] != "plays") * 3.0
    model = tercet.train(frame.assign(weight=weights), effort="quick", epochs=3, holdout=0.15)
    assert model.training["weighted"]
    assert model.training["valid"]["mrr"] > model.training["valid"]["baseline_mrr"]


@pytest.mark.parametrize(
    "text",
    [
        "p0.0\tuses\t?\n\tleads\tp1.1\np0.0\t\tteam1\np0.0\tuses\t\n",
        "Tail,Head,Relation\n,p0.0,uses\np1.1,?,leads\n\nteam1,p0.0,\n,p0.0,uses\n",
    ],
)
def test_a_file_of_questions_gives_what_each_would_alone(text, team_model, write):
    asked = [("p0.0", "uses", None), (None, "leads", "p1.1"), ("p0.0", None, "team1")]
    asked.append(asked[0])
    alone = [team_model.predict(*query, top=2).assign(query=n) for n, query in enumerate(asked, 1)]
    for queries in (write(text), asked):
        found = team_model.predict_many(queries, top=2)
        pd.testing.assert_frame_equal(found, pd.concat(alone, ignore_index=True), rtol=1e-4)


def test_two_columns_of_questions_and_bad_ones(team_model, write):
    assert set(team_model.predict_many(write("p0.0,uses\np0.1,uses\n"))["head"]) == {"p0.0", "p0.1"}
    assert set(team_model.predict_many([("uses", "tool0a")])["tail"]) == {"tool0a"}
    with pytest.raises(tercet.DataError, match=r"line 1.*give two"):
        team_model.predict_many(write(tsv(team_facts()[:2])))
    with pytest.raises(tercet.SettingError, match="no types"):
        team_model.predict("p0.0", "uses", typed=True)
