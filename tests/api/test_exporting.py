"""Each file is read back by the library that it is meant for."""

import csv

import numpy as np
import pandas as pd
import pyoxigraph as ox
import pytest
from gensim.models import KeyedVectors

import tercet

LABELS = ["New York", "New_York", "007", "=1+1", "a\tb", "Zoë"]


@pytest.fixture(scope="module")
def model():
    rows = [(a, "near", b) for a in LABELS[:3] for b in LABELS[3:]]
    return tercet.train(rows, "transe", dim=4, epochs=2, names={"007": "Bond"})


def test_vectors_are_those_that_score(model):
    vectors, (shift,) = model.vectors(), model.vectors(relations=True).to_numpy()
    distance = np.linalg.norm(vectors.loc["007"] + shift - vectors.loc["Zoë"])
    assert model.score([("007", "near", "Zoë")], "tail")["score"][0] == pytest.approx(-distance)


def test_every_vector_format(model, tmp_path):
    wanted = model.vectors()
    for name in ("v.parquet", "v.npz", "v.txt", "board"):
        assert model.export_vectors(tmp_path / name) == len(LABELS)
    table, arrays = pd.read_parquet(tmp_path / "v.parquet"), np.load(tmp_path / "v.npz")
    words = KeyedVectors.load_word2vec_format(tmp_path / "v.txt")
    board = np.loadtxt(tmp_path / "board" / "tensors.tsv", np.float32, delimiter="\t")
    for values in (np.stack(table["vector"]), arrays["vectors"], words.vectors, board):
        assert np.array_equal(values, wanted)
    assert list(table["label"]) == list(arrays["labels"]) == list(wanted.index)
    assert np.array_equal(words["New%20York"], wanted.loc["New York"])
    metadata = (tmp_path / "board" / "metadata.tsv").read_text("utf-8").splitlines()
    assert (metadata[:2], len(metadata)) == (["name\tlabel", "Bond\t007"], 1 + len(LABELS))


def test_a_file_is_replaced_only_when_asked(model, write):
    path = write("mine", "v.txt")
    with pytest.raises(tercet.DataError, match="exists already"):
        model.export_vectors(path)
    assert path.read_text() == "mine"
    model.export_vectors(path, replace=True)
    assert path.read_text("utf-8").startswith("6 4\n")


def test_no_cell_of_a_csv_file_is_a_formula(tmp_path):
    heads = ["=1+1", "+x", "-x", "@SUM(1)", "a;=1+1", "\t=1", "-5", "a-b"]
    tercet.export(pd.DataFrame({"head": heads, "score": -0.5}), tmp_path / "p.csv")
    with (tmp_path / "p.csv").open(encoding="utf-8-sig", newline="") as file:
        cells, scores = zip(*list(csv.reader(file))[1:], strict=True)
    assert cells == ("'=1+1", "'+x", "'-x", "'@SUM(1)", "a;'=1+1", "\t'=1", "-5", "a-b")
    assert set(scores) == {"-0.5"}


def test_predictions_as_parquet_and_triples(model, tmp_path):
    rows = model.predict("New York", "near")
    tercet.export(rows, tmp_path / "p.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "p.parquet"), rows)
    tails = ["http://x.org/a", "_:b", '"red"@en', "a b", "a:b> . <a:c> <a:d> <a:e", '"open']
    rows = pd.DataFrame({"head": '"x"', "relation": "r", "tail": tails, "probability": 0.5})
    tercet.export(rows, tmp_path / "p.nt", base="http://y.org/")
    quads = list(ox.parse(path=tmp_path / "p.nt"))
    assert [str(quad.object) for quad in quads[:4]] == [
        "<http://x.org/a>",
        "_:b",
        '"red"@en',
        "<http://y.org/a%20b>",
    ]
    assert [quad.subject.value for quad in quads] == ["http://y.org/%22x%22"] * len(tails)
