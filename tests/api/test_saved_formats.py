"""Folders written by earlier releases still open. Never regenerate these."""

from pathlib import Path

import pytest

import tercet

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
