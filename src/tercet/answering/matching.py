"""Reading a question with no training: its words are matched to the names of relations.

Each step of a route is paid for by a word. The order of the words, their grammar and the graph's
schema settle the order and direction of the steps.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tercet.answering.schema import Schema
from tercet.answering.topics import OTHER, TOPIC, Template
from tercet.kernels.adjacency import Array
from tercet.language.english import AUXILIARIES, FUNCTION_WORDS, content_of, keys_of, root
from tercet.language.verbaliser import Form, Verbaliser
from tercet.links.evidence.paths import MOST_STEPS, Route

# Unit vectors for texts, or None where there is no model to give them.
Meanings = Callable[[Sequence[str]], Array | None]

# Words that ask to go out along a relation and back, and words that only allow it.
_SHARING = frozenset(["same", "share", "shares", "together", "co"])
_RETURNING = _SHARING | {"also", "other", "else"}
_FILLERS = _RETURNING | {"tell", "give", "list", "show", "name", "know", "listed", "many", "much"}
# Words of questions, and what a relation that they ask for may be called.
_ASKED_FOR = {
    root(word): names.split()
    for words, names in {
        "when": "date year time",
        "where": "place location",
        "old": "age",
        "kind sort type": "type category class genre",
        "topic subject describe": "topic subject tag keyword description",
        "author": "write",
        "appear cast": "cast actor",
    }.items()
    for word in words.split()
}
_STEP_COST, _WRONG_WAY, _WRONG_ORDER, _RETURN_GAIN = 0.45, 0.35, 0.15, 0.25
_COMPOUND, _HINT = 0.8, 0.5
_LEAST_COSINE = 0.55
_RELATIONS_A_WORD, _BEAM = 6, 24


class _Match(NamedTuple):
    """The word at `place` speaks for a relation, by way of one `part` of its name."""

    place: int
    relation: int
    part: str
    strength: float


class _Draft(NamedTuple):
    score: float
    steps: tuple[int, ...] = ()
    used: frozenset[int] = frozenset()
    turn: int = -1


class Matcher:
    def __init__(self, verbaliser: Verbaliser, schema: Schema, meanings: Meanings) -> None:
        self._verbaliser, self._schema, self._meanings = verbaliser, schema, meanings
        self._names = [keys_of(name) for name in verbaliser.relations]
        self._parts = [{root(k): k for k in content_of(keys) or keys} for keys in self._names]
        self.by_root: dict[str, list[int]] = {}
        for relation, parts in enumerate(self._parts):
            for part in parts:
                self.by_root.setdefault(part, []).append(relation)
        self.read = lru_cache(1 << 14)(self._read)

    def _read(self, template: Template, profile: frozenset[int]) -> list[tuple[Route, float]]:
        """The best route for a topic that has these relations, if the words suggest any."""
        asked = [n for n, key in enumerate(template) if is_telling(key)]
        matches = [match for place in asked for match in self._spelt(template, place)]
        matched = {match.place for match in matches}
        if unmatched := [n for n in step_words(template) if n not in matched]:
            matches += self._meant(template, unmatched)
        matched = {match.place for match in matches}
        # "The budget of" must not be dropped in silence, but "date" in "release date of" may.
        if any(matched.isdisjoint((n - 1, n, n + 2)) for n in unmatched):
            return []
        matches = [one for one in matches if _is_the_topics(template, one.place)] or matches
        steps = self._search(template, profile, matches).steps
        return [(Route(steps), 1.0)] if steps else []

    def _spelt(self, template: Template, place: int) -> Iterator[_Match]:
        key = template[place]
        for word in (key, *_ASKED_FOR.get(root(key), ())):
            own = root(word)
            endings = [own[n:] for n in range(2, len(own) - 3)]
            for part in (own, *endings):
                strength = (1 if part == own else _COMPOUND) * (1 if word == key else _HINT)
                for relation in self.by_root.get(part, ()):
                    yield _Match(place, relation, part, strength)

    def _meant(self, template: Template, places: Sequence[int]) -> Iterator[_Match]:
        """Words such as "wife", which only mean what a relation's name says."""
        names = [" ".join(parts.values()) for parts in self._parts]
        if (vectors := self._meanings([*names, *(template[n] for n in places)])) is None:
            return
        for place, cosines in zip(
            places, vectors[len(names) :] @ vectors[: len(names)].T, strict=True
        ):
            for relation in np.argsort(-cosines)[:_RELATIONS_A_WORD].tolist():
                if cosines[relation] >= _LEAST_COSINE:
                    yield _Match(place, relation, "", 0.9 * float(cosines[relation]))

    def _search(
        self, template: Template, profile: frozenset[int], matches: Sequence[_Match]
    ) -> _Draft:
        turns, may_return = _turns(template), not _RETURNING.isdisjoint(template)
        best, drafts = _Draft(-math.inf), [_Draft(0.0)]
        for _ in range(MOST_STEPS):
            longer = []
            for draft in drafts:
                last = draft.steps[-1] if draft.steps else None
                for match in matches:
                    if match.place not in draft.used:
                        gain, used = self._gain(match, matches, draft.used, turns)
                        gain -= _WRONG_ORDER * (turns[match.place] < draft.turn)
                        way = self._way(template, match)
                        for directed in (2 * match.relation, 2 * match.relation + 1):
                            if directed ^ 1 != last or may_return or self._is_said_back(template):
                                score = (
                                    draft.score + gain + self._fit(profile, draft.steps, directed)
                                )
                                score -= abs(way) * ((way < 0) != directed & 1)
                                steps = (*draft.steps, directed)
                                longer.append(_Draft(score, steps, used, turns[match.place]))
                if last is not None and len(draft.steps) == 1 and not _SHARING.isdisjoint(template):
                    back = draft._replace(score=draft.score + _RETURN_GAIN, steps=(last, last ^ 1))
                    longer.append(back)
            drafts = sorted(longer, key=lambda draft: -draft.score)[:_BEAM]
            best = max([best, *drafts[:1]], key=lambda draft: draft.score)
        return best

    @staticmethod
    def _is_said_back(template: Template) -> bool:
        """As in "the films directed by the director of X"."""
        return "by" in template[: template.index(TOPIC)] and "of" in template

    def _gain(
        self, match: _Match, matches: Sequence[_Match], used: frozenset[int], turns: dict[int, int]
    ) -> tuple[float, frozenset[int]]:
        """A step also uses up the nearest word for each other part of its relation's name."""
        parts, places, gain = {match.part}, {match.place}, match.strength
        kin = (m for m in matches if m.relation == match.relation and m.part and match.part)
        for other in sorted(kin, key=lambda m: (-m.strength, abs(m.place - match.place))):
            if other.part not in parts and other.place not in used | places:
                parts.add(other.part)
                places.add(other.place)
                gain += other.strength
        unsaid = 1 - len(parts) / len(self._parts[match.relation])
        return gain - _STEP_COST - 0.1 * unsaid, used | places

    def _fit(self, profile: frozenset[int], before: Sequence[int], directed: int) -> float:
        """0 for a step that the graph surely has, and down to -0.7 for one that makes no sense."""
        if before:
            share = float(self._schema.after(before[-1])[directed])
            return 0.15 * math.log(max(min(4 * share, 1), 0.005))
        share = self._schema.fit(profile, directed)
        return 0 if directed in profile else 0.1 * math.log(max(share, 0.01)) - 0.1

    def _way(self, template: Template, match: _Match) -> float:
        """Above zero if the grammar puts the topic at the head, and by how much it matters."""
        place, topic = match.place, template.index(TOPIC)
        form, name = self._verbaliser.forms[match.relation], self._names[match.relation]
        following = template[place + 1 : place + 3]
        is_owned = _is_owned(template, place)
        is_object = place < topic or is_owned
        is_noun = (
            is_owned
            or following[:1] in (("of",), ("for",))
            or not AUXILIARIES.isdisjoint(following[:1])
        )
        is_named = form is Form.STATE and name[-1] == "of"
        if is_noun and not is_named:
            at_head = is_object
        else:
            is_turned = (form is Form.PASSIVE) != ("by" in following[:1])
            at_head = is_object == is_turned
        is_sure = (is_named and (is_owned or "of" in following)) or form is Form.PASSIVE
        return (1 if at_head else -1) * _WRONG_WAY * (2 if is_sure else 1)


