"""A graph that may come as facts, or inside a model."""

import os
from pathlib import Path
from typing import Any

import torch

from tercet.api.model import Model, load
from tercet.data.graph import Names
from tercet.data.reading import Reader
from tercet.storage.folder import MANIFEST


def is_model_folder(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and (Path(source).expanduser() / MANIFEST).exists()


def as_model(source: Any, device: str = "cpu") -> Model:
    return source if isinstance(source, Model) else load(source, device=device)


def facts_of(graph: Any, reader: Reader) -> tuple[Names, torch.Tensor]:
    """Of a folder of splits, only `train` is opened."""
    if isinstance(graph, Model) or is_model_folder(graph):
        knowledge = as_model(graph)._knowledge
        return knowledge.names, knowledge.facts
    read = reader.graph(graph, splits=[])
    return read.names, torch.from_numpy(read.ids)
