"""Words of a text, and what little English grammar matching them needs."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from snowballstemmer.english_stemmer import EnglishStemmer


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PREPOSITIONS = _words(
    "of by in on at to for from with into onto as about under over through within between"
)
AUXILIARIES = _words(
    "is are was were be been am do does did has have had can could will would should may might"
)
QUESTION_WORDS = _words("who whom whose what which when where why how")
PRONOUNS = _words("he him his she her it its they them their")
NEGATIONS = _words("no not never neither nor none without cannot t")
FUNCTION_WORDS = (
    PREPOSITIONS
    | AUXILIARIES
    | QUESTION_WORDS
    | PRONOUNS
    | _words(
        "a an the this that these those there here s i me my we us our you your and or but if so "
        "than then some any all also else too very just please now right being one ones"
    )
)

_PAST_FORMS = {
    form: forms[0]
    for line in [
        "write wrote written",
        "make made",
        "build built",
        "sing sang sung",
        "draw drew drawn",
        "teach taught",
        "win won",
        "lead led",
        "speak spoke spoken",
        "die died dead death",
        "eat ate eaten",
        "buy bought",
        "sell sold",
        "give gave given",
        "take took taken",
        "hold held",
        "run ran",
        "grow grew grown",
        "know knew known",
        "wear wore worn",
        "pay paid",
        "meet met",
        "send sent",
        "begin began begun",
        "fly flew flown",
        "drive drove driven",
        "child children",
        "person people",
        "man men",
        "woman women",
        "foot feet",
        "tooth teeth",
        "mouse mice",
    ]
    for forms in [line.split()]
    for form in forms
} | {"born": "birth"}
# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_ACCENTS = "\u0300-\u036f"
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]|[{_ACCENTS}])+")
_ACCENT = re.compile(f"[{_ACCENTS}]")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][rst]\.)\s+(?=[^a-z])|\n+|(?<=[\u3002\uff01\uff1f])"
)
_stemming = threading.Lock()
_stemmer = EnglishStemmer()


class Word(NamedTuple):
    """`key` is `text[start:stop]` in lower case and without accents."""

    key: str
    start: int
    stop: int


def words_of(text: str) -> list[Word]:
    return [Word(_folded(found[0]), *found.span()) for found in _WORD.finditer(text)]


def keys_of(text: str) -> list[str]:
    if text.isascii():
        return _WORD.findall(text.lower())
    return [_folded(word) for word in _WORD.findall(text)]


def sentences_of(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


@lru_cache(1 << 17)
def stem(key: str) -> str:
    """Shared by a word's inflections."""
    with _stemming:
        return str(_stemmer.stemWord(_PAST_FORMS.get(key, key)))


def root(key: str) -> str:
    """Shared also by a verb and its doer: write, wrote and writer."""
    return re.sub(r"(?<=...)(?:[eo]r|e)$", "", stem(key))


def content_of(keys: Sequence[str]) -> list[str]:
    return [key for key in keys if key not in FUNCTION_WORDS]


def is_participle(key: str) -> bool:
    return key.endswith("ed") or (
        _PAST_FORMS.get(key, key) != key
        and key.endswith(("n", "de", "lt", "ht"))
        and not key.endswith(("men", "ren"))
    )


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", word)).casefold()
