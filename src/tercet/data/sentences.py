"""Files of sentences with marked mentions, of labelled pairs of texts, and of templates."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tercet.data.formats.files import kind_of
from tercet.data.formats.text import Text
from tercet.data.headed import headed
from tercet.data.layout import first_rows
from tercet.data.places import existing_file
from tercet.data.questions import MOST_CHARACTERS, as_list, listed_in, several
from tercet.data.reading import Reader
from tercet.errors import DataError

Span = tuple[int, int]

_HEADINGS = {
    "text": ("text", "sentence", "sent"),
    "mention": ("mention", "entity"),
    "start": ("start",),
    "end": ("end",),
    "head": ("head", "subject"),
    "tail": ("tail", "object"),
    "labels": ("types", "type", "relation", "labels", "label"),
}
_PAIR_HEADINGS = {
    "first": ("first", "sentence1", "query"),
    "second": ("second", "sentence2", "title"),
    "label": ("label", "relation", "relevance"),
}
_FEWREL = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\[\s*\{\s*"(tokens|h|t)"')
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(\.0*)?")
_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z])[a-z]")


class Marked(NamedTuple):
    """`spans` has the characters of one mention, or of a head and a tail."""

    text: str
    spans: tuple[Span, ...]
    labels: tuple[str, ...] = ()

    @property
    def mentions(self) -> list[str]:
        return [self.text[start:stop] for start, stop in self.spans]


class TextPair(NamedTuple):
    first: str
    second: str
    label: str


def read_marked(sources: Any, reader: Reader, *, labelled: bool = True) -> list[Marked]:
    """From a file or a table, or from a list of files."""
    rows = [row for source in several(sources) for row in _marked(source, reader, labelled)]
    if not rows:
        raise DataError("There are no sentences. Give rows of a text and its mentions.")
    if len({len(row.spans) for row in rows}) > 1:
        raise DataError("Some files have one mention a row and some two. Give them apart.")
    return rows


def _marked(source: Any, reader: Reader, labelled: bool) -> Iterator[Marked]:
    if isinstance(source, str | os.PathLike) and kind_of(path := existing_file(source)) == ".json":
        (text := Text(path, reader.dialect.encoding)).require_encoding()
        if _FEWREL.match(content := "".join(text.lines())):
            yield from _fewrel(content, str(path))
            return
    cells, columns = headed(reader.cells(source), _HEADINGS)
    has_mentions = any(
        set(own) <= columns.keys() for own in (("head", "tail"), ("start", "end"), ("mention",))
    )
    if not (has_mentions and "text" in columns and ("labels" in columns or not labelled)):
        raise DataError(
            f"{cells.source} starts {first_rows(cells) or 'with nothing'}. It needs a header that "
            "names 'text', 'mention' and 'types', or 'text', 'head', 'tail' and 'relation'."
        )
    for number in range(len(cells)):
        try:
            yield _row({role: texts[number] for role, texts in columns.items()}, labelled)
        except ValueError as fault:
            raise DataError(f"{cells.place(number)}: {fault}") from None


def _row(row: dict[str, str], labelled: bool) -> Marked:
    text, cell = row["text"], row.get("labels", "")
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"a text may have {MOST_CHARACTERS:,} characters. Shorten it.")
    if {"head", "tail"} <= row.keys():
        if labelled and not cell:
            raise ValueError("the relation is missing. Add it, or write none.")
        heads, tails = _occurrences(text, row["head"]), _occurrences(text, row["tail"])
        apart = ((h, t) for h in heads for t in tails if h[1] <= t[0] or t[1] <= h[0])
        return Marked(text, next(apart, (heads[0], tails[0])), (cell,) if cell else ())
    labels = () if as_list(cell) == [] else tuple(sorted(set(listed_in(cell))))
    if not {"start", "end"} <= row.keys():
        return Marked(text, (_occurrences(text, row["mention"])[0],), labels)
    numbers = (_WHOLE_NUMBER.fullmatch(row[role]) for role in ("start", "end"))
    start, stop = (int(number[1]) if number else -1 for number in numbers)
    if not 0 <= start < stop <= len(text) or any(
        _INSIDE_A_WORD.match(text, n) for n in (start, stop)
    ):
        raise ValueError(
            f"start {row['start']!r} and end {row['end']!r} mark no whole words. Count characters "
            "from 0, and end just past the mention."
        )
    return Marked(text, ((start, stop),), labels)


def _occurrences(text: str, mention: str) -> list[Span]:
    """Whole words come first, and among those the ones in the same letter case."""
    words = r"\s+".join(map(re.escape, mention.split()))
    found = re.finditer(words, text, re.IGNORECASE) if words else ()
    spans = [one.span() for one in found]
    if not spans:
        raise ValueError(f"{mention!r} is not in the text. Copy the mention from it.")
    return sorted(
        spans,
        key=lambda span: (
            any(_INSIDE_A_WORD.match(text, n) for n in span),
            text[slice(*span)] != mention,
        ),
    )


def _fewrel(content: str, source: str) -> Iterator[Marked]:
    try:
        for relation, rows in json.loads(content).items():
            for row in rows:
                tokens, places = row["tokens"], [row[end][2][0] for end in "ht"]
                spans = tuple(
                    (len(" ".join([*tokens[: own[0]], ""])), len(" ".join(tokens[: own[-1] + 1])))
                    for own in places
                )
                yield Marked(" ".join(tokens), spans, (relation,))
    except (ValueError, KeyError, TypeError, IndexError) as fault:
        raise DataError(
            f"{source} starts as FewRel's files do, but does not go on so: {fault!r}. Each row "
            "needs tokens, h and t."
        ) from None


def read_text_pairs(source: Any, reader: Reader) -> list[TextPair]:
    cells, columns = headed(reader.cells(source), _PAIR_HEADINGS)
    if columns.keys() != _PAIR_HEADINGS.keys():
        raise DataError(
            f"{cells.source} starts {first_rows(cells) or 'with nothing'}. It needs a header that "
            "names 'first', 'second' and 'label'."
        )
    pairs = list(map(TextPair, *(columns[role] for role in TextPair._fields)))
    for number, pair in enumerate(pairs):
        if not all(pair):
            raise DataError(f"{cells.place(number)}: a cell is empty. Fill it, or remove the row.")
    if len({pair.label for pair in pairs}) < 2:
        raise DataError(f"{cells.source} needs rows of at least two labels.")
    return sorted(pairs)


def read_templates(source: Any, reader: Reader) -> dict[str, str]:
    """Rows of a relation and a sentence with [X] for the head and [Y] for the tail."""
    cells = reader.cells(list(source.items()) if isinstance(source, dict) else source)
    templates: dict[str, str] = {}
    may_be_header = True
    for number in range(len(cells)):
        row = [cell for cell in cells.row(number) if cell]
        marked = [re.sub(r"\[[xy]\]", lambda mark: mark[0].upper(), cell) for cell in row]
        found = next((cell for cell in marked if "[X]" in cell or "[Y]" in cell), "")
        if found.count("[Y]") == 1 and "[X]" in found and len(row) > 1:
            templates.setdefault(row[marked[0] == found], found)
        elif found or (len(row) > 1 and not may_be_header):
            raise DataError(
                f"{cells.place(number)}: give a relation, and a template with [X] and one [Y]."
            )
        may_be_header &= len(row) < 2
    if not templates:
        raise DataError(f"{cells.source} has no template, such as: [X] was born in [Y].")
    return templates
