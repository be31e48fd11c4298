"""Tercet finds the facts missing from a knowledge graph.

    model = tercet.train("facts.csv")
    model.predict(head="Aspirin", relation="treats")

Names load on first use, so importing the package does not import PyTorch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tercet.errors import (
    DataError,
    ModelFolderError,
    NonFiniteError,
    SettingError,
    TercetError,
    UnknownNameError,
)

if TYPE_CHECKING:
    from tercet.api.catalogue import models
    from tercet.api.classifying import Classification
    from tercet.api.evaluation import Evaluation
    from tercet.api.model import Model, load
    from tercet.api.reading import inspect, read, sample_graph
    from tercet.api.training import train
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
    "KnowledgeGraph",
    "Model",
    "ModelFolderError",
    "NonFiniteError",
    "SettingError",
    "TercetError",
    "UnknownNameError",
    "comparators",
    "inspect",
    "load",
    "models",
    "read",
    "sample_graph",
    "train",
]

_HOMES = {
    "Bounds": "kernels.rules",
    "Classification": "api.classifying",
    "Evaluation": "api.evaluation",
    "Factorized": "links.factorized",
    "KnowledgeGraph": "data.graph",
    "Model": "api.model",
    "inspect": "api.reading",
    "load": "api.model",
    "models": "api.catalogue",
    "read": "api.reading",
    "sample_graph": "api.reading",
    "train": "api.training",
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
