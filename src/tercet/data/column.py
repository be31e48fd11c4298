"""A column of text, kept as its distinct labels and a code for each row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Marks = NDArray[np.bool_]


def as_label(value: Any) -> str:
    """The text that stands for a value. A missing one is ''."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    # Spreadsheets, and pandas in a column that has gaps, turn whole numbers into floats.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


@dataclass(frozen=True)
class Column:
    """Every one of the `labels` occurs, so a question about them costs nothing for each row."""

    labels: pa.Array
    codes: NDArray[np.int32]

    @classmethod
    def of(cls, values: pa.Array | pa.ChunkedArray) -> "Column":
        """From values of any type, with no space around them."""
        kind = values.type
        if pa.types.is_dictionary(kind):
            if pa.types.is_string_view(kind.value_type):
                kind = pa.dictionary(kind.index_type, pa.large_string())
            return cls.of(values.cast(kind).cast(kind.value_type))
        if not len(values) or pa.types.is_nested(kind) or pa.types.is_null(kind):
            return cls.of_values(values.to_pylist())
        if pa.types.is_string_view(kind):
            values = values.cast(pa.large_string())
        coded = cls._coded(values)
        if pa.types.is_integer(kind) or "string" in str(kind):
            return coded.renamed(pc.utf8_trim_whitespace(coded.labels.cast(pa.string())))
        return coded.renamed(pa.array(map(as_label, coded.labels.to_pylist()), pa.string()))

    @classmethod
    def of_values(cls, values: Iterable[Any]) -> "Column":
        return cls._coded(pa.array(map(as_label, values), pa.string()))

    @classmethod
    def repeating(cls, label: str, count: int) -> "Column":
        return cls(pa.array([label][:count], pa.string()), np.zeros(count, np.int32))

    @classmethod
    def _coded(cls, values: pa.Array | pa.ChunkedArray) -> "Column":
        coded = values.dictionary_encode("encode")
        # The chunks of one encoding share their dictionary.
        chunks = coded.chunks if isinstance(coded, pa.ChunkedArray) else [coded]
        return cls(chunks[-1].dictionary, np.concatenate([c.indices.to_numpy() for c in chunks]))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str:
        return str(self.labels[int(self.codes[row])].as_py())

    def text(self) -> pa.Array:
        return self.labels.take(self.codes)

    def renamed(self, labels: pa.Array) -> "Column":
        """With another text for each label. Those that become equal are merged."""
        if labels.equals(self.labels) and not labels.null_count:
            return self
        merged = self._coded(labels.fill_null(""))
        return Column(merged.labels, merged.codes[self.codes])

    def take(self, rows: NDArray[Any] | slice) -> "Column":
        codes, is_used = self.codes[rows], np.zeros(len(self.labels), bool)
        is_used[codes] = True
        if is_used.all():
            return Column(self.labels, codes)
        return Column(self.labels.filter(is_used), (is_used.cumsum(dtype=np.int32) - 1)[codes])

    def where(self, chosen: pa.Array) -> Marks:
        """The rows whose label is marked in `chosen`."""
        marks = chosen.to_numpy(zero_copy_only=False)
        return np.asarray(marks[self.codes]) if marks.any() else np.zeros(len(self), bool)

    def equals(self, label: str) -> Marks:
        return self.where(pc.equal(self.labels, label))

    def among(self, words: Sequence[str]) -> Marks:
        """The rows that hold one of these lower-case words, in any letter case."""
        return self.where(pc.is_in(pc.utf8_lower(self.labels), pa.array(words)))

    def only_has(self, words: Sequence[str]) -> bool:
        is_few = len(self.labels) <= 4 * len(words)
        return is_few and {label.lower() for label in self.labels.to_pylist()} <= set(words)

    def share_among(self, labels: pa.Array) -> float:
        """The share of this column's distinct labels that are among others."""
        return float(pc.mean(pc.is_in(self.labels, labels)).as_py() or 0)
