"""DataFrames, Arrow tables and iterables of rows, to cells."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.errors import DataError


def frame_cells(frame: pd.DataFrame) -> Cells:
    if any(name is not None for name in frame.index.names) and frame.shape[1] < 3:
        frame = frame.reset_index(allow_duplicates=True)
    columns = [_series_column(frame.iloc[:, number]) for number in range(frame.shape[1])]
    is_named = any(isinstance(name, str) for name in frame.columns)
    names = [str(name) for name in frame.columns] if is_named else None
    return Cells("the DataFrame", columns, lambda i: f"the DataFrame, row {frame.index[i]}", names)


def table_cells(table: pa.Table, source: str = "the table") -> Cells:
    kept = [n for n, name in enumerate(table.column_names) if not name.startswith("__index_level_")]
    columns, names = [Column.of(table[n]) for n in kept], [table.column_names[n] for n in kept]
    return Cells(source, columns, lambda i: f"{source}, row {i + 1}", names)


def row_cells(rows: Iterable[Any], fewest: int) -> Cells:
    if isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.kind in "iu":
        columns = [Column.of(pa.array(column)) for column in rows.T]
        return Cells("the array", columns, lambda i: f"row {i} of the array")
    listed = list(rows)
    if listed and all(isinstance(row, Mapping) for row in listed):
        return frame_cells(pd.DataFrame(listed, dtype=object))
    for number, row in enumerate(listed):
        is_row = hasattr(row, "__len__") and not isinstance(row, str | bytes | Mapping | Set)
        if not is_row or len(row) < fewest or len(row) != len(listed[0]):
            raise DataError(
                f"Item {number} of the list is {row!r:.120}. Give a list of rows, such as (head, "
                "relation, tail), all of one length."
            )
    columns = [Column.of_values(column) for column in zip(*listed, strict=True)]
    return Cells("the list", columns, lambda i: f"item {i} of the list")


def _series_column(values: "pd.Series[Any]") -> Column:
    kinds = values.cat.categories if isinstance(values.dtype, pd.CategoricalDtype) else values
    if pd.api.types.infer_dtype(kinds) == "string" or pd.api.types.is_integer_dtype(kinds):
        return Column.of(pa.array(values, from_pandas=True))
    return Column.of_values(values.tolist())
