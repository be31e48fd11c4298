"""Two and three processes on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import tercet
from tercet.training import checkpoints
from tercet.training.checkpoints import Stage
from tercet.training.team import Team
from tests.graphs import family_facts, team_facts, tsv

HERE = Path(__file__).parent
LOCAL = os.environ | {"OMP_NUM_THREADS": "1", "MASTER_ADDR": "127.0.0.1"}
SMALL = [
    "--model",
    "complex",
    "--dim",
    "16",
    "--negatives",
    "32",
    "--effort",
    "quick",
    "--device",
    "cpu",
    "--json",
]


def torchrun(processes, *arguments, restarts=0):
    place = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    sizes = [f"--nproc-per-node={processes}", f"--max-restarts={restarts}"]
    command = [sys.executable, "-m", "torch.distributed.run", *place, *sizes, *arguments]
    done = subprocess.run(
        command, env=LOCAL, capture_output=True, text=True, timeout=400, check=False
    )
    assert done.returncode == 0, done.stderr
    return done


def by_hand(processes, *arguments):
    """Each one's status, output and errors. No launcher ends the others when one dies."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        team = LOCAL | {"MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": str(processes)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    started = [
        subprocess.Popen([sys.executable, *arguments], env=team | {"RANK": str(rank)}, **pipes)
        for rank in range(processes)
    ]
    try:
        return [(*one.communicate(timeout=400), one.returncode) for one in started]
    finally:
        for one in started:
            one.kill()


@pytest.mark.parametrize("processes", [2, 3])
def test_steps_and_ranks_equal_those_of_one_process(processes):
    ends = by_hand(processes, HERE / "step.py", "cpu")
    assert [(out.split()[-2:-1], status) for out, _, status in ends] == [
        (["checked"], 0)
    ] * processes, ends


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_the_same_on_every_card():
    assert "checked" in torchrun(torch.cuda.device_count(), HERE / "step.py", "cuda").stdout


def test_a_killed_worker_is_a_clear_error_and_another_size_resumes(write, tmp_path):
    command = "train", write(tsv(team_facts())), "-o", tmp_path / "model", *SMALL
    *others, killed = by_hand(3, HERE / "dying.py", "100", *command)
    assert killed[2] == -9
    for _, errors, status in others:
        assert (status, "Another process" in errors, "Traceback" in errors) == (2, True, False)
    (part,) = tmp_path.glob("model/.checkpoints/*/1/*-2-of-3/tercet.json")
    before = json.loads(part.read_text())["description"]["history"]["epoch_seconds"]
    record = json.loads(torchrun(2, "-m", "tercet", *command, "--resume").stdout)
    assert record["epoch_seconds"][: len(before)] == before
    assert len(record["epoch_seconds"]) > len(before) > 1
    assert (record["rows_per_process"], record["valid"]["mrr"] > 0.7) == ([44, 44], True)
    assert tercet.load(tmp_path / "model").evaluate(team_facts()).mrr > 0.8


def test_the_launcher_restarts_the_default_model_after_a_kill(write, tmp_path):
    data = write(tsv(family_facts(30)))
    options = ["--effort", "quick", "--epochs", "4", "--holdout", "0.15", "--device", "cpu"]
    command = "train", data, "-o", tmp_path / "model", *options, "--json"
    done = torchrun(2, HERE / "dying.py", "50", *command, restarts=1)
    assert "Continuing the unfinished run" in done.stderr
    record = json.loads(done.stdout)
    assert (record["model"], record["rows_per_process"]) == ("evidence", [83, 82])
    assert record["valid"]["mrr"] > 0.7


def test_a_fault_of_the_users_ends_every_process(write, tmp_path):
    command = "train", write(tsv(team_facts())), "-o", tmp_path / "model", "--model", "ptranse"
    first, second = by_hand(2, "-m", "tercet", *command, "--device", "cpu")
    assert ("cannot be trained in shards" in first[1], first[2], second[2]) == (True, 2, 0)


@pytest.mark.parametrize(("written", "read"), [(1, 3), (3, 1), (2, 3), (4, 2)])
def test_a_checkpoint_is_dealt_out_anew_and_an_incomplete_one_is_passed_over(
    written, read, tmp_path, monkeypatch
):
    rows = torch.arange(22.0).view(11, 2)
    for number, ranks, values in ((1, range(written), rows), (2, range(written - 1), -rows)):
        for rank in ranks:
            arrays = checkpoints.as_arrays(
                {"state": {"table.0": values[rank::written], "table.1": values}}
            )
            checkpoints.write_folder(
                tmp_path / f"{number}-{rank}-of-{written}", checkpoints.Contents({}, arrays, {})
            )
    monkeypatch.setattr(Team, "each", lambda team, value: [value] * team.size)
    for rank in range(read):
        tensors = Stage(tmp_path, Team(rank, read)).load().tensors
        assert torch.equal(tensors["table.0"], rows[rank::read])
        assert torch.equal(tensors["table.1"], rows)
