"""Classifying and embedding nodes and graphs, as users call them."""

import numpy as np
import pandas as pd
import pytest
import torch
from pandas.testing import assert_frame_equal

import tercet
from tercet.graphs.plans import DESIGNS
from tercet.graphs.shallow import SHALLOW
from tests.graphs_of_nodes import communities, rings_and_stars

EDGES, FEATURES, LABELS = communities()
SPLIT = pd.DataFrame(
    {"node": LABELS["node"], "split": np.repeat(["train", "valid", "test"], [45, 30, 45])}
)
BRISK = {"dim": 16, "epochs": 25, "learning_rate": 0.03, "device": "cpu"}
WALKS = {"dim": 4, "walks": 2, "length": 20, "window": 5, "learning_rate": 0.5}


def classify(model, edges=EDGES, **options):
    given = {"features": FEATURES, "labels": LABELS, "split": SPLIT, **BRISK} | options
    return tercet.classify_nodes(edges, model, **given)


def accuracy(found, labels):
    return (found.set_index("node")["class"][labels["node"]] == labels["class"].to_numpy()).mean()


@pytest.mark.parametrize("name", DESIGNS)
def test_every_network_learns_and_carries_over_to_a_new_graph(name, tmp_path):
    model = classify(name)
    least = 0.6 if name == "mlp" else 0.88
    assert model.training["test_accuracy"] > least
    assert model.training["test_accuracy"] == accuracy(model.predict(), LABELS[75:])
    model.save(tmp_path)
    loaded = tercet.load_network(tmp_path, device="cpu")
    assert_frame_equal(loaded.predict(EDGES, features=FEATURES), model.predict())
    edges, features, labels = communities(90, seed=1, prefix="new")
    assert accuracy(loaded.predict(edges, features=features), labels) > least


@pytest.mark.parametrize(
    ("name", "sampler"),
    [
        ("gcn", "fastgcn"),
        ("gcn", "control-variates"),
        *((n, "neighbours") for n in ("gcn", "gat", "monet", "rgcn")),
    ],
)
def test_samplers_learn(name, sampler):
    model = classify(name, sampler=sampler, fanout=2, batch_size=25, epochs=12)
    assert model.training["test_accuracy"] > 0.88


def test_a_gated_network_carries_a_colour_over_24_steps():
    """The last node of each chain must name the colour of the first. 20 steps cannot."""
    edges = [(f"{chain}.{n}", f"{chain}.{n + 1}") for chain in range(40) for n in range(24)]
    colours = {chain: "rgbc"[chain % 4] for chain in range(40)}
    given = {"features": {f"{c}.0": colour for c, colour in colours.items()}, "directed": True}
    given |= {"labels": {f"{c}.24": colour for c, colour in colours.items()}, "dim": 16}
    far, near = (
        tercet.classify_nodes(edges, "gated", layers=n, epochs=e, **given)
        for n, e in ((24, 40), (20, 5))
    )
    assert (far.training["test_accuracy"], near.training["test_accuracy"]) == (1, 0.25)


def test_the_choice_ignores_edges_that_mislead():
    edges, features, _ = communities(mixing=2 / 3, signal=2)
    assert classify(None, edges, features=features).name != "gcn"
    figures = {row["model"]: row["valid_accuracy"] for row in classify(None).training["candidates"]}
    assert figures["gcn"] > figures["mlp"]


def test_test_labels_reach_nothing():
    wrong = LABELS.assign(**{"class": LABELS["class"].where(SPLIT["split"] != "test", "unseen")})
    for split in (SPLIT, SPLIT.replace("valid", "train")):
        first, second = (classify("gcn", labels=labels, split=split) for labels in (LABELS, wrong))
        assert_frame_equal(first.predict(), second.predict(), check_exact=True)
        assert second.training["test_accuracy"] == 0


def test_the_order_of_rows_and_the_callers_generator_play_no_part():
    state, first = torch.get_rng_state(), classify("gat", epochs=4)
    assert torch.equal(state, torch.get_rng_state())
    turned = EDGES.set_axis(["target", "source"], axis=1)[::-1]
    second = classify("gat", turned, features=FEATURES[::-1], labels=LABELS[::-1], epochs=4)
    assert_frame_equal(first.embed(), second.embed(), atol=1e-6)
    assert not np.allclose(first.embed(), classify("gat", epochs=4, seed=1).embed())


