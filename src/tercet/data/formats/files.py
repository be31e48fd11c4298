"""Which reader a file gets, by the end of its name."""

from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from pyarrow import parquet

from tercet.data.cells import Cells
from tercet.data.formats.delimited import read_delimited
from tercet.data.formats.frames import table_cells
from tercet.data.formats.json_lines import read_json_lines
from tercet.data.formats.objects import network_cells
from tercet.data.formats.rdf import read_rdf
from tercet.data.formats.records import Expected
from tercet.data.formats.spreadsheets import read_spreadsheet
from tercet.data.formats.text import Text
from tercet.errors import DataError, SettingError

RDF = (".nt", ".ttl")
_COMPRESSED = (".gz", ".bz2", ".zst")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Dialect(NamedTuple):
    """How the user says that a file is written."""

    separator: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    literals: bool = False


def kind_of(path: Path) -> str:
    """The file's suffix, under any that says how it is compressed."""
    return (path.with_suffix("") if path.suffix in _COMPRESSED else path).suffix.lower()


def file_cells(path: Path, dialect: Dialect, expected: Expected) -> Cells:
    kind = kind_of(path)
    if dialect.sheet is not None and kind not in _WORKBOOKS:
        raise SettingError(f"sheet has no effect, since {path} is not a workbook.")
    try:
        if kind in (".parquet", ".pq"):
            return table_cells(parquet.ParquetFile(path).read(), str(path))
        if kind in _WORKBOOKS:
            return read_spreadsheet(path, dialect.sheet, expected)
        if kind in (".jsonl", ".ndjson", ".json"):
            return read_json_lines(Text(path, dialect.encoding))
        if kind in RDF:
            return read_rdf(path, kind == ".ttl", dialect.literals)
        if kind in (".graphml", ".gexf"):
            return _read_network(path, kind)
        return read_delimited(path, dialect.separator, dialect.encoding, expected)
    except (OSError, UnicodeError, pa.ArrowException) as fault:
        raise DataError(f"{path} cannot be read: {fault}") from None


def _read_network(path: Path, kind: str) -> Cells:
    import networkx  # It is slow to import.

    try:
        graph = networkx.read_gexf(path) if kind == ".gexf" else networkx.read_graphml(path)
    except (networkx.NetworkXError, ParseError, ValueError, KeyError) as fault:
        raise DataError(f"{path} cannot be read as {kind[1:].upper()}: {fault}") from None
    if graph.is_multigraph():
        # The keys are the edges' ids.
        graph = type(graph)(list(graph.edges(data=True)))
    return network_cells(graph, str(path))
