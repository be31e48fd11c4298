"""The Python in the manual runs, with tiny models in place of those that it would download."""

import re
from pathlib import Path

import pytest

import tercet
from tercet.dialog.local import CHAT_MODEL
from tercet.language.checkpoint import SENTENCE_MODEL, Checkpoint

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    if "```python" in page.read_text("utf-8")
]


@pytest.fixture(scope="module")
def train():
    """Most pages begin by training the same model."""
    usual, sample, models = tercet.train, list(tercet.sample_graph()), {}

    def train_once(data, *arguments, **options):
        if not isinstance(data, tercet.KnowledgeGraph) or list(data) != sample:
            return usual(data, *arguments, **options)
        if (key := repr((arguments, options))) not in models:
            models[key] = usual(data, *arguments, **options)
        return models[key]

    return train_once


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch, backbone, causal_model, train):
    monkeypatch.setattr(tercet, "train", train)
    tiny, locate = {CHAT_MODEL: causal_model, SENTENCE_MODEL: backbone}, Checkpoint._locate
    monkeypatch.setattr(Checkpoint, "_locate", lambda name: locate(tiny[name]))
    monkeypatch.chdir(tmp_path)
    snippets = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert snippets
    for snippet in snippets:
        exec(snippet, {})