def test_several_labels_a_node():
    labels = pd.concat([LABELS, LABELS[LABELS["class"] != "red"].assign(**{"class": "cool"})])
    model = classify("gcn", labels=labels, split=None, epochs=40)
    assert model.training["multi_label"]
    assert model.training["test_micro_f1"] > 0.9
    assert set(model.predict(node="n1")["class"]) == {"green", "cool"}


@pytest.mark.parametrize("name", ["gcn", "node2vec"])
def test_without_features(name, tmp_path):
    options = WALKS | {"epochs": None} if name == "node2vec" else {"epochs": 60}
    model = classify(name, features=None, **options)
    assert model.training["test_accuracy"] > 0.8
    model.save(tmp_path)
    loaded, grown = (
        tercet.load_network(tmp_path),
        [*EDGES.to_numpy(), *(("new", f"n{n}") for n in (0, 3, 6))],
    )
    assert_frame_equal(loaded.predict(EDGES), model.predict())
    if name == "gcn":
        assert loaded.predict(grown, node="new")["class"].tolist() == ["red"]
    else:
        with pytest.raises(tercet.UnknownNameError, match="none for 'new'"):
            loaded.predict(grown)


def test_entities_are_told_apart_by_their_relations():
    facts = [(f"p{n}", "leads" if n % 2 else "joins", f"t{n // 6}") for n in range(60)]
    labels = {f"p{n}": n % 2 for n in range(60)}
    features = pd.DataFrame({"node": list(labels), "noise": np.random.default_rng(0).random(60)})
    features = pd.concat(
        [features, pd.DataFrame({"node": [f"t{n}" for n in range(10)], "noise": 5})]
    )
    model = tercet.classify_nodes(facts, labels=labels, features=features, **BRISK)
    assert (model.name, model.training["test_accuracy"]) == ("rgcn", 1)


@pytest.mark.parametrize("name", ["gat", "rgat"])
def test_attention_sums_to_one_over_a_nodes_neighbours(name):
    rows = classify(name, epochs=3).attention(node="n5")
    neighbours = {
        *EDGES["target"][EDGES["source"] == "n5"],
        *EDGES["source"][EDGES["target"] == "n5"],
    }
    assert set(rows["neighbour"]) - {"n5"} == neighbours
    assert rows.groupby("layer")["weight"].sum().tolist() == pytest.approx([1, 1])


def likeness(vectors):
    """How much nearer two nodes of one class are than two of different ones."""
    unit = torch.nn.functional.normalize(torch.tensor(vectors.loc[LABELS["node"]].to_numpy()))
    is_alike = torch.arange(120)[:, None] % 3 == torch.arange(120) % 3
    return (unit @ unit.T)[is_alike].mean() - (unit @ unit.T)[~is_alike].mean()


def embed(method, edges=EDGES, **options):
    usual = (
        WALKS if method in ("deepwalk", "node2vec") else {"dim": 4} if method in SHALLOW else BRISK
    )
    return tercet.embed_nodes(edges, method, **usual | options)


@pytest.mark.parametrize("method", [*SHALLOW, "sage"])
def test_embeddings_find_the_communities_and_their_missing_edges(method):
    found = embed(method, holdout=0.15, **({"features": FEATURES} if method == "sage" else {}))
    assert likeness(found.vectors) > 0.25
    assert found.training["auc"] > 0.68 > found.training["baseline_auc"]
    known, missing = set(map(frozenset, EDGES.to_numpy())), found.missing_edges(10)
    pairs = set(map(frozenset, missing[["head", "tail"]].to_numpy()))
    assert len(pairs - known) == 10
    assert sum(len({int(node[1:]) % 3 for node in pair}) == 1 for pair in pairs) >= 9


def test_held_out_edges_are_not_trained_on():
    ends = np.random.default_rng(0).integers(150, size=(900, 2))
    auc = embed("adjacency", np.concatenate([ends, ends[:, ::-1]]), dim=64, holdout=0.2).training[
        "auc"
    ]
    assert 0.4 < auc < 0.6


def test_walks_repeat_and_respect_direction_weights_and_lone_nodes():
    edges = EDGES.assign(weight=np.arange(len(EDGES)) % 3)
    options = {"directed": True, "nodes": ["lone"], "walks": 1}
    first, second = (embed("node2vec", rows, **options).vectors for rows in (edges, edges[::-1]))
    assert_frame_equal(first, second, check_exact=True)
    assert np.isfinite(first.loc["lone"]).all()
    for rows, directed in ((EDGES, True), (edges, False)):
        assert not np.allclose(
            embed("node2vec", rows, **options | {"directed": directed}).vectors, first
        )


