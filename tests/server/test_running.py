"""tercet serve, as a command."""

import json
import signal
import socket
import subprocess
import sys

import httpx
import pytest

import tercet


def test_it_is_ready_when_it_says_so_and_stops_at_ctrl_c(team_model, tmp_path):
    team_model.save(tmp_path)
    command = [sys.executable, "-m", "tercet", "serve", tmp_path, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            decision = {"head": "p0.0", "relation": "uses", "tail": "tool1a", "accept": True}
            assert httpx.put(f"{url}decisions", json=decision, trust_env=False).is_success
        finally:
            server.send_signal(signal.SIGINT)
        assert (b"Traceback" in server.stderr.read(), server.wait()) == (False, 0)
    assert url.startswith("http://127.0.0.1:")
    team_model.save(tmp_path)
    assert (tmp_path / "review.sqlite3").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"host": "0.0.0.0"}, "TERCET_TOKEN"),
        ({"host": ""}, "TERCET_TOKEN"),
        ({"token": "short"}, "16 to 512"),
        ({"token": ""}, "16 to 512"),
        ({"port": 70_000}, "65535"),
        ({"port": 0, "decisions": __file__}, "Decisions cannot be kept"),
    ],
)
def test_an_unsafe_or_impossible_start_is_refused(team_model, options, words):
    with pytest.raises(tercet.TercetError, match=words):
        tercet.serve(team_model, **options)


def test_a_port_in_use_is_refused(team_model):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(tercet.SettingError, match=f"Port {port} "):
            tercet.serve(team_model, port=port)