def is_telling(key: str) -> bool:
    return root(key) in _ASKED_FOR or not (
        key in FUNCTION_WORDS or key in _FILLERS or key[0] == "<"
    )


def step_words(template: Template) -> list[int]:
    """The places of words that surely ask for a step, as in "the wife of" or "X's wife"."""
    return [
        place
        for place, key in enumerate(template)
        if is_telling(key)
        and (template[place + 1 : place + 2] == ("of",) or _is_owned(template, place))
    ]


def _is_the_topics(template: Template, place: int) -> bool:
    """Among several topics a word goes with the nearest, or of two with the later."""
    names = (n for n, key in enumerate(template) if key in (TOPIC, OTHER))
    return template[min(names, key=lambda n: (abs(n - place), -n))] == TOPIC


def _is_owned(template: Template, place: int) -> bool:
    return place > template.index(TOPIC) and template[place - 1] == "s"


def _turns(template: Template) -> dict[int, int]:
    """The order in which words apply: the topic's possessives, leftwards, and then the rest."""
    topic = template.index(TOPIC)
    owned = max(
        (n + 1 for n, key in enumerate(template) if key == "s" and n > topic), default=topic
    )
    order = [*range(topic, owned + 1), *range(topic)[::-1], *range(owned + 1, len(template))]
    return {place: turn for turn, place in enumerate(order)}
