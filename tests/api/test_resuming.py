"""No lost work: kills, Ctrl-C, full disks, rival runs and jobs that are too large."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tercet
from tercet.storage import folder as storage
from tercet.storage.runs import claimed
from tercet.training import checkpoints
from tercet.training.optimiser import RowOptimiser
from tests.graphs import family_facts, team_facts, tsv

SMALL = {"model": "complex", "dim": 8, "epochs": 6}


class Died(BaseException):
    pass


@pytest.fixture(autouse=True)
def _save_every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoints, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "_WORK_FOR_A_SAVE", 0)


@pytest.fixture
def steps(monkeypatch):
    """Counts the optimisers' steps, and calls `steps.event` at step number `steps.at`."""
    step = RowOptimiser.next_pace

    def counted(*arguments):
        counted.count += 1
        if counted.count == counted.at:
            counted.event()
        return step(*arguments)

    def die():
        raise Died

    counted.count, counted.at, counted.event = 0, None, die
    monkeypatch.setattr(RowOptimiser, "next_pace", counted)
    return counted


def files(folder):
    """Their names hold their checksums."""
    return json.loads((folder / "tercet.json").read_text())["files"]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "transe", "dim": 8, "effort": "quick", "types": {"g1": "x", "g2": "x"}},
        {"model": "ptranse-rnn", "dim": 8, "epochs": 4},
        {"model": "plogicnet", "dim": 8, "epochs": 3},
        {"epochs": 3},
    ],
    ids=lambda options: options.get("model", "evidence"),
)
@pytest.mark.usefixtures("briefly")
def test_a_resumed_run_does_less_and_gives_the_same_files(options, steps, tmp_path):
    rows, options = family_facts(30), options | {"holdout": 0.15}
    tercet.train(rows, output=tmp_path / "whole", **options)
    total, steps.count, steps.at = steps.count, 0, steps.count // 3
    with pytest.raises(Died):
        tercet.train(rows, output=tmp_path / "cut", **options)
    steps.count, steps.at = 0, None
    tercet.train(rows[::-1], output=tmp_path / "cut", resume=True, **options)
    assert files(tmp_path / "cut") == files(tmp_path / "whole")
    assert steps.count < total
    assert not (tmp_path / "cut" / ".checkpoints").exists()


KILLED = """
import os, sys, tercet
from pathlib import Path
from tercet.training import checkpoints
checkpoints._LEAST_SECONDS = checkpoints._WORK_FOR_A_SAVE = 0
rename, done = Path.replace, []
def kill_before_renaming(source, target):
    done.append(target)
    if sys.argv[3] in f"{len(done)}:{Path(target).name}".partition("-")[0]:
        os.kill(os.getpid(), 9)
    return rename(source, target)
Path.replace = kill_before_renaming
tercet.train(sys.argv[1], "complex", output=sys.argv[2], dim=8, epochs=6, resume=False)
"""


@pytest.mark.parametrize("moment", ["9:tercet.json", ":entities"], ids=["checkpoint", "model"])
def test_kill_9_in_the_middle_of_a_save(moment, team_model, write, tmp_path):
    data, folder = write(tsv(team_facts())), tmp_path / "cut"
    team_model.save(folder)
    earlier = files(folder)
    done = subprocess.run([sys.executable, "-c", KILLED, data, folder, moment], check=False)
    assert done.returncode == -signal.SIGKILL
    assert (files(folder), tercet.load(folder).settings["dim"]) == (earlier, 16)
    with pytest.raises(tercet.ModelFolderError, match="the data has changed"):
        tercet.train(team_facts()[1:], output=folder, resume=True, **SMALL)
    with pytest.raises(tercet.ModelFolderError, match="dim was 8 and is now 4"):
        tercet.train(data, output=folder, resume=True, **SMALL | {"dim": 4})
    tercet.train(data, output=folder, resume=True, **SMALL)
    tercet.train(data, output=tmp_path / "whole", **SMALL)
    assert files(folder) == files(tmp_path / "whole")


def test_resuming_a_finished_run_does_nothing(steps, tmp_path):
    tercet.train(team_facts(), output=tmp_path, resume=True, **SMALL)
    steps.count = 0
    assert tercet.train(team_facts(), output=tmp_path, resume=True, **SMALL).name == "complex"
    assert steps.count == 0
    with pytest.raises(tercet.ModelFolderError, match="cannot be resumed"):
        tercet.train(team_facts()[1:], output=tmp_path, resume=True, **SMALL)


@pytest.mark.parametrize("name", ["complex", "evidence"])
def test_ctrl_c_leaves_a_usable_model_and_never_replaces_a_finished_one(name, steps, tmp_path):
    steps.at, steps.event = 60, lambda: os.kill(os.getpid(), signal.SIGINT)
    options = {"model": name, "dim": 16, "epochs": 8, "output": tmp_path}
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(tercet.Interrupted):
            tercet.train(team_facts(), **options)
        model = tercet.load(tmp_path)
        assert model.training["interrupted"]
        assert model.training["valid"]["mrr"] > model.training["valid"]["baseline_mrr"]
        assert "interrupted" not in tercet.train(team_facts(), resume=True, **options).training
        finished, steps.count = files(tmp_path), 0
        with pytest.raises(tercet.Interrupted) as stop:
            tercet.train(team_facts(), seed=1, **options)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (files(tmp_path), stop.value.folder) == (finished, tmp_path / "interrupted")
    assert len(tercet.load(stop.value.folder).predict("p0.0", "uses")) == 10


def test_a_full_disk_or_a_rival_run_leaves_the_earlier_model(team_model, monkeypatch, tmp_path):
    team_model.save(tmp_path)
    earlier = files(tmp_path)
    with claimed(tmp_path), pytest.raises(tercet.ModelFolderError, match="Another run"):
        tercet.train(team_facts(), output=tmp_path, **SMALL)

    def fill(arrays, path):
        Path(path).write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(storage, "save_file", fill)
    with pytest.raises(tercet.ModelFolderError, match="No space left"):
        tercet.train(team_facts(), output=tmp_path, **SMALL)
    assert (files(tmp_path), tercet.load(tmp_path).settings["dim"]) == (earlier, 16)


def test_a_job_too_large_is_refused_with_its_estimate(steps, tmp_path):
    with pytest.raises(tercet.TooLargeError, match=r"needs about 41\d\.\d GB"):
        tercet.train(team_facts(), "rescal", dim=65_536, output=tmp_path / "model", device="cpu")
    assert (steps.count, list(tmp_path.iterdir())) == (0, [])


def test_an_edited_description_is_an_error(team_model, tmp_path):
    team_model.save(tmp_path)
    manifest = tmp_path / "tercet.json"
    manifest.write_text(manifest.read_text().replace('"scale": 1.0', '"scale": 2.0'))
    with pytest.raises(tercet.ModelFolderError, match="does not match its checksum"):
        tercet.load(tmp_path)
