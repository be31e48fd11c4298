"""Settings from files, and the search for better ones."""

import pandas as pd
import pytest

import tercet
from tests.graphs import family_facts, team_facts

QUICK = {"model": "complex", "dim": 8, "effort": "quick", "holdout": 0.2}


def test_a_toml_file_and_a_models_own_record(write, tmp_path):
    write("p0.0\tAnn\n", "run/names.tsv")
    text = 'model = "transe"\ndim = 8\nepochs = 9\nlearning-rate = 0.02\nnames = "names.tsv"\n'
    model = tercet.train(team_facts(), settings=write(text, "run/s.toml"), epochs=2)
    assert (model.name, model.settings["learning_rate"], model.training["epochs"]) == (
        "transe",
        0.02,
        2,
    )
    model.save(tmp_path / "model")
    again = tercet.train(team_facts(), settings=tmp_path / "model")
    pd.testing.assert_frame_equal(again.predict("Ann", "uses"), model.predict("Ann", "uses"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dims = 8", "Did you mean 'dim'"),
        ("dim = 8\nmodel = transe", "line 2"),
        ('dim = "8"', "whole number"),
        ("columns = 3", "columns cannot be 3"),
    ],
)
def test_a_bad_settings_file(text, message, write):
    with pytest.raises(tercet.SettingError, match=f"s.toml.*{message}"):
        tercet.train(team_facts(), settings=write(text, "s.toml"))


def test_tuning_prunes_keeps_the_best_and_continues(tmp_path):
    rows, folder = family_facts(30), tmp_path / "what? a folder"
    first = tercet.tune(rows, folder, trials=3, **QUICK)
    more = tercet.tune(rows, folder, trials=8, **QUICK)
    trials = more.trials.set_index("trial")
    assert (len(first.trials), len(trials), set(trials["state"])) == (3, 8, {"finished", "pruned"})
    assert trials["mrr"][0] == tercet.train(rows, **QUICK).training["valid"]["mrr"]
    assert tercet.load(folder).training["valid"]["mrr"] == trials["mrr"].max()
    assert "dim" not in trials
    pd.testing.assert_frame_equal(
        tercet.train(rows, settings=folder).vectors(), more.model.vectors()
    )
    with pytest.raises(tercet.ModelFolderError, match="other data or options"):
        tercet.tune(rows[1:], folder, **QUICK)


def test_the_budget_ends_a_trial_midway(tmp_path):
    with pytest.raises(tercet.SettingError, match="No trial finished"):
        tercet.tune(family_facts(30), tmp_path, minutes=0.02, **QUICK | {"epochs": 1_000_000})
