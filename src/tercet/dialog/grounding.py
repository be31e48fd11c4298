"""Whether sources bear a reply out, and mending a sentence that they do not."""

import re
from collections.abc import Sequence

from tercet.language.english import FUNCTION_WORDS, NEGATIONS, keys_of, root
from tercet.language.verbaliser import listing

# Chosen on BEGIN's development parts.
GROUNDED = 0.8

_CAPITALISED = r"\b[^\W\d_a-z][\w'\u2019-]*"
_CLAIM = re.compile(
    rf"\d(?:[\d,.]*\d)?|{_CAPITALISED}(?:\.? (?:(?:of|the|de|van) )*{_CAPITALISED})*"
)
_PERSONAL = frozenset(["i", "me", "my", "we", "our", "you", "your"])


def groundedness(reply: str, sources: Sequence[str]) -> float:
    """The share of the reply's telling words that the sources have. "I" and "you" count too."""
    known = _roots(sources)
    keys = [key for key in keys_of(reply) if key not in FUNCTION_WORDS or key in _PERSONAL]
    return sum(root(key) in known for key in keys) / len(keys) if keys else 0.0


def claims_of(text: str) -> list[re.Match[str]]:
    """Its numbers and capitalised names."""
    return [
        found for found in _CLAIM.finditer(text) if not FUNCTION_WORDS.issuperset(keys_of(found[0]))
    ]


def strange_claims(text: str, sources: Sequence[str]) -> list[re.Match[str]]:
    known = _roots(sources) | {root(key) for key in FUNCTION_WORDS}
    return [
        found for found in claims_of(text) if not known.issuperset(map(root, keys_of(found[0])))
    ]


def is_borne_out(reply: str, answers: Sequence[str], sources: Sequence[str]) -> bool:
    """It gives every answer and denies nothing, and adds no telling word."""
    keys, known = keys_of(reply), _roots(sources)
    spaced = f" {' '.join(keys)} "
    for answer in sorted(answers, key=len, reverse=True):
        if (name := f" {' '.join(keys_of(answer))} ") not in spaced:
            return False
        spaced = spaced.replace(name, " 0 " if name.strip().isdigit() else " ", 1)
    rest = spaced.split()
    return NEGATIONS.isdisjoint(rest) and all(
        key in FUNCTION_WORDS or key == "0" or root(key) in known or (before, key) == ("0", "years")
        for before, key in zip(["", *rest], rest, strict=False)
    )


def mended(sentence: str, answers: Sequence[str], sources: Sequence[str]) -> str | None:
    """The sentence, perhaps with the answers in place of its one wrong name or number."""
    if len(wrong := strange_claims(sentence, sources)) == 1 and keys_of(wrong[0][0]) != keys_of(
        sentence
    ):
        start, stop = wrong[0].span()
        if wrong[0][0][0].isdigit() == answers[0][:1].isdigit():
            sentence = sentence[:start] + listing(answers) + sentence[stop:]
    return sentence if is_borne_out(sentence, answers, sources) else None


def _roots(texts: Sequence[str]) -> set[str]:
    return {root(key) for text in texts for key in keys_of(text)}