@pytest.mark.parametrize("method", ["multi-hop", "gcn"])
@pytest.mark.parametrize("pool", ["sum", "mean", "virtual"])
def test_a_set_lies_among_its_members(method, pool):
    sets = {"reds": ["n0", "n3", "n6", "n9"], "blues": ["n2", "n5"]}
    found = embed(
        method, sets=sets, pool=pool, **({"features": FEATURES} if method == "gcn" else {})
    )
    assert list(found.vectors.index) == ["blues", "reds"]
    if pool != "virtual":
        nodes = found.model.embed() if found.model else embed(method).vectors
        assert found.vectors.loc["reds"].to_numpy() == pytest.approx(
            nodes.loc[sets["reds"]].agg(pool), abs=1e-5
        )
    else:
        both = embed(method, sets=sets | {"more": ["n12", "n15"]}, pool=pool).vectors
        assert both.loc["more"] @ both.loc["reds"] > both.loc["more"] @ both.loc["blues"]


@pytest.mark.parametrize(
    ("name", "pool"), [("gcn", "sum"), ("gat", "mean"), ("gated", "virtual"), ("rgcn", "virtual")]
)
def test_graphs_are_classified_and_embedded(name, pool, tmp_path):
    model = tercet.classify_graphs(
        rings_and_stars(tmp_path / "a"), name, pool=pool, folds=2, **BRISK | {"epochs": 10}
    )
    assert model.training["test_accuracy"] == 1
    model.save(tmp_path / "model")
    loaded, fewer = tercet.load_network(tmp_path / "model"), rings_and_stars(tmp_path / "b", 4)
    assert loaded.predict(fewer)["class"].tolist() == ["-1", "1", "-1", "1"]
    assert_frame_equal(loaded.embed(fewer), model.embed()[:4], atol=1e-5)


def test_folds_cannot_learn_labels_that_mean_nothing(tmp_path):
    random = np.random.default_rng(0)
    members = {f"n{n}": n // 2 for n in range(160)}
    edges = [(f"n{n}", f"n{n + 1}") for n in range(0, 160, 2)]
    features = pd.DataFrame(random.random((160, 30)), pd.Index(members, name="node"))
    given = {"graphs": members, "features": features, "labels": random.integers(2, size=80)}
    model = tercet.classify_graphs(edges, "mlp", folds=4, **given, **BRISK)
    assert model.training["test_accuracy"] < 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gnc"}, "The methods are"),
        ({"model": "gcn", "heads": 2}, "heads has no effect"),
        ({"model": "gcn", "fanout": 2}, "fanout has no effect"),
        ({"model": "gat", "sampler": "fastgcn"}, "is for gcn"),
        ({"model": "gat", "dim": 12}, "equal parts"),
        ({"model": "gcn", "dropout": 1}, "at most"),
        ({"model": "gcn", "test_share": 0.5}, "its own split"),
        ({"model": "gcn", "epoch": 5}, "Did you mean 'epochs'"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(tercet.SettingError, match=message):
        classify(**options)


def test_a_network_too_large_for_memory_is_refused():
    with pytest.raises(tercet.TooLargeError):
        classify("gcn", dim=65_536, layers=200)


def test_sets_of_a_link_models_entities(team_model):
    vectors, members = team_model.vectors(), ["p0.1", "team3"]
    found = team_model.vectors(sets={"pair": members}, pool="sum")
    assert found.loc["pair"].to_numpy() == pytest.approx(vectors.loc[members].sum())
    with pytest.raises(tercet.DataError, match="no member 'taem3'"):
        team_model.vectors(sets={"pair": ["p0.1", "taem3"]})


def test_each_kind_of_folder_names_its_loader(team_model, tmp_path):
    team_model.save(tmp_path / "facts")
    classify("mlp", epochs=1).save(tmp_path / "nodes")
    with pytest.raises(tercet.ModelFolderError, match="load_network"):
        tercet.load(tmp_path / "nodes")
    with pytest.raises(tercet.ModelFolderError, match="tercet predict"):
        tercet.load_network(tmp_path / "facts")
