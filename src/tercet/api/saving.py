"""What a link prediction model keeps in its folder. docs/model-folder.md lists it."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from torch import Tensor

from tercet.api.catalogue import model_name
from tercet.api.knowledge import Knowledge
from tercet.data.graph import Names
from tercet.data.vocabulary import Vocabulary
from tercet.errors import ModelFolderError
from tercet.kernels.adjacency import RuleTable
from tercet.links.chances.assessor import Assessor
from tercet.links.chances.calibration import Calibration
from tercet.links.chances.classifier import Classifier
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.rules import Rules
from tercet.links.factorized import Factorized
from tercet.links.gaps import Gaps
from tercet.links.methods import METHODS
from tercet.links.methods.job import Job, embedding_alone
from tercet.links.models import MODELS
from tercet.links.predictor import Predictor
from tercet.links.rerank import Rerank
from tercet.links.retrieval import Retrieval, Retriever
from tercet.links.settings import Settings
from tercet.storage.folder import Contents, damaged, read_folder, write_folder

Tensors = Mapping[str, Tensor]

_RELATION = "relation."
# The file that holds each retriever's tables.
_RETRIEVER_PARTS = ("weights", "second", "third", "fourth")


def save_model(
    folder: Path, predictor: Predictor, knowledge: Knowledge, description: Mapping[str, Any]
) -> None:
    assessor, classifier = predictor.assessor, predictor.classifier
    parts: dict[str, Mapping[str, Any]] = {
        "weights": _tables(assessor.embedding.model),
        "facts": {"train": knowledge.train.int(), "valid": knowledge.valid.int()},
        "gaps": assessor.gaps.weights,
    }
    notes: dict[str, Any] = {
        "rejoined": knowledge.rejoined,
        "calibration": asdict(predictor.calibration),
    }
    if classifier is not None:
        notes["classifier"] = asdict(classifier)
        parts["classifier"] = notes["classifier"].pop("weights")
    if assessor.rerank is not None:
        notes["retrieval"] = _add_rerank(assessor.rerank, parts)
    arrays = {
        part: {
            name: torch.as_tensor(v).contiguous().numpy(force=True) for name, v in values.items()
        }
        for part, values in parts.items()
    }
    labels = {
        "entities": pa.table({"label": knowledge.names.entities.labels}),
        "relations": pa.table({"label": knowledge.names.relations.labels}),
    }
    write_folder(folder, Contents({**description, **notes}, arrays, labels))


def _tables(model: Factorized) -> Tensors:
    tables = {"entity": model.entities} | {_RELATION + n: t for n, t in model.relations.items()}
    return {name: table.values for name, table in tables.items()}


def _add_rerank(rerank: Rerank, parts: dict[str, Mapping[str, Any]]) -> dict[str, Any]:
    retrieval = rerank.retrieval
    for part, retriever in zip(_RETRIEVER_PARTS, retrieval.retrievers, strict=False):
        parts[part] = _tables(retriever.model)
    if retrieval.rules is not None:
        parts["rules"] = retrieval.rules.table._asdict()
    if rerank.judge is not None:
        parts["judge"] = rerank.judge.weights
    return {
        "retrievers": [
            {"model": model_name(type(retriever.model)), "settings": asdict(retriever.settings)}
            for retriever in retrieval.retrievers
        ],
        "weights": list(retrieval.weights),
        "size": retrieval.size,
        "path_length": retrieval.rules and retrieval.rules.length,
    }


def load_model(
    folder: Path, custom: type[Factorized] | None, device: torch.device
) -> tuple[Predictor, Knowledge, Mapping[str, Any]]:
    contents = read_folder(folder)
    try:
        description = contents.description
        parts = {
            part: {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
            for part, arrays in contents.arrays.items()
        }
        names = Names(
            Vocabulary("entity", contents.tables["entities"]["label"].combine_chunks()),
            Vocabulary("relation", contents.tables["relations"]["label"].combine_chunks()),
        )
        facts = parts["facts"]["train"].long(), parts["facts"]["valid"].long()
        knowledge = Knowledge(names, *facts, description.get("rejoined", False))
        if custom is not None and description["model"] in (*METHODS, *MODELS):
            _saved_class(folder, description["model"], custom)
        entries = description.get("retrieval", {}).get("retrievers", [description])
        retrievers = [
            _retriever(folder, entry, parts[part], custom, len(names.relations))
            for part, entry in zip(_RETRIEVER_PARTS, entries, strict=False)
        ]
        if contents.version == 1:
            return _with_probabilities(retrievers[0], knowledge), knowledge, description
        return _predictor(contents, parts, retrievers, knowledge), knowledge, description
    except (KeyError, TypeError) as fault:
        raise damaged(folder, f"it lacks {fault}") from None


def _retriever(
    folder: Path,
    entry: Mapping[str, Any],
    tables: Tensors,
    custom: type[Factorized] | None,
    count: int,
) -> Retriever:
    kind, settings = _saved_class(folder, entry["model"], custom), Settings(**entry["settings"])
    relations = {name.removeprefix(_RELATION): v for name, v in tables.items() if name != "entity"}
    rows, wanted = (
        count * (1 + settings.reciprocal),
        kind.new_relations(0, tables["entity"].shape[1]),
    )
    shapes = {name: (rows, *values.shape[1:]) for name, values in wanted.items()}
    if shapes != {name: values.shape for name, values in relations.items()}:
        raise damaged(folder, f"its weights do not fit the model {entry['model']}")
    return Retriever(kind(tables["entity"], relations, settings.reciprocal), settings)


def _predictor(
    contents: Contents,
    parts: Mapping[str, Tensors],
    retrievers: list[Retriever],
    knowledge: Knowledge,
) -> Predictor:
    description, arrays = contents.description, contents.arrays
    gaps = Gaps(parts["gaps"], PathIndex(knowledge.evidence, knowledge.shape))
    rerank = classifier = rules = judge = None
    if entry := description.get("retrieval"):
        if entry["path_length"]:
            rules = Rules(entry["path_length"], RuleTable(**arrays["rules"]))
        retrieval = Retrieval(retrievers, gaps.index, rules, entry["weights"], entry["size"])
        if "judge" in parts:
            judge = METHODS[description["model"]].judge(parts["judge"], retrieval, gaps)
        rerank = Rerank(retrieval, judge, gaps)
    if "classifier" in description:
        classifier = Classifier(parts["classifier"], **description["classifier"])
    calibration = Calibration(**description["calibration"])
    return Predictor(Assessor(retrievers[0], rerank, gaps), calibration, classifier)


@torch.enable_grad()
def _with_probabilities(retriever: Retriever, knowledge: Knowledge) -> Predictor:
    """Format 1 has no calibration, but it has the validation facts to fit one on."""
    seed = retriever.settings.seed
    job = Job(knowledge.train, knowledge.valid, knowledge.shape, {"seed": seed})
    return Predictor.of(embedding_alone(job, retriever, {}), knowledge.train[:0], seed)


def _saved_class(folder: Path, name: str, custom: type[Factorized] | None) -> type[Factorized]:
    kind = custom or MODELS.get(name)
    if kind is not None and model_name(kind) == name:
        return kind
    if name in MODELS or name in METHODS:
        raise ModelFolderError(f"{folder} holds the model {name}. Load it without `model=`.")
    raise ModelFolderError(
        f"{folder} holds the model {name}, whose code is not part of Tercet. Load it from Python "
        f"with its class: tercet.load(path, model={str(name).removeprefix('custom:')})."
    )
