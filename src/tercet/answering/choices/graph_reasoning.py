"""Graph-based reasoning over a graph and prose together (Lv et al. 2020).

The evidence is sorted topologically, and read with the question and the choice. A node is a fact,
or the subject, predicate or object of a sentence. The paper finds those by semantic role
labelling; here a sentence is cut at its first verb.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, gelu

from tercet.answering.choices.encoder import (
    WIDTH,
    Attention,
    Evidence,
    Exhibit,
    GraphEncoder,
    Sources,
)
from tercet.answering.choices.grounding import Statement
from tercet.answering.choices.scene import neighbour_means
from tercet.kernels.adjacency import Array
from tercet.language.english import AUXILIARIES, FUNCTION_WORDS, is_participle
from tercet.language.prose import Prose, stems_of
from tercet.links.evidence.paths import facts_on

_FACTS, _SENTENCES = 5, 10
_WORD = re.compile(r"\S+")


class Item(NamedTuple):
    """A fact as one piece, or a sentence as up to three. It leads from `opening` to `closing`."""

    exhibit: Exhibit
    pieces: tuple[str, ...]
    opening: frozenset[str]
    closing: frozenset[str]


class Outline(NamedTuple):
    """`states` has rows for the summary token, each piece, and the statement."""

    items: list[Item]
    states: Array
    links: Array


def in_order(count: int, leads_to: Callable[[int, int], bool]) -> list[int]:
    """Each item after those that lead to it. A cycle is cut where it is first met."""
    order: list[int] = []
    seen: set[int] = set()

    def visit(item: int) -> None:
        if item not in seen:
            seen.add(item)
            for other in range(count):
                if other not in seen and leads_to(other, item):
                    visit(other)
            order.append(item)

    for item in range(count):
        visit(item)
    return order


def sentence_item(sentence: str) -> Item:
    words = _WORD.findall(sentence)
    keys = [word.lower() for word in words]
    inner = range(1, len(words) - 1)
    verbs = [n for n in inner if keys[n] in AUXILIARIES] or [
        n
        for n in inner
        if keys[n] not in FUNCTION_WORDS and (keys[n].endswith("s") or is_participle(keys[n]))
    ]
    verb = next(iter(verbs), len(words) // 2)
    parts = [" ".join(part) for part in (words[:verb], words[verb : verb + 1], words[verb + 1 :])]
    ends = (frozenset(stems_of(part)) for part in parts[::2])
    return Item(Exhibit("sentence", 0, text=sentence), tuple(filter(None, parts)), *ends)


def links_of(items: Sequence[Item]) -> Array:
    """[n, 2] pieces: those that follow in a sentence, and ends that share an entity or word."""
    links, ends, first = [], [], 0
    for item in items:
        last = first + len(item.pieces) - 1
        links += [(n, n + 1) for n in range(first, last)]
        ends += [(first, item.opening), (last, item.closing)]
        first = last + 1
    links += [(a, b) for (a, one), (b, other) in combinations(ends, 2) if a != b and one & other]
    return np.array(sorted(set(links)), np.int16).reshape(-1, 2)


class GraphReasoning(GraphEncoder):
    size = 2 * WIDTH

    def __init__(self, sources: Sources, text_width: int) -> None:
        super().__init__(sources, text_width)
        self.sources = sources
        self.nodes = nn.Sequential(nn.Dropout(0.2), nn.Linear(text_width, WIDTH))
        self.likeness = nn.Linear(1, WIDTH)
        self.summary = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * text_width, WIDTH), nn.GELU())
        self.convolution = nn.Linear(2 * WIDTH, WIDTH)
        self.attention = Attention(WIDTH)

    @cached_property
    def _prose(self) -> Prose:
        return Prose(self.sources.prose)

    def gather(self, statements: Sequence[Statement], progress: bool | None) -> Evidence:
        grounding, verbaliser = (
            self.sources.ground(statements, 2, progress),
            self.sources.verbaliser,
        )
        of_sentence = cache(lambda number: sentence_item(self.sources.prose[number]))

        @cache
        def of_fact(head: int, relation: int, tail: int) -> Item:
            ends = (
                frozenset([" ".join(stems_of(verbaliser.entities[n])) or str(n)])
                for n in (head, tail)
            )
            exhibit = Exhibit("path", 0, [(head, relation, tail)])
            return Item(exhibit, (verbaliser.fact(head, relation, tail),), *ends)

        lists = []
        for statement, paths in zip(statements, grounding.paths, strict=True):
            facts = [*dict.fromkeys(fact for path in paths.tolist() for fact in facts_on(path))]
            found = self._prose.search(" ".join(statement), _SENTENCES)
            items = [of_sentence(n) for n, _ in found] + [of_fact(*fact) for fact in facts[:_FACTS]]
            lists.append(sorted_items(items))
        texts = [
            [*(piece for item in items for piece in item.pieces), " ".join(statement)]
            for items, statement in zip(lists, statements, strict=True)
        ]
        states = self.sources.text.encode_pieces(texts, progress)
        outlines = list(map(Outline, lists, states, map(links_of, lists)))
        return lambda rows: [outlines[row] for row in rows]

    def forward(self, statements: Tensor, outlines: Sequence[Outline]) -> Tensor:
        summaries, nodes, owners = self._read(outlines)
        return torch.cat([summaries, self.attention(summaries, nodes, owners)], 1)

    def exhibits(self, statement: Tensor, outlines: Sequence[Outline]) -> list[Exhibit]:
        weights, items = self.attention.weights(*self._read(outlines)), outlines[0].items
        pairs = zip(items, weights.split([len(item.pieces) for item in items]), strict=True)
        return [item.exhibit._replace(weight=float(own.sum())) for item, own in pairs]

    def _read(self, outlines: Sequence[Outline]) -> tuple[Tensor, Tensor, Tensor]:
        def placed(parts: Sequence[Array]) -> Tensor:
            return torch.from_numpy(np.concatenate(parts)).to(self.convolution.weight.device)

        sizes = np.array([len(one.states) - 2 for one in outlines])
        firsts = sizes.cumsum() - sizes
        links = placed([one.links + first for one, first in zip(outlines, firsts, strict=True)])
        wholes = placed([one.states[None, [0, -1]] for one in outlines]).float()
        states = placed([one.states[1:-1] for one in outlines]).float()
        owners = placed([np.arange(len(sizes)).repeat(sizes)])
        cosines = cosine_similarity(states, wholes[owners, 1])[:, None]
        nodes = gelu(self.nodes(states) + self.likeness(8 * cosines - 4))
        around = neighbour_means(nodes, *torch.cat([links, links.flip(1)]).unbind(1))
        nodes = self.convolution(torch.cat([nodes, around], 1)).tanh()
        return self.summary(wholes.flatten(1)), nodes, owners


def sorted_items(items: Sequence[Item]) -> list[Item]:
    order = in_order(len(items), lambda a, b: bool(items[a].closing & items[b].opening))
    return [items[number] for number in order]
