"""JSON Lines, to cells."""

import json
import re
from collections import Counter
from typing import Any

import numpy as np

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.data.formats.text import Text
from tercet.errors import DataError

_MOST_KEYS = 1000


def read_json_lines(text: Text) -> Cells:
    """A line is an object or a list. One JSON list of those is read too."""
    text.require_encoding()
    values, places, skipped = json_values(text)
    kinds = [row.get("type") if isinstance(row, dict) else None for row in values]
    is_apoc = "relationship" in kinds
    if is_apoc:
        values = [_from_apoc(row) for row in values]
    for row, place in zip(values, places, strict=True):
        if not isinstance(row, dict | list) or type(row) is not type(values[0]):
            raise DataError(
                f"{text.path}, {place}: expected an object or a list like the other rows, such as "
                f'{{"head": "a", "relation": "r", "tail": "b"}}, but found {row!r:.80}.'
            )
    rows = [row if isinstance(row, dict) else dict(enumerate(row)) for row in values]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    if len(keys) > _MOST_KEYS:
        raise DataError(f"{text.path} has more than {_MOST_KEYS:,} keys. Give one fact a line.")
    columns = [Column.of_values(_plain(row.get(key)) for row in rows) for key in keys]
    names = list(map(str, keys)) if values and isinstance(values[0], dict) else None
    cells = Cells(
        str(text.path), columns, lambda i: f"{text.path}, {places[i]}", names, False, skipped
    )
    return cells.without(np.array([is_apoc and kind == "node" for kind in kinds], bool), "node")


def json_values(text: Text) -> tuple[list[Any], list[str], Counter[str]]:
    """The rows, the place of each, and the count of empty lines."""
    lines = list(text.lines())
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if filled and re.match(r"\s*\[\s*[\[{]", "".join(line for _, line in filled[:2])):
        items = _parsed(text, 1, "".join(lines))
        return items, [f"item {number + 1}" for number in range(len(items))], Counter()
    values = [_parsed(text, number, line) for number, line in filled]
    return values, [f"line {n}" for n, _ in filled], +Counter({"empty": len(lines) - len(filled)})


def _parsed(text: Text, first_line: int, content: str) -> Any:
    try:
        return json.loads(content.rstrip())
    except (ValueError, RecursionError) as fault:
        line = first_line + getattr(fault, "lineno", 1) - 1
        reason = getattr(fault, "msg", "it is nested too deeply or holds too long a number")
        raise DataError(f"{text.path}, line {line}: this is not JSON: {reason}.") from None


def _from_apoc(row: Any) -> Any:
    """In Neo4j's export, `type` tells relationships from nodes, and `label` is the relation."""
    if not isinstance(row, dict) or not {"start", "end", "label"} <= row.keys():
        return {} if isinstance(row, dict) and row.get("type") == "node" else row
    facts = {"head": row["start"], "relation": row["label"], "tail": row["end"]}
    return dict(row.get("properties") or {}) | facts


def _plain(value: Any) -> Any:
    """A node that is written as an object is known by its id."""
    return value.get("id", value) if isinstance(value, dict) else value
