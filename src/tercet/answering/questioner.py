"""From a question to entities, each with the paths that lead to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from tercet.answering.following import Guesser, Trail, finish_by_guessing
from tercet.answering.grammar import Wording, is_telling
from tercet.answering.matching import Matcher, Meanings
from tercet.answering.reader import RouteReader
from tercet.answering.schema import Schema
from tercet.answering.topics import Template, Topic, find_topics
from tercet.kernels.adjacency import Array
from tercet.language.english import NEGATIONS, root
from tercet.language.linker import Linker
from tercet.language.verbaliser import Verbaliser
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.paths import Fact, Route, facts_on

# A guess is made only where so many entities of the kind have the relation.
_LEAST_FIT = 0.03
# A likelier route that the graph lacks outranks one with less of its probability.
_RIVAL_SHARE = 0.3


class Support(NamedTuple):
    """The facts on the way to an answer. Those `guessed` are among them, and not in the graph."""

    facts: list[Fact]
    guessed: list[Fact]
    probability: float


@dataclass
class Finding:
    """`trails` has one for each topic but the `unread`, for which no route was found."""

    topics: list[Topic]
    trails: list[Trail] = field(default_factory=list)
    unread: list[Topic] = field(default_factory=list)
    entities: Array = field(default_factory=lambda: np.empty(0, int))

    def support(self, entity: int) -> Support:
        found, probability = Support([], [], 1.0), 1.0
        for trail in self.trails:
            place = int(np.searchsorted(trail.levels[-1].entities, entity))
            found.facts.extend(facts := facts_on(trail.path_to(place)))
            pairs = zip(facts, trail.levels[1:], strict=True)
            found.guessed.extend(fact for fact, level in pairs if level.is_guessed)
            probability *= float(trail.levels[-1].chances[place])
        return found._replace(probability=probability)


@dataclass(frozen=True)
class Questioner:
    index: PathIndex
    linker: Linker
    verbaliser: Verbaliser
    meanings: Meanings
    reader: RouteReader | None = None

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.index)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.verbaliser, self.schema, self.meanings)

    @cached_property
    def _plain(self) -> set[str]:
        cues = self.reader.cues if self.reader else ()
        return {*self.matcher.by_root, *(word.rstrip("+") for word in cues)}

    def topics(self, question: str) -> list[Topic]:
        return find_topics(question, self.linker, self._plain)

    def find(self, asked: Sequence[list[Topic]], guess: Guesser | None) -> list[Finding]:
        """For the topics of each question. An answer must follow from every topic."""
        learned = {}
        if self.reader:
            templates = list({topic.template: 0 for topics in asked for topic in topics})
            learned = dict(zip(templates, self.reader.read(templates), strict=True))
        findings = [Finding(topics) for topics in asked]
        for finding in findings:
            for topic in finding.topics:
                if routes := self._routes(topic, learned.get(topic.template)):
                    finding.trails.append(self._trail(topic, routes))
                else:
                    finding.unread.append(topic)
        if guess:
            trails = [one for finding in findings for one in finding.trails if self._may_guess(one)]
            finish_by_guessing(trails, self.index, guess)
        for finding in findings:
            if (
                finding.trails
                and not finding.unread
                and all(trail.is_whole for trail in finding.trails)
            ):
                finding.entities = self._ranked(finding.trails)
        return findings

    def _routes(
        self, topic: Topic, learned: list[tuple[Route, float]] | None
    ) -> list[tuple[Route, float]]:
        if learned and self._is_understood(topic.template, learned[0][0]):
            return learned
        return self.matcher.read(topic.template, self.schema.profile(topic.entities))

    def _is_understood(self, template: Template, route: Route) -> bool:
        """The reader gives a route for anything. With words that it never met, it is trusted only
        if they ask for no step of their own, and a word that it knows speaks for the route."""
        assert self.reader
        if not (strange := self.reader.strange(template)):
            return any(map(is_telling, template))
        own = {directed >> 1 for directed in route.steps}
        for place in strange:
            named = self.matcher.by_root.get(root(template[place]), [])
            is_needed = named or template[place] in NEGATIONS or place in Wording(template).steps
            if is_needed and own.isdisjoint(named):
                return False
        return self.reader.is_cued(template, route)

    def _trail(self, topic: Topic, routes: Sequence[tuple[Route, float]]) -> Trail:
        """The likeliest route that the graph has, or else the likeliest, as far as it goes."""
        best = Trail(topic.entities, routes[0][0]).follow(self.index)
        if best.is_whole:
            return best
        least = _RIVAL_SHARE * routes[0][1] * self._may_guess(best)
        rivals = (Trail(topic.entities, r).follow(self.index) for r, p in routes[1:] if p >= least)
        return next((trail for trail in rivals if trail.is_whole), best)

    def _may_guess(self, trail: Trail) -> bool:
        if trail.is_whole:
            return False
        profile = self.schema.profile(trail.open_queries()[1][:, 0].tolist())
        # With such a fact, the trail is stuck only because it leads back to the topic.
        is_lacking = trail.next_step not in profile
        return is_lacking and self.schema.fit(profile, trail.next_step) >= _LEAST_FIT

    def _ranked(self, trails: Sequence[Trail]) -> Array:
        """By score, and then the better known first."""
        levels = [trail.levels[-1] for trail in trails]
        entities = reduce(np.intersect1d, (level.entities for level in levels))
        scores = np.prod([lv.scores[np.searchsorted(lv.entities, entities)] for lv in levels], 0)
        return np.asarray(entities[np.lexsort((-self.index.degrees[entities], -scores))])
