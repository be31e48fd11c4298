from pathlib import Path

import pandas as pd
import pytest
from gensim.models import KeyedVectors

import tercet
from tests.graphs import tsv
from tests.graphs_of_nodes import as_folder, communities, rings_and_stars

BRISK = ("--dim", 8, "--epochs", 15, "--learning-rate", 0.05)


@pytest.fixture
def people(tmp_path):
    edges, features, labels = communities()
    return as_folder(tmp_path / "people", edges=edges, features=features, labels=labels)


def test_nodes_are_classified_saved_and_labelled(run, as_json, people):
    found = as_json("nodes", "classify", people, "--model", "GAT", "-o", "model", *BRISK)
    assert found["test_accuracy"] > 0.85
    assert (found["epochs"], found["train"] + found["valid"] + found["test"]) == (15, 120)
    rows = as_json("nodes", "predict", "model", people)
    assert rows == tercet.load_network("model").predict(people).to_dict("records")
    assert "neighbour" in run("nodes", "predict", "model", people, "--attention", "--node", "n1")[1]
    status, output, _ = run("nodes", "classify", people, *BRISK)
    assert status == 0
    assert all(word in output for word in ("gcn", "sage", "mlp", "the commonest class"))


def test_vectors_open_in_gensim(as_json, people):
    options = "--dim", 8, "--walks", 1, "--length", 10, "--window", 2
    found = as_json(
        "nodes", "embed", people / "edges.csv", "-o", "v.txt", "--holdout", 0.1, *options
    )
    assert 0 < found["auc"] < 1
    vectors = KeyedVectors.load_word2vec_format("v.txt")
    expected = tercet.embed_nodes(people, dim=8, walks=1, length=10, window=2).vectors
    assert (vectors[list(expected.index)] == expected.to_numpy()).all()
    links = as_json("nodes", "links", people, "--method", "adjacency", "--node", "n1", "--top", 3)
    assert [row["head"] for row in links] == ["n1"] * 3


def test_a_saved_network_embeds_a_new_graph(as_json, people, tmp_path):
    as_json(
        "nodes", "embed", people, "--method", "sage", "-o", "old.npz", "--save", "model", *BRISK
    )
    edges, features, labels = communities(30, prefix="new")
    new = as_folder(tmp_path / "new", edges=edges, features=features, labels=labels)
    assert as_json("nodes", "embed", new, "--using", "model", "-o", "new.npz") == {"vectors": 30}
    sets = "--sets", new / "labels.csv", "--pool", "virtual"
    as_json("nodes", "embed", new, "--using", "model", "-o", "sets.parquet", *sets)
    assert list(pd.read_parquet("sets.parquet")["label"]) == ["blue", "green", "red"]


def test_graphs(run, as_json, tmp_path):
    shapes = rings_and_stars(tmp_path / "shapes")
    found = as_json(
        "graphs", "classify", shapes, "--model", "gcn", "--folds", 2, "-o", "model", *BRISK
    )
    assert (found["test_accuracy"], len(found["folds"])) == (1, 2)
    assert [row["class"] for row in as_json("graphs", "predict", "model", shapes)] == [
        "-1",
        "1",
    ] * 20
    assert as_json("graphs", "embed", "model", shapes, "-o", "v.txt") == {"vectors": 40}
    assert "Use it with tercet graphs" in run("nodes", "predict", "model", shapes)[2]


def test_align(run, as_json, write):
    ring = [(n, step, (n * n + step) % 61) for n in range(61) for step in (1, 2, 3)]
    left, right = (write(tsv([f"{s}{v}" for v in fact] for fact in ring), f"{s}.tsv") for s in "ab")
    pairs = write(tsv((f"a{n}", f"b{n}") for n in range(30)), "pairs.tsv")
    options = "--pairs", pairs, "--columns", "1,2,3"
    found = as_json("align", left, right, *options, "--holdout", 0.2)
    assert found["held_out"]["hits_at_1"] == 1
    assert all(row["left"][1:] == row["right"][1:] for row in found["matches"][:20])
    assert run("align", left, right, *options, "-o", "same.csv")[0] == 0
    assert len(pd.read_csv("same.csv")) == 31


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nodes", "classify", "people/edges.csv"), "--labels"),
        (("nodes", "classify", "people", "-o", "people"), "will not be replaced"),
        (("nodes", "embed", "people", "-o", "people/edges.csv"), "ends in"),
        (("nodes", "embed", "people", "-o", "v.txt", "--save", "m"), "no network to save"),
        (
            ("nodes", "embed", "people", "-o", "v.txt", "--method", "deepwalk", "--p", 2),
            "no effect",
        ),
        (("nodes", "embed", "people", "-o", "v.txt", "--q", 0.001), "must lie between"),
        (("graphs", "classify", "people"), "Which graph is each node in"),
    ],
)
def test_bad_input_exits_2(run, people, arguments, message):
    status, output, errors = run(*arguments)
    assert (status, output) == (2, "")
    assert message in errors
    assert not Path("v.txt").exists()
