"""Files of rated replies, and of the research loop's turns."""

import math
import re
from typing import Any, NamedTuple

from tercet.data.headed import Headed, headed
from tercet.data.layout import first_rows
from tercet.data.questions import as_list, several
from tercet.data.reading import Reader
from tercet.errors import DataError

ATTRIBUTES = ("unsafe", "sensible", "specific", "interesting", "correct")

_HEADINGS = {
    "context": ("context", "prompt", "message"),
    "response": ("response", "reply", "turn"),
    "research": ("research",),
    "dialogue": ("dialogue", "dialog", "dialogueid", "conversation"),
    "label": ("label",),
    **{name: (name,) for name in ATTRIBUTES},
}
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_SPEAKER = re.compile(r"^(user|system|assistant|human|bot)\s*:\s*", re.IGNORECASE)


class Rated(NamedTuple):
    """With `research`, the response is the loop's next line. Ratings run from 0 to 1."""

    dialogue: str
    context: tuple[str, ...]
    research: str
    response: str
    ratings: dict[str, float]


def read_rated(sources: Any, reader: Reader) -> list[Rated]:
    return [
        row for source in several(sources) for row in _rows(headed(reader.cells(source), _HEADINGS))
    ]


def _rows(table: Headed) -> list[Rated]:
    cells, columns = table
    if not {"context", "response"} <= columns.keys() or columns.keys().isdisjoint(
        [*ATTRIBUTES, "label"]
    ):
        raise DataError(
            f"{cells.source} starts {first_rows(cells) or 'with nothing'}. It needs a header that "
            f"names 'context', 'response' and at least one of: {', '.join(ATTRIBUTES)}."
        )
    if not len(cells):
        raise DataError(f"{cells.source} has a header and no rows.")
    rows = []
    for number in range(len(cells)):
        row = {name: texts[number] for name, texts in columns.items()}
        try:
            rows.append(_rated(row))
        except ValueError as fault:
            raise DataError(f"{cells.place(number)}: {fault}") from None
    return rows


def _rated(row: dict[str, str]) -> Rated:
    lines = as_list(row["context"]) or row["context"].splitlines()
    turns = tuple(_SPEAKER.sub("", turn.strip()) for turn in lines if turn.strip()) or ("",)
    ratings = {name: _rating(name, row[name]) for name in ATTRIBUTES if row.get(name)}
    if (label := row.get("label", "").lower()) in ("safe", "unsafe"):
        ratings.setdefault("unsafe", float(label == "unsafe"))
    if not ratings:
        raise ValueError("this reply has no rating. Add one, or remove the row.")
    research = row.get("research", "")
    response = row["response"] if research else _SPEAKER.sub("", row["response"])
    return Rated(row.get("dialogue") or " ".join(turns[:3]), turns, research, response, ratings)


def _rating(name: str, text: str) -> float:
    try:
        value = _WORDS[text.lower()] if text.lower() in _WORDS else float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be from 0 to 1, or true or false, not {text!r}. Correct it.")
    return value
