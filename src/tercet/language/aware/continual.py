"""ERNIE 2.0 (Sun et al. 2020): further tasks, and the schedule that brings them in one by one."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from tercet.data.sentences import TextPair
from tercet.kernels.adjacency import Array
from tercet.language.aware.encoder import silent
from tercet.language.aware.passages import Annotator, Passage
from tercet.language.aware.study import Step, Study, Task
from tercet.language.english import keys_of
from tercet.language.masking import mean_loss

_MOST_PARTS = 3
# 1! + 2! + 3! of them.
ORDERS = [order for parts in range(1, _MOST_PARTS + 1) for order in permutations(range(parts))]
_SENTENCES_SEARCHED = 50


def schedule(tasks: int, steps: int) -> list[Array]:
    """The task of each step, by stage. Every task gets an equal total, of which it spends half
    in the stage that brings it in, and the rest evenly over the later ones."""
    stages: list[list[tuple[float, int]]] = [[] for _ in range(tasks)]
    for task in range(tasks):
        total, later = (steps + tasks - 1 - task) // tasks, tasks - 1 - task
        rest = total // 2 if later else 0
        counts = [total - rest, *((rest + n) // later for n in range(later))]
        for stage, count in enumerate(counts, task):
            stages[stage] += [((n + 0.5) / count, task) for n in range(count)]
    return [np.array([task for _, task in sorted(stage)], int) for stage in stages]


class _OfWords(Task):
    """A yes or no for each word."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self.head = silent(nn.Linear(study.backbone.width, 2))

    def example(self, first: int) -> tuple[Passage, list[bool]]:
        raise NotImplementedError

    def forward(self, step: Step) -> Tensor:
        passages, answers = zip(*map(self.example, step.firsts), strict=True)
        states = self.study.encoder(passages, extra=step.extra)
        places = [
            (row, word.start, answer)
            for row, passage in enumerate(passages)
            for word, answer in zip(passage.words, answers[row], strict=True)
        ]
        rows, tokens, truth = torch.tensor(places, device=states.device).long().view(-1, 3).T
        return mean_loss(self.head(states[rows, tokens]), truth)


class Capitalisation(_OfWords):
    def example(self, first: int) -> tuple[Passage, list[bool]]:
        text = self.study.corpus.text(self.study.run(first))
        lower = "".join(character.lower()[0] for character in text)
        passage = Annotator(self.study.backbone)(lower, self.study.tokens)
        written = passage._replace(text=text)
        return passage, [written.text_of(word)[:1].isupper() for word in passage.words]


class Recurrence(_OfWords):
    """Does the word appear elsewhere in its document?"""

    def example(self, first: int) -> tuple[Passage, list[bool]]:
        corpus, run = self.study.corpus, self.study.run(first)
        document = corpus.document_of(first)
        near = range(max(document.start, first - _SENTENCES_SEARCHED), document.stop)
        others = set(
            keys_of(corpus.text(n for n in near[: 2 * _SENTENCES_SEARCHED] if n not in run))
        )
        passage = self.study.passage(first, linked=False)
        return passage, [not others.isdisjoint(keys_of(passage.text_of(w))) for w in passage.words]


class _OfPassages(Task):
    """A class for each passage."""

    def __init__(self, study: Study, classes: int) -> None:
        super().__init__(study)
        self.head = silent(nn.Linear(study.backbone.width, classes))

    def example(self, first: int, random: Generator) -> Passage:
        raise NotImplementedError

    def forward(self, step: Step) -> Tensor:
        passages = [self.example(first, step.random) for first in step.firsts]
        states = self.study.encoder(passages, extra=step.extra)
        truth = torch.tensor([passage.label for passage in passages], device=states.device)
        return mean_loss(self.head(states[:, 0]), truth)


class Reordering(_OfPassages):
    """A passage is cut into one to three parts, which are shuffled. Which order is it?"""

    def __init__(self, study: Study) -> None:
        super().__init__(study, len(ORDERS))

    def example(self, first: int, random: Generator) -> Passage:
        passage = self.study.passage(first, linked=False)
        words = passage.words[: max(len(passage.words) - _MOST_PARTS + 1, _MOST_PARTS)]
        label = int(random.integers(sum(len(order) <= max(len(words), 1) for order in ORDERS)))
        if not words:
            return passage
        groups = np.array_split(np.arange(len(words)), len(ORDERS[label]))
        parts = [passage.ids[words[group[0]].start : words[group[-1]].stop] for group in groups]
        ids = self.study.backbone.joined(*(parts[number] for number in ORDERS[label]))
        return Passage("", ids, [], [], label=label)


class Distance(_OfPassages):
    """Two sentences are adjacent, of one document, or of two."""

    def __init__(self, study: Study) -> None:
        super().__init__(study, 3)

    def example(self, first: int, random: Generator) -> Passage:
        corpus = self.study.corpus
        document = corpus.document_of(first)
        near = [n for n in (first - 1, first + 1) if n in document]
        drawn = random.integers(document.start, document.stop, 8).tolist()
        kinds = near, [n for n in drawn if abs(n - first) > 1], [corpus.elsewhere(first, random)]
        label = int(random.choice([kind for kind, some in enumerate(kinds) if some]))
        second = corpus.sentences[random.choice(kinds[label])]
        return self.study.pair(corpus.sentences[first], second, label)


class LabelledPairs(_OfPassages):
    """The user's own, such as discourse relations, or a title's relevance to a query."""

    def __init__(self, study: Study, pairs: Sequence[TextPair]) -> None:
        self._pairs, self._labels = pairs, sorted({pair.label for pair in pairs})
        super().__init__(study, len(self._labels))

    def example(self, first: int, random: Generator) -> Passage:
        pair = self._pairs[int(random.integers(len(self._pairs)))]
        return self.study.pair(pair.first, pair.second, self._labels.index(pair.label))


def further_tasks(study: Study) -> dict[str, Task]:
    own = {
        kind.__name__.lower(): kind(study)
        for kind in (Capitalisation, Recurrence, Reordering, Distance)
    }
    return own | {f"pairs {name}": LabelledPairs(study, rows) for name, rows in study.pairs.items()}
