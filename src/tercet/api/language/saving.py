"""A language model's folder. Where its architecture is the backbone's, transformers opens it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tercet.api.kinds import require_kind
from tercet.api.saving import checked_ids, table_of, vocabulary_of
from tercet.data.graph import Names
from tercet.language.aware.background import Background
from tercet.language.aware.encoder import Encoder
from tercet.language.aware.labeller import Labeller, Question
from tercet.language.aware.methods import METHODS
from tercet.language.backbone import Backbone
from tercet.language.checkpoint import TOKENIZER_FILES
from tercet.storage.folder import Contents, damaged, read_folder, write_folder
from tercet.training.checkpoints import as_arrays, as_tensor, as_tensors, from_tensor
from tercet.training.modules import seeded

_INDEX = "model.safetensors.index.json"
# The last would outrank the index.
COMPANIONS = ("config.json", _INDEX, *TOKENIZER_FILES, "model.safetensors")


class Parts(NamedTuple):
    """`description` has the method's name under "model", and the record under "training"."""

    encoder: Encoder
    labeller: Labeller | None
    tokenizer_files: Mapping[str, str]
    description: Mapping[str, Any]


def save_parts(folder: Path, parts: Parts) -> None:
    encoder, labeller, tokenizer_files, description = parts
    backbone, injection = encoder.backbone, encoder.injection
    weights = backbone.state(with_head=backbone.has_head)
    arrays = {
        "model": weights,
        "text": {"recipe": weights.pop("recipe"), "files": as_tensor(tokenizer_files)},
    }
    described, tables = {**description, "task": "language", "head": backbone.has_head}, {}
    if injection:
        graph = injection.background
        own = {"train": graph.facts.int(), "aliases": as_tensor(graph.aliases)}
        arrays["facts"] = own | ({} if graph.vectors is None else {"vectors": graph.vectors})
        arrays["injection"] = injection.state_dict()
        # Descriptions play no part from here on.
        tables = {
            "entities": table_of(graph.names.entities.described(None)),
            "relations": table_of(graph.names.relations),
        }
    if labeller:
        arrays["labeller"], described["question"] = (
            labeller.head.state_dict(),
            labeller.question._asdict(),
        )

    def companions(files: Mapping[str, str]) -> dict[str, str]:
        if injection and injection.uses_vectors:
            return {}
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, files["model"])}
        return {
            "config.json": backbone.network.config.to_json_string(),
            _INDEX: json.dumps(index),
            **tokenizer_files,
        }

    write_folder(folder, Contents(described, as_arrays(arrays), tables, companions=companions))


def load_parts(folder: Path, device: torch.device) -> Parts:
    contents = read_folder(folder)
    require_kind(folder, description := dict(contents.description), "language")
    try:
        arrays, injection, labeller = as_tensors(contents, device), None, None
        weights = arrays["model"] | {"recipe": arrays["text"]["recipe"]}
        backbone = Backbone.restored(weights, with_head=description["head"])
        with seeded(0, device):
            if "injection" in arrays and (kind := METHODS[description["model"]].injection):
                injection = kind(backbone, _background(folder, contents, arrays["facts"])).to(
                    device
                )
                injection.load_state_dict(arrays["injection"])
            encoder = Encoder(backbone, injection)
            if "labeller" in arrays:
                labeller = Labeller(encoder, Question(**description.pop("question")))
                labeller.head.load_state_dict(arrays["labeller"])
        return Parts(encoder, labeller, from_tensor(arrays["text"]["files"]), description)
    except (KeyError, TypeError, RuntimeError) as fault:
        raise damaged(folder, f"its parts do not fit: {fault}") from None


def _background(folder: Path, contents: Contents, arrays: Mapping[str, Tensor]) -> Background:
    tables = contents.tables
    names = Names(
        vocabulary_of("entity", tables["entities"]), vocabulary_of("relation", tables["relations"])
    )
    facts = checked_ids(folder, "train", arrays["train"], names.by_column)
    aliases = [(entity, alias) for entity, alias in from_tensor(arrays["aliases"])]
    return Background(names, facts, arrays.get("vectors"), aliases)
