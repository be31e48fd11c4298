"""Tables of reasons, which a notebook would else cut to a few characters."""

from typing import Any

import pandas as pd

from tercet.api.results import rows_of
from tercet.data.headers import ROLES
from tercet.pages.rendering import render

_MOST_ROWS = 30


class Reasons(pd.DataFrame):
    """What `explain` gives. Any table made from it is a plain DataFrame."""

    def _repr_html_(self) -> Any:
        return render("notebook", reasons=rows_of(self[:_MOST_ROWS]), note=_rest(self))


class Explained(pd.DataFrame):
    """Suggestions with their `reasons`."""

    def _repr_html_(self) -> Any:
        rows = [
            row | {role: row.pop(f"{role}_name", row.get(role)) for role in ROLES if role in row}
            for row in rows_of(self[:_MOST_ROWS])
        ]
        return render("notebook", rows=rows, note=_rest(self))


def _rest(frame: pd.DataFrame) -> str:
    return f"And {len(frame) - _MOST_ROWS:,} more." * (len(frame) > _MOST_ROWS)
