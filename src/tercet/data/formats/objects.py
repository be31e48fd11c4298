"""Other libraries' objects, to cells. Those libraries are never imported here."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tercet.data.cells import Cells
from tercet.data.column import Column, as_label
from tercet.data.formats.frames import frame_cells, row_cells, table_cells
from tercet.data.headers import WEIGHT_NAMES, folded
from tercet.errors import DataError

logger = logging.getLogger(__name__)


def object_cells(source: Any, fewest: int) -> Cells:
    """`fewest` is the number of columns that a row needs."""
    if isinstance(source, pd.DataFrame):
        return frame_cells(source)
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):
        source = source.collect()
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return table_cells(pa.table(source))
    if hasattr(source, "is_multigraph"):
        return network_cells(source, "the graph")
    if hasattr(source, "mapped_triples"):
        has_labels = hasattr(source, "entity_to_id")
        return row_cells(source.triples if has_labels else as_array(source.mapped_triples), fewest)
    if hasattr(source, "edge_stores"):
        return _pyg_cells(source)
    if isinstance(source, tuple) and len(source) == 2 and _is_edge_index(source[0]):
        return table_cells(_edge_table(source[0], relation=source[1]), "edge_index")
    if _is_edge_index(source):
        return table_cells(_edge_table(source), "edge_index")
    if isinstance(source, Iterable) and not isinstance(source, Mapping):
        return row_cells(as_array(source) if hasattr(source, "numpy") else source, fewest)
    raise DataError(f"Expected a path, a DataFrame, a graph or triples, not {source!r:.80}.")


def network_cells(graph: Any, source: str) -> Cells:
    """A NetworkX graph. An undirected edge is a row each way."""
    if lone := sum(not degree for _, degree in graph.degree):
        logger.warning("%s: nodes without an edge are left out: %d", source, lone)
    if graph.is_multigraph():
        # Keys count parallel edges, unless they are text.
        keyed = graph.edges(keys=True, data=True)
        edges = [(u, v, {"key": k} | d if isinstance(k, str) else d) for u, v, k, d in keyed]
    else:
        edges = list(graph.edges(data=True))
    if not graph.is_directed():
        edges += [(tail, head, data) for head, tail, data in edges if head != tail]
    keys = list(dict.fromkeys(key for *_, data in edges for key in data))
    columns = [Column.of_values(edge[end] for edge in edges) for end in (0, 1)]
    for key in keys:
        usual = 1 if folded(str(key)) in WEIGHT_NAMES else ""
        columns.append(Column.of_values(data.get(key, usual) for *_, data in edges))
    names = ["head", "tail", *map(as_label, keys)]
    return Cells(source, columns, lambda i: f"{source}, edge {edges[i][:2]}", names)


def _is_edge_index(source: Any) -> bool:
    shape = list(getattr(source, "shape", ()))
    if len(shape) != 2 or shape[0] != 2 or "int" not in str(source.dtype):
        return False
    # NumPy's small arrays are rows.
    return hasattr(source, "numpy") or shape[1] > 4


def as_array(values: Any) -> Any:
    return values.numpy(force=True) if hasattr(values, "numpy") else np.asarray(values)


def _edge_table(index: Any, **others: Any) -> pa.Table:
    heads, tails = as_array(index)
    given = {name: as_array(values) for name, values in others.items() if values is not None}
    if any(values.shape != heads.shape for values in given.values()):
        raise DataError("edge_type and edge_weight need one value for each edge of edge_index.")
    return pa.table({"head": heads, "tail": tails, **given})


def _pyg_cells(data: Any) -> Cells:
    """In a HeteroData, ids start from 0 for each kind of node, so a label is "kind:id"."""
    tables = []
    is_mixed = hasattr(data, "edge_items")
    for kinds, store in data.edge_items() if is_mixed else [(None, data.edge_stores[0])]:
        if "edge_index" not in store:
            continue
        extras = {"relation": store.get("edge_type"), "weight": store.get("edge_weight")}
        frame = _edge_table(store["edge_index"], **extras).to_pandas()
        if kinds:
            ends = (
                f"{kinds[n]}:" + frame[end].astype(str) for n, end in ((0, "head"), (2, "tail"))
            )
            frame = frame.assign(head=next(ends), tail=next(ends), relation=kinds[1])
        tables.append(frame)
    if not tables:
        raise DataError("The graph has no edge_index.")
    return frame_cells(pd.concat(tables, ignore_index=True).fillna({"weight": 1}))
