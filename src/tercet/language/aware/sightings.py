"""Sentences that name two or more of a graph's entities: where a fact may be stated."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from tercet.data.sentences import Span
from tercet.language.aware.background import Background
from tercet.language.aware.corpus import Corpus
from tercet.language.aware.labeller import Case
from tercet.language.english import PRONOUNS, keys_of

_LONGEST_SENTENCE, _MOST_MENTIONS = 600, 24

Pair = tuple[int, int]


class Sighting(NamedTuple):
    """`text` is the `sentence`, after its subject's name if it has one."""

    text: str
    sentence: str
    mentions: Mapping[int, Span]

    @property
    def pairs(self) -> list[Pair]:
        return list(permutations(self.mentions, 2))

    @property
    def case(self) -> Case:
        return Case(self.text, list(permutations(self.mentions.values(), 2)))


def in_description(graph: Background, entity: int, text: str) -> Iterator[Sighting]:
    """Every sentence is about the entity."""
    sentences = Corpus([text], _LONGEST_SENTENCE).sentences
    return _with_pairs(sighting(graph, sentence, entity) for sentence in sentences)


def in_prose(graph: Background, line: str) -> Iterator[Sighting]:
    """A sentence that opens with a pronoun is about the last entity to open one on its line."""
    subject = None
    for sentence in Corpus([line], _LONGEST_SENTENCE).sentences:
        opening = keys_of(sentence)[:1]
        found = sighting(graph, sentence, subject if PRONOUNS.intersection(opening) else None)
        openers = (n for n, (start, _) in found.mentions.items() if not keys_of(found.text[:start]))
        subject = next(openers, None)
        yield from _with_pairs([found])


def sighting(graph: Background, sentence: str, subject: int | None = None) -> Sighting:
    """An entity counts at its first mention."""
    prefix, mentions = "", {}
    if subject is not None:
        name = graph.verbaliser.entities[subject]
        prefix, mentions = f"{name}: ", {subject: (0, len(name))}
    for one in graph.linker.link(sentence):
        if subject not in one.entities and len(mentions) < _MOST_MENTIONS:
            mentions.setdefault(one.entities[0], (len(prefix) + one.start, len(prefix) + one.stop))
    return Sighting(prefix + sentence, sentence, mentions)


def stated_by_graph(graph: Background, pairs: Sequence[Pair]) -> dict[Pair, list[int]]:
    """The relations of those pairs that have any."""
    facts, count = graph.facts.numpy(force=True), graph.shape.entities
    is_seen = np.isin(
        facts[:, 0] * count + facts[:, 2], [head * count + tail for head, tail in pairs]
    )
    found: dict[Pair, list[int]] = {}
    for head, relation, tail in sorted(facts[is_seen].tolist()):
        found.setdefault((head, tail), []).append(relation)
    return found


def _with_pairs(sightings: Iterable[Sighting]) -> Iterator[Sighting]:
    return (one for one in sightings if len(one.mentions) > 1)
