"""What reports of figures share."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Figures(Mapping[str, Any]):
    """A dataclass whose fields can also be read as keys."""

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))


def rows_of(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    """As JSON takes them."""
    names, columns = list(map(str, frame.columns)), (column.tolist() for _, column in frame.items())
    return [
        dict(zip(names, map(_none_for_nan, values), strict=True))
        for values in zip(*columns, strict=True)
    ]


def _none_for_nan(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value
