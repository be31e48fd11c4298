"""Reading a question with no training: its words are matched to the names of relations.

Each step of a route is paid for by a word. The order of the words, their grammar and the graph's
schema settle the order and direction of the steps.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tercet.answering.grammar import Wording, hints_of
from tercet.answering.schema import Schema
from tercet.answering.topics import Template
from tercet.kernels.adjacency import Array
from tercet.language.english import NEGATIONS, QUESTION_WORDS, content_of, keys_of, root
from tercet.language.verbaliser import Verbaliser
from tercet.links.evidence.paths import MOST_STEPS, Route

# Unit vectors for texts, or None where there is no model to give them.
Meanings = Callable[[Sequence[str]], Array | None]

_STEP_COST, _WRONG_WAY, _WRONG_ORDER, _RETURN_GAIN = 0.45, 0.35, 0.15, 0.25
_COMPOUND, _PREPOSITION, _HINT = 0.8, 0.6, 0.5
# Naming a kind that the route reaches counts a little more than a step would.
_KIND_GAIN = 0.7
_LEAST_COSINE = 0.55
_RELATIONS_A_WORD, _MOST_MATCHES, _BEAM = 6, 200, 24
_PLACING = ("in", "at", "on", "from")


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
        self.forms, self.schema, self._meanings = verbaliser.forms, schema, meanings
        self.names = [keys_of(name) or [name] for name in verbaliser.relations]
        self.parts = [{root(key): key for key in content_of(keys) or keys} for keys in self.names]
        self.by_root: dict[str, list[int]] = {}
        for relation, parts in enumerate(self.parts):
            for part in parts:
                self.by_root.setdefault(part, []).append(relation)
        self.read = lru_cache(1 << 14)(self._read)

    def _read(self, template: Template, profile: frozenset[int]) -> list[tuple[Route, float]]:
        """The best route for a topic that has these relations, if the words suggest any."""
        wording = Wording(template)
        matches = [match for place in wording.telling for match in self._spelt(wording, place)]
        if unmatched := sorted(set(wording.steps) - {match.place for match in matches}):
            matches += self._meant(wording, unmatched)
        if _leaves_out_too_much(wording, {match.place for match in matches}):
            return []
        matches += self._placing(wording, profile)
        matches = [one for one in matches if wording.is_the_topics(one.place)] or matches
        matches.sort(
            key=lambda one: (
                profile.isdisjoint((2 * one.relation, 2 * one.relation + 1)),
                -one.strength,
            )
        )
        steps = _Search(self, wording, profile, matches[:_MOST_MATCHES]).best().steps
        # The topic may be its own answer where there is no other, unless others are asked for.
        ways = (True,) if any(a ^ 1 == b for a, b in pairwise(steps)) else (True, False)
        return [(Route(steps, avoids), 1.0) for avoids in ways if steps]

    def _spelt(self, wording: Wording, place: int) -> Iterator[_Match]:
        key = wording[place]
        for word in (key, *hints_of(key)):
            own = root(word)
            for part in (own, *(own[n:] for n in range(2, min(len(own) - 3, 20)))):
                strength = (1 if part == own else _COMPOUND) * (1 if word == key else _HINT)
                for relation in self.by_root.get(part, ()):
                    yield _Match(place, relation, part, strength)

    def _meant(self, wording: Wording, places: Sequence[int]) -> Iterator[_Match]:
        """Words such as "wife", which only mean what a relation's name says."""
        names = [" ".join(parts.values()) for parts in self.parts]
        if (vectors := self._meanings([*names, *(wording[n] for n in places)])) is None:
            return
        for place, vector in zip(places, vectors[len(names) :], strict=True):
            cosines = vectors[: len(names)] @ vector
            for relation in np.argsort(-cosines)[:_RELATIONS_A_WORD].tolist():
                if cosines[relation] >= _LEAST_COSINE:
                    yield _Match(place, relation, "", 0.9 * float(cosines[relation]))

    def _placing(self, wording: Wording, profile: frozenset[int]) -> Iterator[_Match]:
        """For "in Europe" and "where is Kenya", the topic's own relations that have such a word."""
        before = wording.topic - 1 - (wording[wording.topic - 1] == "the")
        is_bare = [wording[n] for n in wording.telling] == ["where"]
        for directed in sorted(profile):
            name = self.names[directed >> 1]
            if directed & 1 and wording[before] in _PLACING and wording[before] in name:
                yield _Match(before, directed >> 1, wording[before], _PREPOSITION)
            elif not directed & 1 and is_bare and {"in", "at"} & set(name):
                yield _Match(wording.telling[0], directed >> 1, "in", _HINT)


