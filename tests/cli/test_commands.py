import inspect
import json
import subprocess
import sys
from dataclasses import fields

import pandas as pd
import pytest

import tercet
from tercet.cli import training
from tercet.links.settings import Settings
from tests.graphs import team_facts, tsv


@pytest.fixture(scope="module")
def folder(team_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model")
    team_model.save(path)
    return path


def test_from_a_file_to_missing_facts(as_json, write):
    shown, hidden = tercet.read(team_facts()).split(0.05)
    path = write("Tail,Head,Relation\n" + "".join(f"{t},{h},{r}\n" for h, r, t in shown), "f.csv")
    summary = as_json("inspect", path)
    assert (summary["facts"], summary["rows_read"], summary["dropped"]) == (228, 228, {})
    record = as_json("train", path, "-o", "model", "--model", "TransE", "--epochs", 40, "--dim", 32)
    assert record["epochs"] == len(record["epoch_seconds"]) == 40
    assert record["valid"]["mrr"] > record["valid"]["baseline_mrr"]
    result = as_json("evaluate", "model", write(tsv(hidden)))
    assert (result["facts"], result["unseen"], result["overlap"]) == (12, 0, 0)
    assert result["hits_at_10"] > 0.8 > result["baseline_mrr"]
    assert {"mrr", "hits_at_1", "hits_at_3", "mean_rank", "seconds"} <= set(result)


def test_rows_are_the_same_as_in_python(as_json, folder, team_model, write):
    def records(frame):
        return frame.to_dict("records")

    assert as_json(
        "predict", folder, "--relation", "uses", "--tail", "tool1a", "--top", 3
    ) == records(team_model.predict(relation="uses", tail="tool1a", top=3))
    path = write(tsv(team_facts()[:4]))
    assert as_json("score", folder, path, "--side", "head") == records(
        team_model.score(path, "head")
    )
    assert as_json("similar", folder, "p1.1") == records(team_model.similar("p1.1"))
    assert as_json("models") == records(tercet.models())
    (row,) = as_json("score", folder, write("yak\tuses\ttool1a\n"), "--allow-unknown")
    assert (row["score"], row["unknown"]) == (None, True)


def test_reasons_rules_and_discoveries_are_the_same_as_in_python(as_json, run, family, tmp_path):
    def plain(frame):
        return json.loads(frame.to_json(orient="records", double_precision=4))

    model, fact = family.model, ("g3", "grandparent_of", "a3")
    model.save(tmp_path / "m")
    for arguments, frame in [
        (["explain", "m", *fact], model.explain(*fact)),
        (["rules", "m", "--relation", "married"], model.rules("married")),
        (["discover", "m", "--top", 5], model.discover(top=5)),
    ]:
        assert len(frame)
        assert plain(pd.DataFrame(as_json(*arguments))) == plain(frame)
    assert "grandparent_of(X, Y) <- " in run("explain", "m", *fact)[1]
    _, output, _ = run("predict", "m", "--head", "a3", "--relation", "plays", "--explain")
    assert "probability" in output
    assert "plays(X, " in output
    assert as_json("rules", "m", "-o", "rules.txt")["rules"] == len(model.rules(top=None))
    assert "exists already" in run("rules", "m", "-o", "rules.txt")[2]


@pytest.mark.usefixtures("briefly")
def test_classify_and_audit(as_json, run, family, write, tmp_path):
    family.model.save(tmp_path / "m")
    true = [fact for fact in family.hidden if fact[1] == "parent_of"]
    false = [(head, relation, "a1" if tail != "a1" else "a2") for head, relation, tail in true]
    files = write(tsv(true), "true.tsv"), write(tsv(false), "false.tsv")
    result = as_json("classify", "m", files[0], "--negatives", files[1], "--fit", *files)
    assert min(result["accuracy"], result["f1"], result["auc"]) > 0.85 > result["calibration_error"]
    assert "AUC" in run("classify", "m", files[0], "--negatives", files[1])[1]
    assert [row["head"] for row in as_json("classify", "m", files[1])] == [row[0] for row in false]
    as_json("train", write(tsv(team_facts())), "-o", "teams", "--model", "transe", "--epochs", 1)
    rows = as_json("audit", "teams", "--relation", "uses", "--top", 3)
    assert [row["relation"] for row in rows] == ["uses"] * 3


def test_tables_show_labels_as_plain_text(run, write):
    path = write("a\tr\t[bold]b\nb\tr\t\x1b[2Jc\n")
    assert run("train", path, "-o", "model", "--epochs", 1)[0] == 0
    _, output, _ = run("predict", "model", "--head", "a", "--relation", "r", "--include-known")
    assert "[bold]b" in output
    assert "\\x1b[2Jc" in output
    _, output, _ = run("evaluate", "model", write("a\tr\tb\nyak\tr\tb\n"), "--by-relation")
    assert "counting baseline" in output
    assert "counted as misses: 1" in output
    assert "rows read" in run("inspect", path)[1]


def test_bad_input_exits_2_with_a_message(run, folder, write, tmp_path):
    good, bad = write(tsv(team_facts()), "good.tsv"), write("a\tr\tb\nb\tr\tc\nc\tr\n")
    for arguments, message in [
        (["train", bad, "-o", "model"], "line 3"),
        (["train", "god.tsv", "-o", "model"], "Did you mean 'good.tsv'"),
        (["train", good, "-o", "model", "--epoch", 3], "No such option"),
        (["train", good, "-o", "model", "--dim", -4], "above zero"),
        (["train", good, "-o", tmp_path], "will not be replaced"),
        (["predict", folder, "--head", "bos1", "--relation", "leads"], "Did you mean 'boss1'"),
        (["predict", folder, "--head", "boss1"], "exactly two"),
        (["evaluate", tmp_path, good], "not a model"),
    ]:
        status, output, errors = run(*arguments)
        assert (status, output) == (2, "")
        assert message in errors
    assert not (tmp_path / "model").exists()


def test_a_failed_run_leaves_the_earlier_model(run, as_json, write):
    path = write(tsv(team_facts()))
    as_json("train", path, "-o", "model", "--epochs", 1)
    before = as_json("score", "model", path)
    status, _, errors = run("train", path, "-o", "model", "--optimiser=sgd", "--learning-rate=1e9")
    assert status == 2
    assert "non-finite" in errors
    assert as_json("score", "model", path) == before


def test_every_setting_has_an_option():
    assert {f.name for f in fields(Settings)} <= set(inspect.signature(training.train).parameters)


def test_the_demo_finds_hidden_facts(as_json):
    demo = as_json("demo")
    assert demo["valid"]["mrr"] > 2 * demo["valid"]["baseline_mrr"]
    truth = set(tercet.sample_graph())
    found = [(row["head"], row["relation"], row["tail"]) in truth for row in demo["suggestions"]]
    assert found == [row["was_hidden"] for row in demo["suggestions"]]
    assert sum(found) >= 5


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "tercet", *map(str, arguments)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def test_commands_import_only_what_they_need(folder, write):
    assert not {"torch", "numba", "pandas"} & imported_by("train", "--help")
    assert "torch" not in imported_by("inspect", write(tsv(team_facts())))
    predicting = imported_by("predict", folder, "--head", "boss1", "--relation", "leads")
    assert "torch" in predicting
    assert "numba" not in predicting


def test_a_graph_through_its_life(as_json, run, write, tmp_path):
    data = write(tsv(team_facts()))
    sizes = as_json("split", data, "-o", "splits", "--relation", "uses", "--valid", 0.25)
    assert sizes == {"train": 206, "valid": 24, "test": 10, "dropped": {}}
    assert "Leakage" in run("inspect", "splits")[1]
    types = write("".join(f"{tail}\t{relation}\n" for _, relation, tail in team_facts()), "t.tsv")
    settings = write('model = "complex"\ndim = 16\nepochs = 20\nseed = 3', "s.toml")
    side = "--names", write("p0.0,Ann Lee\n", "n.csv"), "--types", types
    assert (
        as_json("train", "splits", "-o", "m", "--settings", settings, *side)["settings"]["seed"]
        == 3
    )
    assert "type" in as_json("evaluate", "m", "splits", "--typed")["among"]
    assert run("search", "m", "ann")[1].splitlines()[1].split()[:3] == ["entity", "p0.0", "Ann"]
    status, output, _ = run("update", "m", write("new\tmember_of\tteam0\n", "new.tsv"), "-o", "m")
    assert (status, "after" in output) == (0, True)
    assert as_json("update", "m", "--retract-entity", "city7", "-o", "m2")["retracted"] == 6
    queries = write("new,works_in\nAnn Lee,uses\n", "q.csv")
    rows = as_json("predict", "m2", "--queries", queries, "--typed", "--top", 1)
    assert [(row["query"], row["head"], row["tail"][:4]) for row in rows] == [
        (1, "new", "city"),
        (2, "p0.0", "tool"),
    ]
    assert as_json("predict", "m2", "--queries", queries, "-o", "p.csv") == {"rows": 20}
    assert as_json("export", "m2", "-o", "v.npz") == {"vectors": 88}
    assert as_json("export", "m2", "-o", "p.nt", "--top", 5) == {"predictions": 5}
    assert run("export", "m2", "-o", "p.nt")[0] == 2
    found = as_json(
        "tune",
        data,
        "-o",
        "t",
        "--model",
        "transe",
        "--holdout",
        0.25,
        "--trials",
        2,
        "--epochs",
        2,
    )
    assert (len(found["trials"]), found["options"]["model"]) == (2, "transe")
