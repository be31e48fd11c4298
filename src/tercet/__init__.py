"""Tercet finds the facts missing from a knowledge graph.

    model = tercet.train("facts.csv")
    model.predict(head="Aspirin", relation="treats")

Names load on first use, so importing the package does not import PyTorch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tercet.errors import (
    DataError,
    Interrupted,
    ModelFolderError,
    NonFiniteError,
    SettingError,
    TercetError,
    TooLargeError,
    UnknownNameError,
)

if TYPE_CHECKING:
    from tercet.api.catalogue import models
    from tercet.api.classifying import Classification
    from tercet.api.evaluation import Evaluation
    from tercet.api.exporting import export
    from tercet.api.inspecting import inspect
    from tercet.api.model import Model, load
    from tercet.api.reading import read, sample_graph
    from tercet.api.splitting import split
    from tercet.api.training import train
    from tercet.api.tuning import Tuning, tune
    from tercet.data.graph import KnowledgeGraph
    from tercet.kernels.rules import Bounds
    from tercet.links import comparators
    from tercet.links.factorized import Factorized

__all__ = [
    "Bounds",
    "Classification",
    "DataError",
    "Evaluation",
    "Factorized",
    "Interrupted",
    "KnowledgeGraph",
    "Model",
    "ModelFolderError",
    "NonFiniteError",
    "SettingError",
    "TercetError",
    "TooLargeError",
    "Tuning",
    "UnknownNameError",
    "comparators",
    "export",
    "inspect",
    "load",
    "models",
    "read",
    "sample_graph",
    "split",
    "train",
    "tune",
]

_HOMES = {
    "Bounds": "kernels.rules",
    "Classification": "api.classifying",
    "Evaluation": "api.evaluation",
    "Factorized": "links.factorized",
    "KnowledgeGraph": "data.graph",
    "Model": "api.model",
    "Tuning": "api.tuning",
    "export": "api.exporting",
    "inspect": "api.inspecting",
    "load": "api.model",
    "models": "api.catalogue",
    "read": "api.reading",
    "sample_graph": "api.reading",
    "split": "api.splitting",
    "train": "api.training",
    "tune": "api.tuning",
}


def __getattr__(name: str) -> Any:
    if name == "comparators":
        return importlib.import_module("tercet.links.comparators")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("tercet")
    if name in _HOMES:
        return getattr(importlib.import_module(f"tercet.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'tercet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
