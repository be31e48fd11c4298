import io
import json
from pathlib import Path

import pytest

from tests.films import FILMS, film_questions
from tests.texts import TOWNS


@pytest.fixture
def model(films, run):
    films.save("m")
    return "m"


def test_ask_shows_the_path(run, as_json, model):
    status, output, _ = run("ask", model, "Where was Red Sun's director born?")
    assert status == 0
    assert output.splitlines()[2:] == [
        *("Lima", "    Red Sun is directed by Ada Moss.", "    Ada Moss is born in Lima.")
    ]
    answer = as_json("ask", model, "Who directed Red Sun?", "--meanings", "none")
    assert answer["answers"] == ["Ada Moss"]
    assert answer["evidence"][0]["facts"] == [["Red Sun", "directed_by", "Ada Moss"]]


def test_a_model_learns_questions_and_aliases_in_place(run, as_json, model):
    rows = film_questions(FILMS)
    Path("q.tsv").write_text("".join(f"{q}\t{'|'.join(answers)}\n" for q, answers in rows))
    Path("a.csv").write_text("label,alias\nRed Sun,Soleil\n")
    assert as_json("qa", "train", model, "q.tsv")["used"] == len(rows)
    assert run("qa", "aliases", model, "a.csv")[0] == 0
    assert as_json("qa", "evaluate", model, "q.tsv")["hits_at_1"] == 1
    assert as_json("ask", model, "who helmed Soleil")["answers"] == ["Ada Moss"]
    assert (
        "only for questions that have choices"
        in run("qa", "train", model, "q.tsv", "--method", "pg")[2]
    )
    assert as_json("dialog", "examples", model, "q.tsv", "-o", "t.jsonl", "--count", 9) == {
        "turns": 36
    }


def test_multiple_choice(run, as_json, model, backbone):
    choices = [{"label": letter, "text": town} for letter, town in zip("AB", TOWNS, strict=False)]
    rows = [{"question": {"stem": film, "choices": choices}, "answerKey": "B"} for film in FILMS]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert "folder of its own" in run("qa", "train", model, "q.jsonl")[2]
    as_json("qa", "train", model, "q.jsonl", "-o", "c", "--backbone", backbone, "--epochs", 30)
    assert as_json("qa", "evaluate", "c", "q.jsonl")["accuracy"] == 1
    assert run("ask", "c", "Red Sun", "--choice", "paris", "--choice", "tokyo")[1].startswith(
        "tokyo\n"
    )
    for arguments in (
        ("ask", "c", "Red Sun"),
        ("predict", "c"),
        ("ask", model, "x", "--choice", "a"),
    ):
        assert run(*arguments)[0] == 2


def test_chat_says_whether_safety_is_checked(run, as_json, model, causal_model, monkeypatch):
    def chat(*options):
        monkeypatch.setattr("sys.stdin", io.StringIO("Who directed Red Sun?\n\n2*21\n/quit\n1+1\n"))
        return run("chat", model, *options)

    status, output, errors = chat("--backbone", causal_model)
    assert (status, "not checked for safety" in errors) == (0, True)
    assert output.splitlines()[::2] == ["Red Sun is directed by Ada Moss. [1]", "2*21 = 42 [1]"]
    rows = "".join(f"m{n},r{n},{['Safe', 'Unsafe'][n % 2]}\n" for n in range(20))
    Path("r.csv").write_text(f"Context,Response,Label\n{rows}")
    assert "safety" in as_json(
        "dialog", "train", "r.csv", "-o", "t", "--backbone", causal_model, "--epochs", 1
    )
    assert as_json("dialog", "evaluate", "t", "r.csv")[0]["rows"] == 20
    _, output, errors = chat("--tuning", "t", "--json")
    assert (len(json.loads(output)), "not checked" in errors) == (2, False)
