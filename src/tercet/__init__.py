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
    from tercet import nn
    from tercet.api.catalogue import models
    from tercet.api.classifying import Classification
    from tercet.api.evaluation import Evaluation
    from tercet.api.exporting import export
    from tercet.api.inspecting import inspect
    from tercet.api.language.extracting import extract
    from tercet.api.language.finetuning import finetune_lm
    from tercet.api.language.model import LanguageModel, load_lm
    from tercet.api.language.pretraining import pretrain_lm
    from tercet.api.language.reading import learn_reader
    from tercet.api.model import Model, load
    from tercet.api.networks.aligning import Alignment, align
    from tercet.api.networks.classifying import classify_graphs, classify_nodes
    from tercet.api.networks.embedding import NodeVectors, embed_nodes
    from tercet.api.networks.model import NetworkModel, load_network
    from tercet.api.questions.answers import Answer
    from tercet.api.questions.chatting import Chat, Reply
    from tercet.api.questions.choosing import ChoiceModel, load_choices, train_choices
    from tercet.api.questions.tuning import DialogModel, load_dialog, train_dialog
    from tercet.api.reading import read, sample_graph
    from tercet.api.reporting import report
    from tercet.api.splitting import split
    from tercet.api.training import train
    from tercet.api.tuning import Tuning, tune
    from tercet.data.graph import KnowledgeGraph
    from tercet.kernels.rules import Bounds
    from tercet.links import comparators
    from tercet.links.factorized import Factorized
    from tercet.server.running import serve

__all__ = [
    "Alignment",
    "Answer",
    "Bounds",
    "Chat",
    "ChoiceModel",
    "Classification",
    "DataError",
    "DialogModel",
    "Evaluation",
    "Factorized",
    "Interrupted",
    "KnowledgeGraph",
    "LanguageModel",
    "Model",
    "ModelFolderError",
    "NetworkModel",
    "NodeVectors",
    "NonFiniteError",
    "Reply",
    "SettingError",
    "TercetError",
    "TooLargeError",
    "Tuning",
    "UnknownNameError",
    "align",
    "classify_graphs",
    "classify_nodes",
    "comparators",
    "embed_nodes",
    "export",
    "extract",
    "finetune_lm",
    "inspect",
    "learn_reader",
    "load",
    "load_choices",
    "load_dialog",
    "load_lm",
    "load_network",
    "models",
    "nn",
    "pretrain_lm",
    "read",
    "report",
    "sample_graph",
    "serve",
    "split",
    "train",
    "train_choices",
    "train_dialog",
    "tune",
]

_HOMES = {
    "Alignment": "api.networks.aligning",
    "Answer": "api.questions.answers",
    "Bounds": "kernels.rules",
    "Chat": "api.questions.chatting",
    "ChoiceModel": "api.questions.choosing",
    "Classification": "api.classifying",
    "DialogModel": "api.questions.tuning",
    "Evaluation": "api.evaluation",
    "Factorized": "links.factorized",
    "KnowledgeGraph": "data.graph",
    "LanguageModel": "api.language.model",
    "Model": "api.model",
    "NetworkModel": "api.networks.model",
    "NodeVectors": "api.networks.embedding",
    "Reply": "api.questions.chatting",
    "Tuning": "api.tuning",
    "align": "api.networks.aligning",
    "classify_graphs": "api.networks.classifying",
    "classify_nodes": "api.networks.classifying",
    "embed_nodes": "api.networks.embedding",
    "export": "api.exporting",
    "extract": "api.language.extracting",
    "finetune_lm": "api.language.finetuning",
    "inspect": "api.inspecting",
    "learn_reader": "api.language.reading",
    "load": "api.model",
    "load_choices": "api.questions.choosing",
    "load_dialog": "api.questions.tuning",
    "load_lm": "api.language.model",
    "load_network": "api.networks.model",
    "models": "api.catalogue",
    "pretrain_lm": "api.language.pretraining",
    "read": "api.reading",
    "report": "api.reporting",
    "sample_graph": "api.reading",
    "serve": "server.running",
    "split": "api.splitting",
    "train": "api.training",
    "train_choices": "api.questions.choosing",
    "train_dialog": "api.questions.tuning",
    "tune": "api.tuning",
}


def __getattr__(name: str) -> Any:
    if name == "comparators":
        return importlib.import_module("tercet.links.comparators")
    if name == "nn":
        return importlib.import_module("tercet.nn")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("tercet")
    if name in _HOMES:
        return getattr(importlib.import_module(f"tercet.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'tercet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