def _leaves_out_too_much(wording: Wording, matched: set[int]) -> bool:
    """An answer must not drop "not", "the budget of", or "banned" in "when was it banned"."""
    unmatched = [place for place in wording.telling if place not in matched]
    if any(wording[place] in NEGATIONS for place in unmatched):
        return True
    # The "date" in "release date of" and the "sort" in "sort of religion" add nothing.
    if any(matched.isdisjoint((n - 1, n + 2)) for n in unmatched if n in wording.steps):
        return True
    is_vague = all(wording[place] in QUESTION_WORDS for place in matched)
    return is_vague and any(n not in wording.kinds and wording[n] != "where" for n in unmatched)


class _Search:
    """A beam over routes."""

    def __init__(
        self, matcher: Matcher, wording: Wording, profile: frozenset[int], matches: list[_Match]
    ) -> None:
        self._matcher, self._schema = matcher, matcher.schema
        self._wording, self._profile, self._matches = wording, profile, matches
        # A relation names a kind if it leads to other things than it starts from.
        self._kinds = [
            one
            for one in matches
            if one.place in wording.kinds
            and self._schema.after(2 * one.relation)[2 * one.relation] < 0.2
        ]

    def best(self) -> _Draft:
        """A word that names the topic's own kind, as in "the country Peru", is no step."""
        before = (one for one in self._kinds if one.place == self._wording.topic - 1)
        used = frozenset(one.place for one in before if 2 * one.relation + 1 in self._profile)
        best, drafts = _Draft(-math.inf), [_Draft(0.0, used=used)]
        for _ in range(MOST_STEPS):
            longer = (self._with_kinds(one) for draft in drafts for one in self._longer(draft))
            drafts = sorted(longer, key=lambda draft: -draft.score)[:_BEAM]
            best = max([best, *drafts[:1]], key=lambda draft: draft.score)
        return best

    def _longer(self, draft: _Draft) -> Iterator[_Draft]:
        wording, matcher, last = self._wording, self._matcher, (-2, *draft.steps)[-1]
        for match in self._matches:
            if match.place in draft.used:
                continue
            (gain, used), turn = self._gain(match, draft.used), wording.turns[match.place]
            gain -= _WRONG_ORDER * (turn < draft.turn)
            way = wording.way(
                match.place, matcher.forms[match.relation], matcher.names[match.relation][-1]
            )
            for directed in (2 * match.relation, 2 * match.relation + 1):
                if directed ^ 1 != last or wording.may_return:
                    score = draft.score + gain + self._fit(draft.steps, directed)
                    score -= _WRONG_WAY * abs(way) * ((way < 0) != directed & 1)
                    yield _Draft(score, (*draft.steps, directed), used, turn)
        if len(draft.steps) == 1 and wording.shares:
            yield draft._replace(score=draft.score + _RETURN_GAIN, steps=(last, last ^ 1))

    def _with_kinds(self, draft: _Draft) -> _Draft:
        """ "Which countries" needs no step of its own where the route has reached countries."""
        shares = self._schema.after(draft.steps[-1])
        for one in self._kinds:
            if one.place not in draft.used and shares[2 * one.relation + 1] >= 0.5:
                draft = draft._replace(
                    score=draft.score + _KIND_GAIN * one.strength, used=draft.used | {one.place}
                )
        return draft

    def _gain(self, match: _Match, used: frozenset[int]) -> tuple[float, frozenset[int]]:
        """A step also uses up the nearest word for each other part of its relation's name."""
        parts, places, gain = {match.part}, {match.place}, match.strength
        kin = [m for m in self._matches if m.relation == match.relation and m.part and match.part]
        if self._wording.says_also:
            topic = self._wording.topic
            kin = [m for m in kin if (m.place < topic) == (match.place < topic)]
        for other in sorted(kin, key=lambda m: (-m.strength, abs(m.place - match.place))):
            if other.part not in parts and other.place not in used | places:
                parts.add(other.part)
                places.add(other.place)
                gain += other.strength
        unsaid = max(1 - len(parts) / len(self._matcher.parts[match.relation]), 0)
        return gain - _STEP_COST - 0.1 * unsaid, used | places

    def _fit(self, before: Sequence[int], directed: int) -> float:
        """0 for a step that the graph surely has, and down to -0.8 for one that makes no sense."""
        if before:
            share = float(self._schema.after(before[-1])[directed])
            return 0.15 * math.log(max(min(4 * share, 1), 0.005))
        if directed in self._profile:
            return 0
        return 0.1 * math.log(max(self._schema.fit(self._profile, directed), 0.01)) - 0.1
