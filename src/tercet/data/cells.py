"""A table of text cells, before anything is known of what its columns mean."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from tercet.data.column import Column, Marks


@dataclass(frozen=True)
class Cells:
    """Equally long columns.

    `place(i)` names row i for a message. `names` is None when a header, if there is one, is still
    among the rows. `skipped` counts rows left out so far, by reason. `is_typed` is set for text
    files and spreadsheets, which people write titles, headers and comments in.
    """

    source: str
    columns: list[Column]
    place: Callable[[int], str]
    names: list[str] | None = None
    is_typed: bool = False
    skipped: Counter[str] = field(default_factory=Counter)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def filled(self) -> list[int]:
        """The positions of the columns that are not blank throughout."""
        return [n for n, column in enumerate(self.columns) if not column.only_has([""])]

    def row(self, number: int) -> list[str]:
        return [column[number] for column in self.columns]

    def rows_equal_to(self, row: Sequence[str]) -> Marks:
        return reduce(np.logical_and, map(Column.equals, self.columns, row))

    def count(self, label: str, positions: Sequence[int]) -> int:
        """How often a label occurs in these columns."""
        return sum(int(self.columns[n].equals(label).sum()) for n in positions)

    def without(self, unwanted: Marks, reason: str) -> "Cells":
        if not unwanted.any():
            return self
        wanted, place = ~unwanted, self.place
        return replace(
            self,
            columns=[column.take(wanted) for column in self.columns],
            place=lambda row: place(int(np.flatnonzero(wanted)[row])),
            skipped=self.skipped + Counter({reason: int(unwanted.sum())}),
        )

    def without_empty_rows(self) -> "Cells":
        return self.without(self.rows_equal_to([""] * len(self.columns)), "empty") if self else self

    def with_header(self) -> "Cells":
        """With the first row as the names."""
        names = self.row(0)
        cells = self.without(self.rows_equal_to(names), "repeated header")
        return replace(cells, names=names, skipped=cells.skipped - Counter({"repeated header": 1}))
