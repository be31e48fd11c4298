"""What changes on a huge graph, with the thresholds lowered."""

import os

import numpy as np
import psutil
import pytest
import torch

import tercet
from tercet.links import gaps, negatives, scorer, shape
from tercet.links.evidence.index import PathIndex
from tercet.links.shape import GraphShape
from tercet.storage import folder, large
from tests.graphs import team_facts, tsv


def test_blocks_and_lean_tables_give_the_same_model(monkeypatch):
    def run():
        model = tercet.train(team_facts(), "complex", dim=8, epochs=3, device="cpu")
        return model.training["valid"]["by_category"], model.predict("p0.0", "uses")["probability"]

    figures, chances = run()
    monkeypatch.setattr(gaps, "_MOST_KINDS_KEPT", 0)
    monkeypatch.setattr(negatives, "_FACTS_COPIED", 40)
    monkeypatch.setattr(scorer, "BLOCK_FACTS", 7)
    again = run()
    assert (again[0], list(again[1])) == (figures, pytest.approx(list(chances)))


def test_a_huge_graph_keeps_no_copies_and_says_that_it_samples(monkeypatch, write, caplog):
    monkeypatch.setattr(shape, "_TABLE_NUMBERS", 64)
    monkeypatch.setattr(scorer, "_CHEAP_ENTITIES", 1)
    rows = np.random.default_rng(0).permutation(team_facts(80, 12)).tolist()
    write(tsv(rows[:2400]), "data/train.tsv")
    model = tercet.train(
        write(tsv(rows[2400:]), "data/valid.tsv").parent, "complex", effort="quick"
    )
    assert "a sample of 300 facts" in caplog.text
    assert (model.settings["optimiser"], model.training["valid"]["facts"]) == ("row-adagrad", 300)
    assert model.training["best_epoch"] == model.training["epochs"]
    assert model.training["checks"]


@pytest.mark.parametrize("entities", [40, 2**20])
def test_the_index_holds_its_facts_and_no_others(entities):
    random = np.random.default_rng(0)
    triples = np.unique(random.integers([4, 2, 40], size=(400, 3)), axis=0)
    triples[:, ::2] += entities - 40
    is_fact = random.random(len(triples)) < 0.6
    index = PathIndex(torch.from_numpy(triples[is_fact]), GraphShape(is_fact.sum(), entities, 2000))
    assert (index.holds(triples) == is_fact).all()


def test_a_large_file_is_mapped_and_checked_again_only_when_it_changes(
    team_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(large, "LARGE_BYTES", 1)
    team_model.save(tmp_path)
    (weights,) = tmp_path.glob("weights-*")
    with monkeypatch.context() as patch:
        patch.setattr(folder, "_content_name", None)
        model = tercet.load(tmp_path, device="cpu")
    assert str(weights) in [one.path for one in psutil.Process().memory_maps()]
    model.update([("new", "uses", "tool0a")]).save(tmp_path)
    assert model.predict("p0.0", "uses").equals(team_model.predict("p0.0", "uses"))
    (weights,) = tmp_path.glob("weights-*")
    before = weights.stat()
    weights.write_bytes(weights.read_bytes()[:-1] + b"x")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(tercet.ModelFolderError, match="does not match its checksum"):
        tercet.load(tmp_path)
