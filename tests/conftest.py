import sys
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

import tercet
from tercet.training import devices
from tests.films import film_facts, save_causal_model
from tests.graphs import family_facts, team_facts
from tests.texts import save_backbone
from tests.townsfolk import save_piece_backbone

# Seeded, and with no deadline, because a first call compiles.
settings.register_profile("tercet", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("tercet")


def pytest_addoption(parser):
    parser.addoption("--cuda", action="store_true", help="Run on a card what asks for the CPU.")


def pytest_configure(config):
    if config.getoption("--cuda"):
        usual, card = devices.choose_device, devices.choose_device("cuda")
        for name, module in list(sys.modules.items()):
            if name.startswith("tercet.") and vars(module).get("choose_device") is usual:
                module.choose_device = lambda name: card if name == "cpu" else usual(name)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TERCET_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """The folder of a tiny BERT with a masked-LM head."""
    return save_backbone(tmp_path_factory.mktemp("backbone"), head=True)


@pytest.fixture(scope="session")
def pieces(tmp_path_factory):
    """The same with three layers, and a tokenizer that splits words."""
    return save_piece_backbone(tmp_path_factory.mktemp("pieces"))


@pytest.fixture(scope="session")
def causal_model(tmp_path_factory):
    return save_causal_model(tmp_path_factory.mktemp("causal"))


@pytest.fixture(scope="session")
def films():
    """It matches words by their spelling alone, so it needs no download."""
    model = tercet.train(film_facts(), "complex", dim=16, epochs=20, device="cpu")
    return model.with_meanings(None)


@pytest.fixture
def briefly(monkeypatch):
    """A tiny graph gets a tenth of its usual steps."""
    monkeypatch.setattr("tercet.links.shape._FEWEST_STEPS", 100)
    monkeypatch.setattr("tercet.links.methods.evidence._FEWEST_QUERY_VISITS", 1000)


@pytest.fixture
def write(tmp_path):
    """Writes text, or bytes, to a named file and gives its path."""

    def write_file(content, name="facts.tsv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture(scope="session")
def team_model():
    return tercet.train(team_facts(), "complex", dim=16, epochs=10, device="cpu")


class Family(NamedTuple):
    model: tercet.Model
    shown: list
    hidden: list


@pytest.fixture(scope="session")
def family():
    """The default model of one file, from which a random tenth of the facts is hidden."""
    rows = family_facts()
    is_hidden = np.random.default_rng(1).random(len(rows)) < 0.1
    shown = [row for row, hide in zip(rows, is_hidden, strict=True) if not hide]
    model = tercet.train(shown, effort="quick", holdout=0.15, device="cpu")
    hidden = [row for row in sorted(set(rows) - set(shown)) if {*row[::2]} <= {*model.entities}]
    return Family(model, shown, hidden)
