import json
from itertools import pairwise

import pandas as pd
import pytest

import tercet
from tercet.data.questions import listed_in, read_questions
from tercet.data.reading import Reader
from tests.films import FILMS, WORDINGS, ends, film_facts, film_questions

FACTS = film_facts()


def model_of(facts, **options):
    return tercet.train(facts, "complex", dim=8, epochs=1, holdout=0, **options).with_meanings(None)


@pytest.fixture(scope="module")
def geography():
    return model_of(tercet.sample_graph())


@pytest.fixture(scope="module")
def taught(films):
    return films.learn_questions(film_questions(FILMS[:15]))


@pytest.mark.parametrize(
    ("question", "route"),
    [
        ("Who directed Red Sun?", "Red Sun,directed_by"),
        ("who is the director of [Red Sun]", "Red Sun,directed_by"),
        ("WHO DIRECTED RED SUN", "Red Sun,directed_by"),
        ("what did ada moss direct", "Ada Moss,~directed_by"),
        ("When was Cold Road released?", "Cold Road,release_year"),
        ("How old is Ada Moss?", "Ada Moss,age"),
        ("Did Ben Moss direct Red Sun?", "Red Sun,directed_by"),
        ("Where was Red Sun's director born?", "Red Sun,directed_by,born_in"),
        ("Who acted in the films directed by Ada Moss?", "Ada Moss,~directed_by,starred_actors"),
        ("Which films share a director with Red Sun?", "Red Sun,directed_by,~directed_by"),
        (
            "The films that share a director with Red Sun were released in which years?",
            "Red Sun,directed_by,~directed_by,release_year",
        ),
    ],
)
def test_untrained_answers_come_with_their_paths(films, question, route):
    start, *steps = route.split(",")
    answer = films.ask(question, top=50)
    assert set(answer.answers) == ends(FACTS, start, *steps)
    assert (answer.predicted, answer.count) == (False, len(answer.answers))
    for row in answer.evidence:
        assert set(map(tuple, row["facts"])) <= set(FACTS)
        assert ends(row["facts"], start, *steps) == {row["entity"]}


def test_grammar_settles_the_direction_of_a_relation():
    people = ["Ann", "Bob", "Cy", "Di"]
    for relation, facts in {
        "parent_of": [(a, "parent_of", b) for a, b in pairwise(people)],
        "parent": [(b, "parent", a) for a, b in pairwise(people)],
    }.items():
        model = model_of(facts)
        for question, wanted in {
            "Who is the parent of Bob?": ["Ann"],
            "Who is Cy's parent?": ["Bob"],
            "Bob is the parent of whom?": ["Cy"],
            "Who is the parent of Di's parent?": ["Bob"],
            "Who is the parent of Ann?": [],
        }.items():
            assert model.ask(question, predict=False).answers == wanted, (relation, question)


@pytest.mark.parametrize(
    ("question", "start", "steps"),
    [
        ("Which countries border Spain?", "Spain", ["~borders"]),
        ("Which country is Paris the capital of?", "Paris", ["~has_capital"]),
        ("Which cities are in Peru?", "Peru", ["~in_country"]),
        (
            "What is the currency of the countries that border Chile?",
            "Chile",
            ["~borders", "uses_currency"],
        ),
        ("Which countries do not border Spain?", "", ["borders"]),
        ("When was Peru founded?", "", ["borders"]),
    ],
)
def test_a_word_that_names_a_kind_is_no_step(geography, question, start, steps):
    assert set(geography.ask(question, top=99).answers) == ends(
        tercet.sample_graph(), start, *steps
    )


def test_the_topic_is_its_own_answer_only_where_no_other_is_asked_for():
    model = model_of([("Ann", "child", "Bob"), ("Bob", "parent", "Ann")])
    assert model.ask("Who is the parent of Ann's child?").answers == ["Ann"]
    assert model.ask("Who shares a child with Ann?").answers == []


def test_two_topics_must_both_hold(films):
    actor = next(t for h, r, t in FACTS if (h, r) == ("Red Sun", "starred_actors"))
    wanted = ends(FACTS, actor, "~starred_actors") & ends(FACTS, "Ada Moss", "~directed_by")
    answer = films.ask(f"Which films directed by Ada Moss star {actor}?")
    assert set(answer.answers) == wanted
    assert len(answer.evidence[0]["facts"]) == 2


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Who directed Casablanca?", "none of the graph's entities"),
        ("Who directed [Casablanca] in Rome?", "none of the graph's entities"),
        ("How old is Rome Hilton?", "none of the graph's entities"),
        ("What is the budget of Red Sun?", "none of the graph's relations"),
        ("What is the salary of the director of Red Sun?", "none of the graph's relations"),
        ("What is the genre of Oslo?", "no path"),
    ],
)
def test_it_says_when_it_does_not_know(films, taught, question, reason):
    for model in (films, taught):
        answer = model.ask(question)
        assert (answer.answers, answer.evidence) == ([], [])
        assert answer.text.startswith("I do not know")
        assert reason in answer.text


