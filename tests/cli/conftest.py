import json
import sys

import pytest

from tercet.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs the command in a scratch folder and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["tercet", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run_command


@pytest.fixture
def as_json(run):
    def run_for_json(*arguments):
        status, output, errors = run(*arguments, "--json")
        assert status == 0, errors
        return json.loads(output)

    return run_for_json
