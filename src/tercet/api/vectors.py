"""Named vectors, in the formats that other tools read."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv, parquet

from tercet.api.knowledge import Knowledge
from tercet.errors import SettingError
from tercet.links.factorized import Factorized
from tercet.storage.files import free_path, written_whole

logger = logging.getLogger(__name__)

_SUFFIXES = {".parquet": "parquet", ".npz": "numpy", ".txt": "word2vec", ".vec": "word2vec"}
_NUMBERS_A_BLOCK = 1 << 20
_MOST_CHARACTERS = 1 << 29


class Vectors(NamedTuple):
    """`texts` has the `label` of each row of `values` and, if there are any, its `name`."""

    texts: dict[str, list[str]]
    values: NDArray[np.float32]

    @classmethod
    def of(cls, model: Factorized, knowledge: Knowledge, relations: bool) -> "Vectors":
        """A relation's vector is its rows for tail queries, flattened and joined."""
        vocabulary = knowledge.names.relations if relations else knowledge.names.entities
        ids = knowledge.in_use[relations].nonzero()[:, 0].numpy(force=True)
        tables = model.relations.values() if relations else [model.entities]
        rows = ids * (1 + (relations and model.reciprocal))
        parts = [table.values.numpy(force=True)[rows].reshape(len(rows), -1) for table in tables]
        texts = {"label": vocabulary.labels_of(ids).to_pylist()}
        if vocabulary.names is not None:
            texts["name"] = vocabulary.names_of(ids).to_pylist()
        return cls(texts, parts[0] if len(parts) == 1 else np.concatenate(parts, 1))

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, pd.Index(self.texts["label"], name="label"))

    def write(self, path: str | os.PathLike[str], format_: str | None, replace: bool) -> None:
        format_ = check_vector_path(path, format_, replace)
        with written_whole(path, replace=replace) as draft:
            _WRITERS[format_](self, draft)


def check_vector_path(path: str | os.PathLike[str], format_: str | None, replace: bool) -> str:
    """The format that will be written there."""
    suffix = Path(path).suffix.lower()
    format_ = (format_ or _SUFFIXES.get(suffix, "" if suffix else "projector")).lower()
    if format_ not in _WRITERS:
        raise SettingError(
            f"Give a name that ends in {', '.join(_SUFFIXES)}, or a folder for TensorBoard's "
            f"projector. Or name a format: {', '.join(_WRITERS)}."
        )
    free_path(path, replace=replace)
    return format_


def _write_parquet(vectors: Vectors, path: Path) -> None:
    rows = pa.FixedSizeListArray.from_arrays(vectors.values.ravel(), vectors.values.shape[1])
    parquet.write_table(pa.table({**vectors.texts, "vector": rows}), path, use_dictionary=False)


def _write_numpy(vectors: Vectors, path: Path) -> None:
    if any(
        max(map(len, texts)) * len(texts) > _MOST_CHARACTERS for texts in vectors.texts.values()
    ):
        raise SettingError("NumPy pads every label to the longest, which is too long. Use Parquet.")
    arrays: dict[str, Any] = {f"{key}s": np.array(texts) for key, texts in vectors.texts.items()}
    with path.open("wb") as file:
        np.savez(file, vectors=vectors.values, **arrays)


def _write_word2vec(vectors: Vectors, path: Path) -> None:
    labels = vectors.texts["label"]
    words = [re.sub(r"\s", "_", label) for label in labels]
    if len(set(words)) < len(words):
        logger.warning("The format has no spaces in words, so they are written as %s.", "%20")
        words = [re.sub(r"[\s%]", lambda found: quote(found[0]), label) for label in labels]
    elif words != labels:
        logger.warning("The format has no spaces in words, so they are written as underscores.")
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("{} {}\n".format(*vectors.values.shape))
        file.writelines(map("{} {}\n".format, words, _lines(vectors.values, " ")))


def _write_projector(vectors: Vectors, folder: Path) -> None:
    rows: list[Sequence[str]] = list(zip(*reversed(vectors.texts.values()), strict=True))
    # The projector expects a header only where there are several columns.
    header = [list(reversed(vectors.texts))] * (len(vectors.texts) > 1)
    files = {
        "tensors.tsv": _lines(vectors.values, "\t"),
        "metadata.tsv": ("\t".join(re.sub(r"[\t\r\n]", " ", c) for c in r) for r in header + rows),
        "projector_config.pbtxt": [
            'embeddings { tensor_name: "tercet" tensor_path: "tensors.tsv" '
            'metadata_path: "metadata.tsv" }'
        ],
    }
    folder.mkdir()
    for name, lines in files.items():
        with (folder / name).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(line + "\n" for line in lines)


def _lines(values: NDArray[np.float32], separator: str) -> Iterator[str]:
    """Arrow writes the shortest digits that read back exactly, and far faster than Python."""
    options = csv.WriteOptions(include_header=False, delimiter=separator)
    size = max(_NUMBERS_A_BLOCK // values.shape[1], 1)
    for start in range(0, len(values), size):
        columns, sink = values[start : start + size].T, pa.BufferOutputStream()
        csv.write_csv(pa.table(list(columns), [""] * len(columns)), sink, options)
        yield from sink.getvalue().to_pybytes().decode().splitlines()


_WRITERS = {
    "parquet": _write_parquet,
    "numpy": _write_numpy,
    "word2vec": _write_word2vec,
    "projector": _write_projector,
}