def test_a_missing_fact_is_offered_as_a_prediction_with_its_probability():
    gap = ("Red Sun", "directed_by", "Ada Moss")
    facts = [fact for fact in FACTS if fact != gap]
    model = tercet.train(facts, "complex", dim=16, epochs=20, holdout=0).with_meanings(None)
    best = model.predict("Red Sun", "directed_by", top=1).iloc[0]
    answer = model.ask("Who directed Red Sun?")
    assert (answer.predicted, answer.answers[0]) == (True, best["tail"])
    assert answer.evidence[0]["probability"] == pytest.approx(best["probability"])
    assert answer.evidence[0]["predicted"] == [["Red Sun", "directed_by", best["tail"]]]
    assert "Prediction" in answer.text
    assert model.ask("Who directed Red Sun?", predict=False).answers == []
    row = model.ask("Where was Red Sun's director born?").evidence[0]
    assert (len(row["predicted"]), len(row["facts"])) == (1, 1)
    assert tuple(row["facts"][0]) in facts


def test_training_teaches_new_wordings_without_gold_paths(films, taught):
    unseen = film_questions(FILMS[15:])
    assert films.evaluate_questions(unseen)["hits_at_1"] < 0.3
    figures = taught.evaluate_questions(unseen)
    assert (figures["questions"], figures["hits_at_1"], figures["f1"]) == (5 * len(WORDINGS), 1, 1)
    assert films.question_training == {}
    assert taught.ask("What is the genre of Red Sun?").answers == ["comedy"]


def test_figures_count_an_unanswered_question_as_a_miss(films):
    rows = [("Who directed Red Sun?", "Ada Moss|Ben Moss"), ("Who directed Casablanca?", "Curtiz")]
    figures = films.evaluate_questions(rows)
    assert [figures[key] for key in ("hits_at_1", "f1", "answered", "unknown")] == pytest.approx(
        [0.5, 1 / 3, 0.5, 0.5]
    )


def test_what_was_learned_survives_saving_and_an_edited_fact(taught, tmp_path):
    taught.with_aliases({"Red Sun": ["Soleil Rouge", "RS"]}).save(tmp_path)
    model = tercet.load(tmp_path)
    assert model.ask("who helmed Soleil Rouge").answers == ["Ada Moss"]
    edits = [("Red Sun", "helped_by", "Oslo"), ("Red Sun", "directed_by", "Zoe New")]
    edited = model.update(edits, [("Red Sun", "directed_by", "Ada Moss")])
    assert edited.ask("who helmed RS").answers == ["Zoe New"]
    assert edited.ask("who helped RS").answers == ["Oslo"]


def test_namesakes_are_told_apart_by_the_relation_or_else_reported():
    facts = [("c1", "mayor", "Ann"), ("c2", "mayor", "Bob"), ("f1", "director", "Cy")]
    model = model_of(facts, names={"c1": "Paris", "c2": "Paris", "f1": "Paris"})
    assert model.ask("Who is the director of Paris?").answers == ["Cy"]
    answer = model.ask("Who is the mayor of Paris?")
    assert (set(answer.answers), set(answer.topics[0]["entities"])) == (
        {"Ann", "Bob"},
        {"c1", "c2", "f1"},
    )
    assert model.ask("Who is the mayor of [c2]?").answers == ["Bob"]


def test_the_real_encoder_matches_a_word_by_its_meaning():
    model = model_of([("Ann", "spouse", "Bob"), ("Ann", "employer", "Acme")])
    assert model.ask("Who is Ann's husband?").answers == []
    knowing = model.with_meanings("sentence-transformers/all-MiniLM-L6-v2")
    assert knowing.ask("Who is Ann's husband?").answers == ["Bob"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "who made [A]\tB|C\n\nwho is D\tE\n"),
        ("q.csv", "My questions\nAnswer;Note;QUESTION\nB | C;x;who made [A]\n;;\nE;;who is D\n"),
        (
            "q.jsonl",
            '{"question": "who made [A]", "answers": ["B", "C"]}\n'
            '{"question": "who is D", "answers": "E"}',
        ),
    ],
)
def test_files_as_people_save_them(write, name, content):
    read = [(q.text, listed_in(q.answers)) for q in read_questions(write(content, name), Reader())]
    assert read == [("who made [A]", ["B", "C"]), ("who is D", ["E"])]


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("q.tsv", "a b\tB\nc d\tC\nwho\t\n", "line 3: the answer is missing"),
        ("q.tsv", "a\tb\tc\n", "two columns"),
        ("q.csv", "question,choices,answer\nwho,x|y,z\n", "line 2: the answer 'z' is none"),
        ("q.jsonl", json.dumps({"question": {"stem": "who"}}), "line 1: expected a question"),
        ("q.tsv", "who directed Casablanca\tB\n" * 20, "Only 0 of the 20"),
    ],
)
def test_bad_questions_are_refused_with_their_place(films, write, name, content, complaint):
    with pytest.raises(tercet.DataError, match=complaint):
        films.learn_questions(write(content, name))


def test_the_order_of_questions_plays_no_part(films, taught):
    rows = pd.DataFrame(film_questions(FILMS[:15])[::-1], columns=["question", "answers"])
    one, other = (
        m._asker.schooling.reader.state().tensors for m in (taught, films.learn_questions(rows))
    )
    assert all(one[name].equal(other[name]) for name in one)


@pytest.mark.parametrize("question", ["", "  ", None, "x" * 3000])
def test_a_question_must_be_text_within_the_limit(films, question):
    with pytest.raises(tercet.SettingError):
        films.ask(question)
