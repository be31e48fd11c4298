"""Parting a graph into train, valid and test files."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.graph import KnowledgeGraph
from tercet.data.places import as_folder
from tercet.data.reading import Reader, ReadingOptions, Source
from tercet.errors import DataError, SettingError
from tercet.storage.files import free_path, written_whole


def split(
    data: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    valid: float = 0.1,
    test: float = 0.1,
    relation: str | None = None,
    seed: int = 0,
    **reading: Unpack[ReadingOptions],
) -> KnowledgeGraph:
    """The training graph, with the held-out shares as its `valid` and `test`.

    With a `relation`, the shares are of its facts alone. `output` is a new folder for the files.
    """
    if not all(isinstance(s, Real) and s >= 0 for s in (valid, test)) or not 0 < valid + test < 1:
        raise SettingError(
            f"valid and test must be shares that add up to between 0 and 1, not {valid} and {test}."
        )
    if not isinstance(seed, int) or seed < 0:
        raise SettingError(f"seed must be a whole number, zero or more, not {seed!r}.")
    if as_folder(data):
        raise DataError(f"{data} is a folder of splits already. Give one file.")
    if output is not None:
        free_path(output)
    whole = kept = Reader(**reading).graph(data)
    parts: dict[str, KnowledgeGraph] = {}
    for name, share in (("test", test), ("valid", valid / (1 - test))):
        if share:
            kept, parts[name] = kept.split(share, seed, relation)
    if output is not None:
        with written_whole(output) as folder:
            folder.mkdir()
            for name, part in {"train": kept, **parts}.items():
                _write_facts(part, folder / name, whole)
    return replace(kept, dropped=whole.dropped, valid=parts.get("valid"), test=parts.get("test"))


def _write_facts(graph: KnowledgeGraph, stem: Path, whole: KnowledgeGraph) -> None:
    """In the plainest form that reads back as it was: TSV, TSV with a header, or Parquet."""
    frame = graph.to_frame()
    if graph.false is not None:
        rows = [frame.assign(label=1), graph.false.to_frame().assign(label=-1)]
        frame = pd.concat(rows).fillna({"weight": 1})
    table, path = pa.Table.from_pandas(frame, preserve_index=False), stem.with_suffix(".tsv")
    lines = pc.binary_join_element_wise(*(c.cast(pa.string()) for c in table.columns), "\t")
    header = "\t".join(table.column_names) + "\n"
    for top in [""] * (table.num_columns == 3) + [header]:
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write(top)
            for start in range(0, len(lines), 1 << 16):
                file.write("\n".join(lines[start : start + (1 << 16)].to_pylist()) + "\n")
        with suppress(DataError), _quietly():
            known = () if stem.name == "train" else whole.relations
            back = Reader().graph(path, known=known)
            is_whole = back.dropped.keys() <= {"labelled false"}
            if is_whole and np.array_equal(back.ids_under(graph.names), graph.ids):
                return
    path.unlink()
    frame.to_parquet(stem.with_suffix(".parquet"), index=False)


@contextmanager
def _quietly() -> Iterator[None]:
    """Reading back would repeat the notices about the input."""
    logger = logging.getLogger("tercet")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
