"""What a tool gives back, and the tools that wrap the user's own functions and documents."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from tercet.language.english import keys_of
from tercet.language.prose import Prose, stems_of

_LEAST_SHARE = 0.6


class Standing(IntEnum):
    UNKNOWN = 0
    PREDICTED = 1
    KNOWN = 2


class Snippet(NamedTuple):
    """What a reply cites. `facts` and `predicted` are triples of labels."""

    source: str
    text: str
    facts: Sequence[Sequence[str]] = ()
    predicted: Sequence[Sequence[str]] = ()


class Result(NamedTuple):
    """The `statement` can serve as the reply. One with `answers` may be put in other words."""

    statement: str
    snippets: Sequence[Snippet] = ()
    answers: Sequence[str] = ()
    standing: Standing = Standing.KNOWN
    is_whole: bool = True


# Every tool gets every query, and gives None where it has nothing to say.
Tool = Callable[[str], Result | None]


def said(source: str, text: str) -> Result:
    return Result(text, [Snippet(source, text)])


def own_tool(name: str, function: Callable[[str], Any]) -> Tool:
    def call(query: str) -> Result | None:
        found = function(query)
        text = "" if found is None else str(found).strip()
        return said(name, text) if text else None

    return call


class Documents:
    """The sentence that has most of a query's telling words."""

    def __init__(self, sentences: Sequence[Snippet]) -> None:
        self._sentences, self._prose = sentences, Prose([one.text for one in sentences])

    def __call__(self, query: str) -> Result | None:
        # One word is enough for "Who is Ada?", and not for "How are you today?".
        if len(set(stems_of(query))) < 2 and ("?" not in query or "you" in keys_of(query)):
            return None
        best = self._prose.search(query, 5)
        found = (self._sentences[n] for n, share in best if share >= _LEAST_SHARE)
        return next((Result(snippet.text, [snippet]) for snippet in found), None)
