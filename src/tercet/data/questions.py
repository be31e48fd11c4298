"""Files of questions: open ones with their answers, and multiple choice."""

import ast
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from string import ascii_lowercase
from typing import Any, NamedTuple

from tercet.data.cells import Cells
from tercet.data.column import as_label
from tercet.data.formats.files import kind_of
from tercet.data.formats.json_lines import json_values
from tercet.data.formats.text import Text
from tercet.data.headed import headed
from tercet.data.layout import first_rows
from tercet.data.places import existing_file
from tercet.data.reading import Reader
from tercet.errors import DataError, SettingError

MOST_CHARACTERS, MOST_CHOICES = 2000, 26

_HEADINGS = {
    "question": ("question", "questions", "query", "stem", "q"),
    "answers": ("answers", "answer", "answerkey", "a"),
    "choices": ("choices", "options"),
}


class Question(NamedTuple):
    """`answers` is as it was written. Among `choices` it names the right one."""

    text: str
    answers: str
    choices: tuple[str, ...] = ()

    @property
    def right_choice(self) -> int | None:
        """By its text, or else its letter."""
        texts = [choice.casefold() for choice in self.choices]
        for names in (list(self.choices), texts, list(ascii_lowercase[: len(texts)])):
            for answer in (self.answers, self.answers.casefold()):
                if answer in names:
                    return names.index(answer)
        return None


def checked_question(text: Any) -> str:
    if not isinstance(text, str) or not text.strip():
        raise SettingError(f"A question must be some text, not {text!r}.")
    if len(text) > MOST_CHARACTERS:
        raise SettingError(f"A question may have {MOST_CHARACTERS:,} characters. Shorten it.")
    return text.strip().encode(errors="replace").decode()


def as_list(cell: str) -> list[str] | None:
    """The items of a cell that is written as a list."""
    if re.fullmatch(r"[\[(].*[\])]", cell, re.DOTALL):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if isinstance(items := ast.literal_eval(cell), list | tuple):
                return list(map(as_label, items))
    return None


def listed_in(cell: str) -> list[str]:
    """The items of a list, or the parts between | marks."""
    return as_list(cell) or [part.strip() for part in cell.split("|") if part.strip()]


def several(sources: Any) -> Sequence[Any]:
    """A list of files, or else one source."""
    is_list = isinstance(sources, list | tuple) and len(sources) > 0
    return (
        sources if is_list and all(isinstance(s, str | os.PathLike) for s in sources) else [sources]
    )


def read_questions(sources: Any, reader: Reader) -> list[Question]:
    """From a file, a table or rows of question and answers; or from a list of files."""
    questions: list[Question] = []
    for source in several(sources):
        more, place = _read(source, reader)
        for number, question in enumerate(more):
            if fault := _fault_of(question, (questions or more)[0]):
                raise DataError(f"{place(number)}: {fault}")
        questions += more
    if not questions:
        raise DataError("There are no questions. Give rows of a question and its answers.")
    return questions


def _fault_of(question: Question, first: Question) -> str | None:
    if not question.text or not question.answers:
        lack = "answer" if question.text else "question"
        return f"the {lack} is missing. Add it, or remove the row."
    if len(question.text) > MOST_CHARACTERS:
        return f"a question may have {MOST_CHARACTERS:,} characters. Shorten it."
    if not first.choices and not question.choices:
        return None
    if not first.choices or not 2 <= len(question.choices) <= MOST_CHOICES:
        return f"give every question 2 to {MOST_CHOICES} choices, parted by |, or give none any."
    if question.right_choice is None:
        return f"the answer {question.answers!r} is none of the choices. Give its text or letter."
    return None


def _read(source: Any, reader: Reader) -> tuple[list[Question], Callable[[int], str]]:
    """With the place of each, for messages."""
    if isinstance(source, str | os.PathLike):
        path = existing_file(source)
        if kind_of(path) in (".json", ".jsonl", ".ndjson"):
            (text := Text(path, reader.dialect.encoding)).require_encoding()
            values, places, _ = json_values(text)
            if (
                values
                and isinstance(values[0], dict)
                and isinstance(values[0].get("question"), dict)
            ):
                places = [f"{path}, {place}" for place in places]
                return list(map(_nested, values, places)), places.__getitem__
    elif isinstance(source, Mapping):
        source = list(source.items())
    return _from_cells(reader.cells(source))


def _from_cells(cells: Cells) -> tuple[list[Question], Callable[[int], str]]:
    cells, columns = headed(cells, _HEADINGS)
    if not {"question", "answers"} <= columns.keys():
        if columns or len(cells.filled) != 2:
            raise DataError(
                f"{cells.source} starts {first_rows(cells) or 'with nothing'}. It needs two "
                "columns, or a header that names 'question' and 'answers'."
            )
        texts = (cells.columns[n].text().to_pylist() for n in cells.filled)
        columns = dict(zip(("question", "answers"), texts, strict=True))
    rows = zip(columns["question"], columns["answers"], strict=True)
    choices: Sequence[str] = columns.get("choices", [""] * len(cells))
    return [Question(*row, tuple(listed_in(choices[n]))) for n, row in enumerate(rows)], cells.place


def _nested(row: Any, place: str) -> Question:
    """As CommonsenseQA, OpenBookQA and ARC are published."""
    try:
        stem, choices = row["question"]["stem"], row["question"]["choices"]
        texts = {as_label(choice["label"]): as_label(choice["text"]) for choice in choices}
        key = as_label(row.get("answerKey"))
    except (KeyError, TypeError) as fault:
        raise DataError(
            f"{place}: expected a question with a stem and choices, each with a label and a text, "
            f"but {fault} is missing."
        ) from None
    return Question(as_label(stem), texts.get(key, key), tuple(texts.values()))
