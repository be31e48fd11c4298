"""The one reader, for every kind of input."""

import codecs
import logging
import os
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd
import pyarrow as pa

from tercet.data.cells import Cells
from tercet.data.formats.files import RDF, Dialect, file_cells, kind_of
from tercet.data.formats.objects import object_cells
from tercet.data.formats.records import Expected
from tercet.data.graph import KnowledgeGraph
from tercet.data.layout import Columns, parse_columns
from tercet.data.places import as_folder, existing_file, find_split, required_split
from tercet.data.rows import Choices, Rows, rows_from
from tercet.errors import DataError, unknown_option

logger = logging.getLogger(__name__)

Source = str | os.PathLike[str] | pd.DataFrame | KnowledgeGraph | Iterable[Any]

SAMPLE_GRAPH = Path(__file__).with_name("sample") / "geography.tsv"

_PYKEEN_SPLITS = {"train": "training", "valid": "validation", "test": "testing"}


class ReadingOptions(TypedDict, total=False):
    """What settles a file that could be read in several ways. docs/input.md explains each."""

    columns: Columns | None
    header: bool | None
    separator: str | None
    encoding: str | None
    weight: str | int | None
    sheet: str | None
    literals: bool | None


class Reader:
    def __init__(self, **options: Unpack[ReadingOptions]) -> None:
        for name in options:
            if name not in (known := ReadingOptions.__annotations__):
                raise unknown_option(name, known)
        weight, encoding = options.get("weight"), options.get("encoding") or "utf-8"
        self.choices = Choices(
            parse_columns(options.get("columns")),
            options.get("header"),
            None if weight is None else str(weight),
        )
        try:
            "".encode(encoding := codecs.lookup(encoding).name)
        except LookupError:
            raise DataError(f"There is no encoding called {encoding!r}.") from None
        self.dialect = Dialect(
            options.get("separator"), encoding, options.get("sheet"), bool(options.get("literals"))
        )

    def graph(
        self,
        source: Source,
        splits: Sequence[str] = ("valid", "test"),
        known: Container[str] = (),
        *,
        needs_true: bool = True,
    ) -> KnowledgeGraph:
        """Of a folder, only `train` and the named `splits` are opened. `known` are relations."""
        if isinstance(source, KnowledgeGraph):
            return source
        train = _split_of(source, "train", required=True) or source
        graph = self._one_graph(train, known, needs_true)
        others: dict[str, Any] = {
            split: self._one_graph(part, graph.relations)
            for split in splits
            if (part := _split_of(source, split)) is not None
        }
        return replace(graph, **others)

    def test_graph(self, source: Source, relations: Container[str]) -> KnowledgeGraph:
        """The facts of `source`, or its test split where it has splits."""
        if isinstance(source, KnowledgeGraph):
            return source.test or source
        return self._one_graph(_split_of(source, "test", required=True) or source, relations)

    def rows(self, source: Source, relations: Container[str] = ()) -> Rows:
        """Knowing some `relations` helps to tell a first fact from a header."""
        if isinstance(source, KnowledgeGraph):
            return rows_from(self.cells(source.to_frame()), Choices(), relations)
        return rows_from(self.cells(source), self.choices, relations)

    def cells(self, source: Source, fewest: int = 2) -> Cells:
        if isinstance(source, str | os.PathLike):
            expected = Expected(self.choices.named, fewest)
            return file_cells(existing_file(source), self.dialect, expected)
        return object_cells(source, fewest)

    def _one_graph(
        self, source: Source, relations: Container[str] = (), needs_true: bool = True
    ) -> KnowledgeGraph:
        rows = self.rows(source, relations)
        # Arrow would otherwise keep the memory of the text for the whole of training.
        pa.default_memory_pool().release_unused()
        # An RDF document is well formed with no triples, or with literals alone.
        is_rdf = isinstance(source, str | os.PathLike) and kind_of(Path(source)) in RDF
        lacks_true = needs_true and rows.is_true is not None and not rows.is_true.any()
        if not is_rdf and (lacks_true or not len(rows)):
            raise DataError(f"{rows.source} holds no {'true ' if len(rows) else ''}facts.")
        graph = KnowledgeGraph.from_rows(rows)
        _warn_of_odd_labels(graph)
        return graph


def _warn_of_odd_labels(graph: KnowledgeGraph) -> None:
    for names in (graph.entities, graph.relations):
        if twins := names.case_twins():
            logger.warning(
                "%d %s names differ from another only in letter case or Unicode form, such as %r "
                "and %r. They count as different.",
                len(twins),
                names.kind,
                *twins[:2],
            )
    if len(graph) and all(label[0] == label[-1] == '"' for label in graph.relations):
        logger.warning(
            "Labels such as %s keep their quotes, which only CSV takes for syntax. If you do not "
            "want them, save the file without, or as CSV.",
            graph.relations[0],
        )


def _split_of(source: Any, split: str, *, required: bool = False) -> Any:
    """One split of a folder or of a PyKEEN data set. None where there is none."""
    if (folder := as_folder(source)) is not None:
        return required_split(folder, split) if required else find_split(folder, split)
    has_splits = hasattr(type(source), "factory_dict")
    return getattr(source, _PYKEEN_SPLITS[split]) if has_splits else None
