import json
import runpy
from pathlib import Path

import pytest
import torch

import tercet
from tercet import ModelFolderError, SettingError
from tercet.links.methods import METHODS
from tercet.links.models import MODELS
from tests.graphs import facts, random_facts, team_facts, tsv


def saved_data(model, folder):
    model.save(folder)
    return {path.name: path.read_bytes() for path in folder.glob("*-*.*")}


def without_times(record):
    if not isinstance(record, dict):
        return record
    return {key: without_times(value) for key, value in record.items() if "seconds" not in key}


@pytest.mark.parametrize("name", ["evidence", "complex"])
@pytest.mark.usefixtures("briefly")
def test_the_test_file_never_reaches_training(name, write, tmp_path):
    train, valid = tercet.read(team_facts(teams=20)).split(0.15)
    write(tsv(train), "data/train.tsv")
    write(tsv(valid), "data/valid.tsv")
    saved = []
    rows = facts("p0.0 uses yak; p1.0 new p2.0; p1.0 uses tool2a")
    for number, test in enumerate([tsv(rows), tsv(rows[::-1]), b"\xff not facts"]):
        write(test, "data/test.tsv")
        model = tercet.train(tmp_path / "data", name, dim=8, epochs=5, effort="quick", device="cpu")
        assert "yak" not in model.entities
        files = saved_data(model, tmp_path / str(number))
        manifest = json.loads((tmp_path / str(number) / "tercet.json").read_text())
        del manifest["checksum"]
        saved.append((files, without_times(manifest)))
    assert any(file.startswith("judge") for file in saved[0][0]) == (name == "evidence")
    assert saved[0] == saved[1] == saved[2]


def test_validation_facts_do_not_fit_the_weights(write, tmp_path):
    train, valid = tercet.read(team_facts()).split(0.2)
    write(tsv(train), "train.tsv")
    weights = []
    for rows in (list(valid)[:5], list(valid)[5:]):
        write(tsv(rows), "valid.tsv")
        model = tercet.train(tmp_path, dim=8, epochs=3, skip_known=True, device="cpu")
        weights.append(model._embedding.entities.values)
    assert torch.equal(*weights)


def test_validation_reports_unseen_names_and_drops_training_facts(write, tmp_path):
    write(tsv(facts("a r b; b r c")), "train.tsv")
    write(tsv(facts("a r b; a r c; yak r a")), "valid.tsv")
    valid = tercet.train(tmp_path, epochs=1).training["valid"]
    assert (valid["facts"], valid["unseen"], valid["overlap"]) == (2, 1, 0)
    assert valid["dropped"] == {"also in train": 1}
    with pytest.raises(SettingError, match="own valid file"):
        tercet.train(tmp_path, holdout=0.2)


def test_training_stops_early_on_noise_unless_epochs_are_given():
    noise = random_facts(1500, entities=100, relations=3)
    stopped = tercet.train(noise, "complex", dim=8, patience=1)
    run = stopped.training
    assert run["epochs"] < stopped.settings["epochs"]
    assert run["valid"]["mrr"] == pytest.approx(max(check["mrr"] for check in run["checks"]))
    exact = tercet.train(noise, "complex", dim=8, epochs=17).training
    assert exact["epochs"] == len(exact["epoch_seconds"]) == 17


@pytest.mark.parametrize("name", [*METHODS, *MODELS])
@pytest.mark.parametrize("rows", ["a r a", "u1 owns v1; u2 owns v2; u3 owns v3; u4 owns v4"])
def test_the_smallest_graphs_train_and_say_that_nothing_is_held_out(name, rows, caplog):
    model = tercet.train(facts(rows), name, epochs=2)
    assert model.training["valid"] is None
    assert "No fact is held out" in caplog.text
    assert model.score(facts(rows))["score"].notna().all()


@pytest.mark.parametrize("name", ["transe", "complex"])
@pytest.mark.parametrize(
    "options",
    [
        {"sampling": "own", "loss": "logistic", "corrupt": "bernoulli", "reciprocal": False},
        {"sampling": "own", "loss": "margin", "corrupt": "any"},
        {"sampling": "own", "loss": "adversarial"},
        {"sampling": "all", "loss": "logistic"},
        {"sampling": "all"},
        {"optimiser": "adam", "penalty": "dura"},
        {"optimiser": "row-adagrad", "penalty": "l2", "relation_loss": 0.5},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_each_way_of_training_learns_with_its_defaults(name, options):
    valid = tercet.train(team_facts(), name, **options).training["valid"]
    assert valid["mrr"] > max(0.5, 2 * valid["baseline_mrr"])


def test_algorithm_1_learns_with_one_negative_and_plain_sgd():
    options = {"sampling": "own", "negatives": 1, "loss": "margin", "optimiser": "sgd"}
    assert tercet.train(team_facts(), "transe", **options).training["valid"]["mrr"] > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epoch": 3}, "no option 'epoch'. Did you mean 'epochs'"),
        ({"model": "transee"}, "Did you mean 'transe'"),
        ({"effort": "huge"}, "one of quick, standard, high"),
        ({"rules": "rules.txt"}, "rules has no effect"),
        ({"model": "ptranse", "reciprocal": False}, "needs reciprocal"),
        ({"dim": 0}, "above zero"),
        ({"dim": 7}, "multiple of 2"),
        ({"dim": 10**9}, "at most"),
        ({"epochs": 2.5}, "whole number"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"loss": "hinge"}, "one of softmax, margin"),
        ({"reciprocal": "no"}, "True or False"),
        ({"holdout": 1.5}, "between 0 and 1"),
        ({"device": "tpu"}, "no device"),
        ({"corrupt": "bernoulli", "sampling": "shared"}, "corrupt has no effect"),
        ({"negatives": 5, "sampling": "all"}, "negatives has no effect"),
        ({"margin": 1, "loss": "softmax"}, "margin has no effect"),
        ({"temperature": 2}, "temperature has no effect"),
        ({"penalty": "none", "penalty_weight": 0.1}, "penalty_weight has no effect"),
        ({"patience": 2, "epochs": 5}, "patience has no effect"),
        ({"corrupt": "tail", "reciprocal": True}, "untrained"),
    ],
)
def test_a_bad_or_idle_option_is_an_error(options, message):
    with pytest.raises(SettingError, match=message):
        tercet.train(team_facts(), **options)


def test_training_leaves_the_callers_random_state_and_threads_alone():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        state = torch.get_rng_state()
        tercet.train(team_facts(), dim=8, epochs=1)
        assert torch.equal(state, torch.get_rng_state())
        assert torch.get_num_threads() == 1
    finally:
        torch.set_num_threads(threads)


def test_a_model_of_ones_own_trains_saves_and_loads(tmp_path):
    own = runpy.run_path(str(Path(__file__).parents[2] / "examples/own_model.py"))["MuRE"]
    model = tercet.train(team_facts(), own)
    assert model.training["valid"]["mrr"] > 0.7
    model.save(tmp_path)
    assert tercet.load(tmp_path, model=own).score(team_facts()).equals(model.score(team_facts()))
    with pytest.raises(ModelFolderError, match="model=MuRE"):
        tercet.load(tmp_path)
    with pytest.raises(SettingError, match="invert"):
        tercet.train(team_facts(), own, reciprocal=False)
