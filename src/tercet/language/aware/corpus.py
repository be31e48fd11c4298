"""A user's prose as documents of sentences."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from tercet.language.english import sentences_of

_LINES_A_DOCUMENT = 8
_SAMPLED = 5000


class Corpus:
    """A line of several sentences is a document. So is a run of lines that have one each.

    A sentence is cut into pieces of at most `longest` characters.
    """

    def __init__(self, lines: Iterable[str], longest: int) -> None:
        piece = re.compile(rf"\S.{{0,{longest - 1}}}(?=\s|$)|\S{{1,{longest}}}")
        self.sentences: list[str] = []
        bounds = [0]
        for document in _documents(lines):
            self.sentences += [part for sentence in document for part in piece.findall(sentence)]
            bounds.append(len(self.sentences))
        self._bounds = np.array(bounds)

    def __len__(self) -> int:
        return len(self.sentences)

    def document_of(self, sentence: int) -> range:
        number = np.searchsorted(self._bounds, sentence, "right")
        return range(*self._bounds[number - 1 : number + 1].tolist())

    def run(self, first: int, characters: int) -> range:
        """Sentences of one document, from `first` on, until there are so many characters."""
        stop, end = first, self.document_of(first).stop
        while stop < end and characters > 0:
            characters -= len(self.sentences[stop])
            stop += 1
        return range(first, stop)

    def text(self, sentences: Iterable[int]) -> str:
        return " ".join(self.sentences[number] for number in sentences)

    def elsewhere(self, sentence: int, random: np.random.Generator) -> int:
        """A sentence of another document, if there is one."""
        own = self.document_of(sentence)
        others = len(self) - len(own) or len(self)
        return (own.stop + int(random.integers(others))) % len(self)

    def sample(self) -> list[str]:
        """Enough for statistics, evenly spaced."""
        return self.sentences[:: len(self) // _SAMPLED + 1]


def _documents(lines: Iterable[str]) -> Iterator[list[str]]:
    run: list[str] = []
    for sentences in filter(None, map(sentences_of, lines)):
        if run and (len(sentences) > 1 or len(run) == _LINES_A_DOCUMENT):
            yield run
            run = []
        if len(sentences) > 1:
            yield sentences
        else:
            run += sentences
    if run:
        yield run
