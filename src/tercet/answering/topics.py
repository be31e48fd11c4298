"""Which entities a question is about, and its wording around each."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from tercet.language.english import (
    AUXILIARIES,
    FUNCTION_WORDS,
    PRONOUNS,
    content_of,
    keys_of,
    root,
    words_of,
)
from tercet.language.linker import Linker, Mention, without_overlaps

# No word is spelt like these.
TOPIC, OTHER = "<topic>", "<other>"

Template = tuple[str, ...]

_BRACKETS = re.compile(r"\[([^\[\]]+)\]")
_MOST_TOPICS, _MOST_MEANINGS = 3, 20


class Topic(NamedTuple):
    """A name in a question, the `entities` that it may mean, and the question's other words."""

    name: str
    entities: tuple[int, ...]
    template: Template


def find_topics(question: str, linker: Linker, plain: Container[str]) -> list[Topic]:
    """Names in [brackets]; else those that look like names; else the most telling match.

    `plain` are the roots of words that questions are made of.
    """
    marked = (linker.whole(question, *found.span(1)) for found in _BRACKETS.finditer(question))
    mentions = [mention for mention in marked if mention]
    if not mentions and not _BRACKETS.search(question):
        mentions = _unmarked(question, linker, plain)
    keys = keys_of(question)
    # "Did A direct B?" is answered by who directed B.
    is_check = bool(keys) and keys[0] in AUXILIARIES and "you" not in keys[:2]
    asked = mentions[-1:] if is_check else mentions[:_MOST_TOPICS]
    return [_topic(question, mention, mentions) for mention in asked]


def has_name(question: str, linker: Linker) -> bool:
    """Whether some entity is named as names are written, and not just by a common word."""
    return bool(_BRACKETS.search(question)) or any(
        _looks_like_name(question, mention) for mention in linker.every(question)
    )


def around_pronoun(question: str) -> tuple[str, Template] | None:
    """The last pronoun, and the wording with a topic in its place."""
    keys = keys_of(question)
    place = max((n for n, key in enumerate(keys) if key in PRONOUNS), default=None)
    if place is None:
        return None
    pronoun, after = keys[place], keys[place + 1 :]
    owns = pronoun in ("his", "her", "its", "their") and after and after[0] not in FUNCTION_WORDS
    return pronoun, (*keys[:place], TOPIC, *["s"] * bool(owns), *after)


def _unmarked(question: str, linker: Linker, plain: Container[str]) -> list[Mention]:
    def weight(mention: Mention) -> tuple[float, int]:
        name = question[mention.start : mention.stop]
        keys = [key for key in keys_of(name) if key not in FUNCTION_WORDS]
        telling = sum(1 + len(key) / 20 for key in keys if root(key) not in plain)
        capitals = sum(map(str.isupper, name[mention.start == 0 :]))
        exact = mention.is_exact * (0.3 + len(name) / 200)
        return telling + 0.6 * min(capitals, 2) + exact + len(name) / 1000, mention.start

    ranked = sorted(linker.every(question), key=weight, reverse=True)
    kept = without_overlaps(ranked)
    names = [one for one in kept if _looks_like_name(question, one)]
    if any(one.is_exact for one in names):
        names = [one for one in names if one.is_exact or one == ranked[0]]
    found = names or ranked[:1]
    found += [one for one in kept if one not in found and _is_an_object(question, one, plain)]
    return [one for one in sorted(found) if not _is_part_of_name(question, one, plain)]


def _is_an_object(question: str, mention: Mention, plain: Container[str]) -> bool:
    """As in "use the euro": it follows a relation's word, and the graph spells it otherwise."""
    before = [key for key in keys_of(question[: mention.start]) if key not in ("the", "a", "an")]
    own = content_of(keys_of(question[mention.start : mention.stop]))
    follows = any(root(key) in plain for key in content_of(before[-1:]))
    return follows and not mention.is_exact and any(root(key) not in plain for key in own)


def _looks_like_name(question: str, mention: Mention) -> bool:
    """The capital that opens a sentence says nothing, unless the graph spells the name so."""
    name = question[mention.start : mention.stop]
    is_opening = not keys_of(question[: mention.start])
    if is_opening and mention.is_exact and name[0].isupper():
        return question[mention.stop :].startswith(("'", "\u2019", ",")) or " " in name
    return any(
        letter.isupper() or letter.isdigit() or letter == "_" for letter in name[is_opening:]
    )


def _is_part_of_name(question: str, mention: Mention, plain: Container[str]) -> bool:
    """In "Paris Hilton", Paris is not meant, even if the graph lacks her."""
    if question.isupper() or question.istitle():
        return False
    for number, word in enumerate(words_of(question)):
        gap = question[word.stop : mention.start] + question[mention.stop : word.start]
        is_capital = number > 0 and question[word.start].isupper()
        if gap == " " and is_capital and word.key not in FUNCTION_WORDS:
            return root(word.key) not in plain
    return False


def _topic(question: str, mention: Mention, mentions: Sequence[Mention]) -> Topic:
    template: list[str] = []
    done = 0
    for one in mentions:
        template += [*keys_of(question[done : one.start]), TOPIC if one == mention else OTHER]
        done = one.stop
    name = question[mention.start : mention.stop]
    return Topic(name, mention.likeliest[:_MOST_MEANINGS], (*template, *keys_of(question[done:])))
