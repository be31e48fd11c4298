"""The kinds of model that a folder may hold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tercet.errors import ModelFolderError
from tercet.storage.folder import read_manifest

_USES = {
    "facts": "a model of facts. Use it with tercet predict, or open it with tercet.load",
    "network": "a graph network, which predicts no facts. Use it with tercet nodes or tercet "
    "graphs, or open it with tercet.load_network",
    "choices": "a model for multiple choice. Use it with tercet ask --choice or tercet qa "
    "evaluate, or open it with tercet.load_choices",
    "dialog": "a tuning for dialogue. Give it to tercet chat as --tuning",
    "language": "a language model. Use it with tercet lm, or open it with tercet.load_lm",
}


def kind_of(description: Mapping[str, Any]) -> str:
    task = description.get("task", "facts")
    return str(task) if task in _USES else "network"


def kind_in(folder: Path) -> str:
    return kind_of(read_manifest(folder.expanduser()).get("description", {}))


def require_kind(folder: Path, description: Mapping[str, Any], wanted: str) -> None:
    if (kind := kind_of(description)) != wanted:
        raise ModelFolderError(f"{folder} holds {_USES[kind]}.")
