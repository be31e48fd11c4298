"""Which tokens to hide. A masker only proposes units, the most wanted first."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from tercet.language.aware.passages import Passage
from tercet.language.aware.study import Study
from tercet.language.english import FUNCTION_WORDS, Word, keys_of, words_of
from tercet.language.masking import within_budget

_SPAN_ENDS, _LONGEST_SPAN = 0.2, 10
_FEWEST_MEETINGS, _LEAST_BOND, _LONGEST_PHRASE = 3, 0.5, 4
_CAPITALISED = re.compile(r"\b[A-Z][\w'-]+(?: [A-Z][\w'-]+)+")
_GRAPH_SHARES = (0.5, 0.3, 0.2)
# A concept is too common if this share of the sentences name it, and at least so many.
_COMMON_SHARE, _COMMON_COUNT = 0.05, 10


class Words:
    """Whole-word masking (Cui et al. 2019)."""

    reads_links: ClassVar[bool] = False
    # Whether a unit's tokens share one fate, and leave a token of context on each side.
    is_spans: ClassVar[bool] = False

    def __init__(self, study: Study) -> None:
        pass

    def __call__(self, passage: Passage, random: Generator) -> list[range]:
        proposals = self.proposals(passage, random)
        return within_budget(proposals, sum(map(len, passage.words)), random, int(self.is_spans))

    def proposals(self, passage: Passage, random: Generator) -> Iterator[range]:
        return _shuffled(passage.words, random)


class Spans(Words):
    """SpanBERT (Joshi et al. 2020): runs of whole words, of truncated geometric length."""

    is_spans = True

    def proposals(self, passage: Passage, random: Generator) -> Iterator[range]:
        return _spans(passage.words, random)


def span_lengths(random: Generator, count: int) -> list[int]:
    weights = (1 - _SPAN_ENDS) ** np.arange(_LONGEST_SPAN)
    return list((1 + random.choice(_LONGEST_SPAN, count, p=weights / weights.sum())).tolist())


class PhrasesAndNames(Words):
    """ERNIE-baidu (Sun et al. 2019): half of the passages lose phrases first, and half names.

    Names are the graph's, and runs of capitalised words. Phrases are the corpus's collocations, so
    Chinese needs no segmenter.
    """

    reads_links = True

    def __init__(self, study: Study) -> None:
        self._bonds = collocations(study.corpus.sample())

    def proposals(self, passage: Passage, random: Generator) -> Iterator[range]:
        names = [link.tokens for link in passage.links]
        runs = [passage.tokens_of(*found.span()) for found in _CAPITALISED.finditer(passage.text)]
        names += _clear_of(runs, names)
        phrases = _clear_of(self._phrases(passage), names)
        words = _clear_of(passage.words, names + phrases)
        wanted, others = (phrases, names) if random.random() < 0.5 else (names, phrases)
        yield from _shuffled(wanted, random)
        yield from _shuffled(others + words, random)

    def _phrases(self, passage: Passage) -> list[range]:
        runs: list[list[Word]] = [[]]
        for word in words_of(passage.text):
            run = runs[-1]
            is_bound = bool(run) and (run[-1].key, word.key) in self._bonds
            if (
                is_bound
                and len(run) < _LONGEST_PHRASE
                and not passage.text[run[-1].stop : word.start].strip()
            ):
                run.append(word)
            else:
                runs.append([word])
        return [passage.tokens_of(run[0].start, run[-1].stop) for run in runs if len(run) > 1]


def collocations(sentences: Sequence[str]) -> set[tuple[str, str]]:
    """Pairs of content words that meet far more often than by chance, by normalised PMI."""
    keys = list(map(keys_of, sentences))
    singles = Counter(key for own in keys for key in own)
    pairs, total = Counter(pair for own in keys for pair in pairwise(own)), singles.total()
    return {
        (a, b)
        for (a, b), count in pairs.items()
        if count >= _FEWEST_MEETINGS and FUNCTION_WORDS.isdisjoint((a, b))
        if math.log(count * total / (singles[a] * singles[b]))
        > _LEAST_BOND * math.log(total / count)
    }


class GraphGuided(Words):
    """GLM (Shen et al. 2020). Half of the draws go to concepts that are not too common and lie
    within three hops of another in the passage, 30% to other concepts, and 20% to spans."""

    reads_links = True

    def __init__(self, study: Study) -> None:
        self._graph, sample = study.graph, study.corpus.sample()
        counts = Counter(
            one.entities[0] for text in sample for one in self._graph.linker.link(text)
        )
        most = max(_COMMON_SHARE * len(sample), _COMMON_COUNT)
        self._common = {entity for entity, count in counts.items() if count > most}

    def proposals(self, passage: Passage, random: Generator) -> Iterator[range]:
        telling = self._telling({link.entities[0] for link in passage.links})
        kinds = [
            [link.tokens for link in passage.links if (link.entities[0] in telling) == wanted]
            for wanted in (True, False)
        ]
        spans = _spans(passage.words, random)
        spans = (span for span in spans if _clear_of([span], kinds[0] + kinds[1]))
        sources = [*(_shuffled(units, random) for units in kinds), spans]
        for kind in random.choice(len(sources), len(passage.ids), p=_GRAPH_SHARES):
            if unit := next(sources[kind], None):
                yield unit

    def _telling(self, entities: set[int]) -> set[int]:
        near = {entity: self._graph.around(np.array([entity])) for entity in entities}
        found = set()
        for entity in entities - self._common if len(entities) > 1 else ():
            others = np.concatenate([own for other, own in near.items() if other != entity])
            if np.isin(others, self._graph.around(near[entity])).any():
                found.add(entity)
        return found


def _shuffled(units: Sequence[range], random: Generator) -> Iterator[range]:
    return (units[number] for number in random.permutation(len(units)))


def _spans(words: Sequence[range], random: Generator) -> Iterator[range]:
    for length in span_lengths(random, len(words)):
        first = int(random.integers(max(len(words) - length, 0) + 1))
        yield range(words[first].start, words[min(first + length, len(words)) - 1].stop)


def _clear_of(units: Sequence[range], taken: Sequence[range]) -> list[range]:
    tokens = {token for unit in taken for token in unit}
    return [unit for unit in units if unit and tokens.isdisjoint(unit)]
