"""Folders written by earlier releases still open. Never regenerate these."""

from pathlib import Path

import pandas as pd
import pytest

import tercet
from tests.graphs_of_nodes import communities, rings_and_stars

SAVED = Path(__file__).with_name("saved")


def test_format_1():
    model = tercet.load(SAVED / "format-1")
    assert (model.name, model.settings["dim"], model.training["epochs"]) == ("complex", 4, 30)
    assert list(model.entities) == ["007", "ant", "bee", "cow", "leaf", "pollen"]
    found = model.predict("ant", "eats", top=9)
    assert sorted(found["tail"]) == ["007", "ant", "bee", "cow", "pollen"]
    fact = [("cow", "eats", "leaf")]
    scores = [model.score(fact, side)["score"][0] for side in ("tail", "head")]
    assert scores == pytest.approx([4.047929, 3.41511], rel=1e-5)
    assert found["probability"].between(0, 1).all()
    assert found["probability"].is_monotonic_decreasing


def test_format_2():
    model = tercet.load(SAVED / "format-2")
    assert (model.name, model.training["evidence"]["fallback"]) == ("evidence", None)
    found = model.predict("g3", "grandparent_of", top=2)
    assert list(found["tail"]) == ["g8", "p8"]
    triples = found.iloc[:, :3]
    figures = found, model.score(triples), model.classify(triples).rows
    wanted = [[0.6539, 0.2115], [0.01909, 0.01874], [0.0251, 0.1889]]
    for rows, probabilities in zip(figures, wanted, strict=True):
        assert list(rows["probability"]) == pytest.approx(probabilities, rel=5e-3)


def test_format_3():
    model = tercet.load(SAVED / "format-3")
    assert (model.entities[-1], len(model.types), model.options["holdout"]) == ("z", 7, 0.22)
    assert model.predict("grandma ada", "plays at")["head"][0] == "g3"
    found = model.predict("z", "grandparent_of", top=2, typed=True)
    assert list(found["tail"]) == ["a3", "b3"]
    assert list(found["probability"]) == pytest.approx([0.3729, 0.2922], rel=5e-3)
    assert "game7" not in set(model.predict("z", "plays", top=999)["tail"])
    assert set(model._knowledge.weights.tolist()) >= {1, 2}
    assert model.update([("z", "plays", "game1")]).training["updates"][1]["valid_after"]["facts"]


def test_format_4(tmp_path):
    model = tercet.load(SAVED / "format-4")
    assert model.settings["encoder"] == "rgcn"
    scores = model.score([("p0.0", "member_of", "team0")], "tail")["score"]
    assert list(scores) == pytest.approx([9.976318], rel=1e-5)
    edges, features, _ = communities(30)
    nodes = tercet.load_network(SAVED / "format-4-nodes")
    found = nodes.predict(edges, features=features.assign(tag=["odd", "even"] * 15), node="n1")
    assert found.iloc[0].tolist() == ["n1", "green", pytest.approx(0.402521, rel=1e-4)]
    found = tercet.load_network(SAVED / "format-4-graphs").predict(rings_and_stars(tmp_path, 2))
    assert list(found["class"]) == ["-1", "1"]
    assert list(found["probability"]) == pytest.approx([0.99581, 0.623431], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "described", "new"),
    [
        ("evidence", -10.6037, None),
        ("word2vec", 1.2325, 1.1947),
        ("gated-attention", -1.4046, -0.6717),
        ("kg-bert", -8.865, -8.9019),
        ("kepler", -0.9258, -0.8793),
    ],
)
def test_format_5(name, described, new):
    model = tercet.load(SAVED / f"format-5-{name}")
    scores = model.score([("p7", "works_as", "actor")], "tail")["score"]
    # A backbone runs in 8 bits on some processors only.
    within = 0.02 if name in ("kg-bert", "kepler") else 1e-3
    assert list(scores) == pytest.approx([described], abs=within)
    if new is not None:
        found = model.predict("new", "works_as", description="a pilot", top=1)
        assert list(found["score"]) == pytest.approx([new], abs=within)


def test_format_6():
    model = tercet.load(SAVED / "format-6").with_meanings(None)
    assert model.ask("who helmed The Crimson One").answers == ["Ada Moss"]


def test_format_7():
    rows = pd.DataFrame({"text": ["Ada Nash is tall"], "mention": ["Ada Nash"]})
    found = tercet.load_lm(SAVED / "format-7", device="cpu").predict(rows)
    assert (found["types"][0], found["probability"][0]) == ("pilot", pytest.approx(0.994, abs=0.01))
