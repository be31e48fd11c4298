"""Retrieval from the graph. It remembers what was talked about, so that pronouns work."""

import re

import numpy as np

from tercet.answering.following import Guesser
from tercet.answering.grammar import is_telling
from tercet.answering.questioner import Finding, Questioner, Support
from tercet.answering.topics import Topic, around_pronoun, has_name
from tercet.answering.wording import as_prediction, as_unknown, labelled, sentences_for
from tercet.data.graph import Names
from tercet.dialog.tools import Result, Snippet, Standing
from tercet.language.english import AUXILIARIES, QUESTION_WORDS, keys_of
from tercet.language.verbaliser import listing
from tercet.links.evidence.paths import facts_on

_SHOWN, _REMEMBERED = 5, 6
_REQUESTS = AUXILIARIES | {"tell", "describe", "list", "name", "give", "show"}
_SMALL_TALK = re.compile(r"\b(your|(?<!can )(?<!could )(?<!would )you(?! know))\b", re.IGNORECASE)


class GraphTool:
    def __init__(self, questioner: Questioner, names: Names, guess: Guesser | None) -> None:
        self._questioner, self._names, self._guess = questioner, names, guess
        # The latest first, each marked if it was an answer.
        self._recent: list[tuple[bool, tuple[int, ...]]] = []

    def __call__(self, query: str) -> Result | None:
        keys, is_named = keys_of(query), has_name(query, self._questioner.linker)
        if not keys or (not is_named and _SMALL_TALK.search(query)):
            return None
        is_asking = "?" in query or keys[0] in _REQUESTS or not QUESTION_WORDS.isdisjoint(keys)
        meant = [] if is_named else self._pronoun_topics(query)
        finding = self._best(meant or [self._questioner.topics(query)], is_asking)
        is_sure = is_named or bool(meant)
        result: Result | None
        if len(finding.entities):
            result = self._answer(finding)
            if not is_sure and result.standing < Standing.KNOWN:
                return None
        elif not (is_asking and is_sure and finding.topics):
            return None
        elif any(map(is_telling, finding.topics[0].template)):
            result = Result(
                as_unknown(finding, self._questioner.verbaliser), (), (), Standing.UNKNOWN
            )
        else:
            result = self._describe(finding.topics[0].entities[0])
        talked = [(False, topic.entities) for topic in finding.topics]
        talked += [(True, tuple(finding.entities[:_SHOWN].tolist()))] * bool(len(finding.entities))
        self._recent = [*dict.fromkeys(talked + self._recent)][:_REMEMBERED]
        return result

    def _pronoun_topics(self, query: str) -> list[list[Topic]]:
        """ "It" tends to mean the last topic, and a person the last answer."""
        if not (found := around_pronoun(query)):
            return []
        (pronoun, template), recent = found, self._recent
        if not pronoun.startswith("it"):
            recent = sorted(recent[:2], key=lambda entry: not entry[0]) + recent[2:]
        groups = [
            own if pronoun.startswith("the") or not answer else own[:1] for answer, own in recent
        ]
        names = self._questioner.verbaliser.entities
        return [[Topic(listing([names[n] for n in own]), own, template)] for own in groups]

    def _best(self, readings: list[list[Topic]], may_guess: bool) -> Finding:
        """The first that the graph can answer, or else the first that a guess can."""
        for guess in (None, self._guess) if may_guess else (None,):
            findings = self._questioner.find(readings, guess)
            if answered := [finding for finding in findings if len(finding.entities)]:
                return answered[0]
        return findings[0]

    def _answer(self, finding: Finding) -> Result:
        verbaliser, shown = self._questioner.verbaliser, finding.entities[:_SHOWN].tolist()
        supports = [finding.support(entity) for entity in shown]
        answers, snippets = [verbaliser.entities[n] for n in shown], list(map(self._cite, supports))
        if supports[0].guessed:
            statement = as_prediction(answers[0], supports[0].probability)
            return Result(statement, snippets[:1], answers[:1], Standing.PREDICTED)
        statement = f"The answer is {listing(answers)}."
        if len(supports[0].facts) == 1:
            heads, relations, tails = (
                list(dict.fromkeys(part))
                for part in zip(*(s.facts[0] for s in supports), strict=True)
            )
            if min(len(heads), len(tails)) == 1:
                statement = verbaliser.facts(heads, relations[0], tails)
        if more := len(finding.entities) - len(shown):
            statement += f" The graph has {more:,} more."
        return Result(statement, snippets, answers, is_whole=not more)

    def _describe(self, entity: int) -> Result | None:
        """One fact by each of the entity's relations, its own facts first."""
        graph = self._questioner.index.arrays
        runs = np.arange(graph.first_run[entity], graph.first_run[entity + 1])
        runs = runs[np.argsort(graph.relation[runs] & 1, kind="stable")[:_SHOWN]]
        steps = zip(
            graph.relation[runs].tolist(), graph.end[graph.first_edge[runs]].tolist(), strict=True
        )
        snippets = [self._cite(Support(facts_on([entity, *step]), [], 1)) for step in steps]
        return (
            Result(" ".join(snippet.text for snippet in snippets), snippets) if snippets else None
        )

    def _cite(self, support: Support) -> Snippet:
        known = [labelled(f, self._names) for f in support.facts if f not in support.guessed]
        text = " ".join(sentences_for(support, self._questioner.verbaliser))
        return Snippet("graph", text, known, [labelled(f, self._names) for f in support.guessed])
