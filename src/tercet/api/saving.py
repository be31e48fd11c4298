"""What a link prediction model keeps in its folder. docs/model-folder.md lists it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from torch import Tensor

from tercet.api.catalogue import NAMED_METHODS, model_name
from tercet.api.kinds import require_kind
from tercet.api.knowledge import Knowledge
from tercet.api.questions.asker import Schooling
from tercet.data.graph import Names
from tercet.data.side import EntityTypes
from tercet.data.vocabulary import Vocabulary
from tercet.errors import ModelFolderError
from tercet.kernels.adjacency import RuleTable
from tercet.language.methods import TEXT_MODELS
from tercet.links.chances.assessor import Assessor
from tercet.links.chances.calibration import Calibration
from tercet.links.chances.classifier import Classifier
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
from tercet.links.shape import GraphShape
from tercet.storage.folder import Contents, damaged, read_folder, write_folder
from tercet.training.checkpoints import State, as_arrays, as_tensors

Tensors = Mapping[str, Tensor]

_RELATION = "relation."
_COLUMNS = ("label", "name", "description")
# The file that holds each retriever's tables.
_RETRIEVER_PARTS = ("weights", "second", "third", "fourth")


def save_model(
    folder: Path,
    predictor: Predictor,
    knowledge: Knowledge,
    description: Mapping[str, Any],
    schooling: Schooling,
) -> None:
    assessor, classifier = predictor.assessor, predictor.classifier
    parts: dict[str, Mapping[str, Any]] = {
        "weights": _tables(assessor.embedding.model),
        "facts": _facts(knowledge),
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
    if text := predictor.text:
        parts["text"], own = text.state()
        kind = next(name for name, kind in TEXT_MODELS.items() if kind is type(text))
        notes["text"] = {"kind": kind, "notes": own}
    if schooling:
        parts["questions"], notes["questions"] = schooling.state()
    names, types = knowledge.names, knowledge.types
    vocabularies = {"entities": names.entities, "relations": names.relations}
    vocabularies |= {"types": types.types} if types else {}
    labels = {part: table_of(vocabulary) for part, vocabulary in vocabularies.items()}
    write_folder(folder, Contents({**description, **notes}, as_arrays(parts), labels))


def table_of(vocabulary: Vocabulary) -> pa.Table:
    columns = vocabulary.labels, vocabulary.names, vocabulary.descriptions
    return pa.table({key: c for key, c in zip(_COLUMNS, columns, strict=True) if c is not None})


def _facts(knowledge: Knowledge) -> Tensors:
    ids = {"train": knowledge.train, "valid": knowledge.valid, "checks": knowledge.checks}
    ids["types"] = torch.from_numpy(knowledge.types.pairs) if knowledge.types else None
    facts = {name: values.int() for name, values in ids.items() if values is not None}
    return facts if knowledge.weights is None else facts | {"weights": knowledge.weights}


def _tables(model: Factorized) -> Tensors:
    tables = {"entity": model.entities} | {_RELATION + n: t for n, t in model.relations.items()}
    return {name: table.values for name, table in tables.items()}


def _add_rerank(rerank: Rerank, parts: dict[str, Mapping[str, Any]]) -> dict[str, Any]:
    retrieval = rerank.retrieval
    for part, retriever in zip(_RETRIEVER_PARTS, retrieval.retrievers, strict=False):
        parts[part] = _tables(retriever.model)
    if retrieval.rules is not None:
        parts["rules"] = retrieval.rules.table._asdict()
    if rerank.judge is not None and rerank.judge.weights:
        parts["judge"] = rerank.judge.weights
    return {
        "retrievers": [
            {"model": model_name(type(retriever.model)), "settings": asdict(retriever.settings)}
            for retriever in retrieval.retrievers
        ],
        "weights": list(retrieval.weights),
        "size": retrieval.size,
        "uses_types": retrieval.uses_types,
        "path_length": retrieval.rules and retrieval.rules.length,
    }


def load_model(
    folder: Path, custom: type[Factorized] | None, device: torch.device
) -> tuple[Predictor, Knowledge, Mapping[str, Any], Schooling]:
    contents = read_folder(folder)
    require_kind(folder, contents.description, "facts")
    try:
        description = contents.description
        parts = as_tensors(contents, device)
        knowledge = _knowledge(folder, contents, parts["facts"])
        if custom is not None and description["model"] in (*NAMED_METHODS, *MODELS):
            _saved_class(folder, description["model"], custom)
        alone = {**description, "model": description.get("embedding", description["model"])}
        entries = description.get("retrieval", {}).get("retrievers", [alone])
        retrievers = [
            _retriever(folder, entry, parts[part], custom, knowledge.shape)
            for part, entry in zip(_RETRIEVER_PARTS, entries, strict=False)
        ]
        if contents.version == 1:
            predictor = _with_probabilities(retrievers[0], knowledge)
        else:
            predictor = _predictor(contents, parts, retrievers, knowledge)
        schooling = Schooling()
        if "questions" in parts:
            schooling = Schooling.restored(State(parts["questions"], description["questions"]))
        return predictor, knowledge, description, schooling
    except (KeyError, TypeError, AttributeError, IndexError) as fault:
        raise damaged(folder, f"it lacks {fault}") from None


def vocabulary_of(kind: str, table: pa.Table) -> Vocabulary:
    texts = (table[c].combine_chunks() if c in table.column_names else None for c in _COLUMNS[1:])
    return Vocabulary(kind, table["label"].combine_chunks(), *texts)


def checked_ids(folder: Path, name: str, rows: Tensor, columns: Sequence[Vocabulary]) -> Tensor:
    """The compiled loops do not check their indexes."""
    rows = rows.long()
    if ((rows < 0) | (rows >= rows.new_tensor([len(v) for v in columns]))).any():
        raise damaged(folder, f"the ids in {name} do not fit its labels")
    return rows


def _knowledge(folder: Path, contents: Contents, facts: Tensors) -> Knowledge:
    def vocabulary(kind: str, part: str) -> Vocabulary:
        return vocabulary_of(kind, contents.tables[part])

    def ids(name: str, *vocabularies: Vocabulary) -> Tensor:
        return checked_ids(folder, name, facts[name], vocabularies)

    names = Names(vocabulary("entity", "entities"), vocabulary("relation", "relations"))
    types = None
    if "types" in facts:
        kinds = vocabulary("type", "types")
        types = EntityTypes(kinds, ids("types", names.entities, kinds).numpy(force=True))
    train, valid = (ids(name, *names.by_column) for name in ("train", "valid"))
    checks = ids("checks", *names.by_column) if "checks" in facts else None
    rejoined = contents.description.get("rejoined", False)
    return Knowledge(names, train, valid, rejoined, checks, facts.get("weights"), types)


def _retriever(
    folder: Path,
    entry: Mapping[str, Any],
    tables: Tensors,
    custom: type[Factorized] | None,
    shape: GraphShape,
) -> Retriever:
    kind, settings = _saved_class(folder, entry["model"], custom), Settings(**entry["settings"])
    relations = {name.removeprefix(_RELATION): v for name, v in tables.items() if name != "entity"}
    count, dim = tables["entity"].shape
    rows, wanted = shape.relations * (1 + settings.reciprocal), kind.new_relations(0, dim)
    shapes = {name: (rows, *values.shape[1:]) for name, values in wanted.items()}
    if count != shape.entities or shapes != {name: v.shape for name, v in relations.items()}:
        raise damaged(folder, f"its weights do not fit the model {entry['model']}")
    return Retriever(kind(tables["entity"], relations, settings.reciprocal), settings)


def _predictor(
    contents: Contents,
    parts: Mapping[str, Tensors],
    retrievers: list[Retriever],
    knowledge: Knowledge,
) -> Predictor:
    description, arrays = contents.description, contents.arrays
    gaps = Gaps(parts["gaps"], knowledge.index())
    rerank = classifier = rules = judge = None
    if entry := description.get("retrieval"):
        if entry["path_length"]:
            rules = Rules(entry["path_length"], RuleTable(**arrays["rules"]))
        mixture = entry["weights"], entry["size"], entry.get("uses_types", False)
        retrieval = Retrieval(retrievers, gaps.index, rules, *mixture)
        if "judge" in parts and (kind := METHODS[description["model"]].judge):
            judge = kind(parts["judge"], retrieval, gaps)
        rerank = Rerank(retrieval, judge, gaps)
    if "classifier" in description:
        classifier = Classifier(parts["classifier"], **description["classifier"])
    calibration = Calibration(**description["calibration"])
    assessor, text = Assessor(retrievers[0], rerank, gaps), None
    if entry := description.get("text"):
        state = State(parts["text"], entry["notes"])
        text = TEXT_MODELS[entry["kind"]].restored(state, knowledge.texts)
        assessor = text.attach(assessor)
    return Predictor(assessor, calibration, classifier, text)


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
    if name in MODELS or name in NAMED_METHODS:
        raise ModelFolderError(f"{folder} holds the model {name}. Load it without `model=`.")
    raise ModelFolderError(
        f"{folder} holds the model {name}, whose code is not part of Tercet. Load it from Python "
        f"with its class: tercet.load(path, model={str(name).removeprefix('custom:')})."
    )
