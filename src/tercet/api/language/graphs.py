"""From what a user gives to the graph behind a text, with a vector for each entity."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from tercet.api.kinds import kind_in
from tercet.api.model import Model
from tercet.api.networks.embedding import NodeVectors
from tercet.api.networks.model import NetworkModel, load_network
from tercet.api.sources import as_model, facts_of, is_model_folder
from tercet.data.graph import Names
from tercet.data.reading import Reader
from tercet.data.side import with_descriptions, with_names
from tercet.data.word_files import as_key, read_word_vectors
from tercet.errors import DataError
from tercet.kernels.adjacency import Array
from tercet.language.aware.background import Background

logger = logging.getLogger(__name__)


def background_of(
    graph: Any, reader: Reader, names: Any = None, descriptions: Any = None
) -> Background:
    """A model brings its names, descriptions and aliases."""
    graph = as_model(graph) if is_model_folder(graph) else graph
    known, facts = facts_of(graph, reader)
    pairs = graph._asker.schooling.aliases if isinstance(graph, Model) else ()
    aliases = [
        (known.entities.id_of(label), alias) for label, alias in pairs if label in known.entities
    ]
    return Background(described(known, names, descriptions, reader), facts.cpu(), None, aliases)


def described(known: Names, names: Any, descriptions: Any, reader: Reader) -> Names:
    if descriptions is not None:
        known = with_descriptions(known, descriptions, reader.dialect.encoding)
    return known if names is None else with_names(known, names, reader.dialect.encoding)


def opened(entities: Any) -> Any:
    """The model in a folder. Anything else stays as it is."""
    if not is_model_folder(entities):
        return entities
    return (
        load_network(entities, device="cpu")
        if kind_in(Path(entities)) == "network"
        else as_model(entities)
    )


def named_as(background: Background, entities: Any, reader: Reader) -> Background:
    """A graph that has no names takes those of the model that its vectors come from."""
    if background.names.entities.names is not None or not isinstance(entities, Model):
        return background
    own, theirs = background.names.by_column[:2], entities._knowledge.names.by_column[:2]
    names = {
        label: name
        for mine, other in zip(own, theirs, strict=True)
        if other.names is not None
        for label, name in zip(other, other.names.to_pylist(), strict=True)
        if name and label in mine
    }
    return replace(background, names=described(background.names, names or None, None, reader))


def with_vectors(background: Background, entities: Any, reader: Reader) -> Background:
    """They are centred, and scaled so that a typical number is about 1."""
    labels = background.names.entities.labels
    values, rows = _rows_for(labels, entities, reader.dialect.encoding)
    if not (is_found := rows >= 0).any():
        raise DataError(
            "No entity of the graph has a vector. Give --entities a model of this graph."
        )
    if not is_found.all():
        logger.warning("Entities with no vector, which are never linked: %d", (~is_found).sum())
    found = torch.tensor(values[rows[is_found]], dtype=torch.float32)
    found -= found.mean(0) * (len(found) > 1)
    vectors = torch.zeros(len(labels), found.shape[1])
    vectors[torch.from_numpy(is_found)] = found / found.square().mean().sqrt().clamp(min=1e-12)
    return replace(background, vectors=vectors)


def _rows_for(labels: pa.Array, source: Any, encoding: str) -> tuple[Array, Array]:
    """Vectors, and each label's row among them or -1."""
    wanted = labels.to_pylist()
    if isinstance(source, NodeVectors):
        source = source.vectors
    elif isinstance(source, Model | NetworkModel):
        source = source.vectors() if isinstance(source, Model) else source.embed()
    if isinstance(source, pd.DataFrame):
        source = source[~source.index.duplicated()]
        return source.to_numpy(np.float32), source.index.astype(str).get_indexer(wanted)
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        as_model(source)  # It says what the folder lacks.
    keys = list(map(as_key, wanted))
    words, values = read_word_vectors(source, set(keys), encoding)
    return values, pd.Index(words.to_pylist()).get_indexer(keys)
