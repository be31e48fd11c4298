"""A trained reader of questions. It scores the relations for each hop (Shi et al. 2021).

A question's words pass through a GRU. Each hop attends to them, and scores every directed
relation. A route's probability is the product over its hops, times that of its length. Training
raises the probability of the routes whose ends are the answers, so it needs no gold path.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from tercet.answering.grammar import is_telling
from tercet.answering.topics import OTHER, TOPIC, Template
from tercet.kernels.adjacency import Array
from tercet.language.english import FUNCTION_WORDS, root
from tercet.links.evidence.paths import MOST_STEPS, Route
from tercet.training.checkpoints import State, as_tensor, from_tensor
from tercet.training.loop import Course, fit
from tercet.training.modules import adam_for, seeded

_WIDTH = 64
_BATCH, _STEPS, _RATE = 64, (300, 1500), 0.01
_WORD_DROPOUT = 0.05
# A route that fits half as well as the best one counts for a sixteenth of it.
_SHARPNESS, _LONGER = 4, 0.5
_CHOICES_A_HOP, _LEAST_SHARE = 3, 0.1
_CUE_SHARE = 0.75
_CPU = torch.device("cpu")


class Scores(NamedTuple):
    """Log probabilities of [B, hop, directed relation], [B, length] and [B, avoids start]."""

    steps: Tensor
    lengths: Tensor
    avoiding: Tensor

    def of(self, routes: Tensor) -> Tensor:
        """[B, K], of routes [B, K, 4] as `routes_to_answers` gives them."""
        steps = routes[..., :MOST_STEPS]
        each = self.steps.gather(2, steps.clamp(min=0).transpose(1, 2)).transpose(1, 2)
        lengths = self.lengths.gather(1, ((steps >= 0).sum(2) - 1).clamp(min=0))
        avoiding = self.avoiding.gather(1, routes[..., MOST_STEPS].clamp(min=0))
        return (each * (steps >= 0)).sum(2) + lengths + avoiding


class HopScorer(nn.Module):
    def __init__(self, words: int, directed_relations: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words + 1, _WIDTH)
        self.context = nn.GRU(_WIDTH, _WIDTH, batch_first=True, bidirectional=True)
        self.attention = nn.Linear(2 * _WIDTH, MOST_STEPS + 1)
        self.hops = nn.Linear(2 * _WIDTH, MOST_STEPS * _WIDTH)
        self.relations = nn.Linear(4 * _WIDTH, directed_relations)
        self.shape = nn.Linear(2 * _WIDTH, MOST_STEPS + 2)

    def forward(self, questions: Sequence[Tensor]) -> Scores:
        """Word 0 stands for any that is not known."""
        lengths = torch.tensor([len(words) for words in questions])
        words = self.words(pad_sequence(list(questions), batch_first=True))
        packed = pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)
        states = pad_packed_sequence(self.context(packed)[0], batch_first=True)[0]
        is_padding = torch.arange(states.shape[1]) >= lengths[:, None]
        weights = self.attention(states).masked_fill(is_padding[..., None], -1e4).softmax(1).mT
        read, whole = (
            weights[:, 1:] @ torch.cat([states, words], 2),
            (weights[:, :1] @ states)[:, 0],
        )
        hops = self.hops(whole).tanh().view(-1, MOST_STEPS, _WIDTH)
        shape = self.shape(whole).split([MOST_STEPS, 2], 1)
        steps = self.relations(torch.cat([read, hops], 2))
        return Scores(*(logits.log_softmax(-1) for logits in (steps, *shape)))


@dataclass(frozen=True)
class RouteReader:
    """`cues` has the root of each word that it knows, with the relations that the word implies."""

    network: HopScorer
    cues: dict[str, list[int]]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.cues, 1)}

    def numbered(self, template: Template) -> Tensor:
        return torch.tensor([self._numbers.get(_root(key), 0) for key in template])

    def strange(self, template: Template) -> list[int]:
        """The places of the telling words that no training question had."""
        telling = (n for n, key in enumerate(template) if is_telling(key))
        return [place for place in telling if _root(template[place]) not in self.cues]

    def is_cued(self, template: Template, route: Route) -> bool:
        cued = {relation for key in template for relation in self.cues.get(_root(key), ())}
        return any(directed >> 1 in cued for directed in route.steps)

    @torch.no_grad()
    def read(self, templates: Sequence[Template]) -> list[list[tuple[Route, float]]]:
        """The likely routes for each, the likeliest first, with their probabilities."""
        found: list[list[tuple[Route, float]]] = []
        for start in range(0, len(templates), 1024):
            scores = self.network([self.numbered(one) for one in templates[start : start + 1024]])
            rows = zip(*(part.exp().numpy() for part in scores), strict=True)
            found += [_likely_routes(*row) for row in rows]
        return found

    def state(self) -> State:
        return State({**self.network.state_dict(), "cues": as_tensor(self.cues)}, {})

    @classmethod
    def restored(cls, state: State) -> "RouteReader":
        weights = dict(state.tensors)
        cues = from_tensor(weights.pop("cues"))
        with seeded(0, _CPU):
            network = HopScorer(len(cues), len(weights["relations.bias"]))
        network.load_state_dict(weights)
        return cls(network, cues)


def _root(key: str) -> str:
    """ "Director" and "directed" may run opposite ways, so a doer keeps a mark."""
    return (
        key if key in (TOPIC, OTHER) else root(key) + "+" * key.endswith(("er", "or", "ers", "ors"))
    )


def _likely_routes(steps: Array, lengths: Array, avoiding: Array) -> list[tuple[Route, float]]:
    best = np.argsort(-steps, 1)[:, :_CHOICES_A_HOP].tolist()
    chances = {
        route: float(lengths[length] * steps[range(length + 1), route].prod())
        for length in np.flatnonzero(lengths >= _LEAST_SHARE * lengths.max()).tolist()
        for route in product(*best[: length + 1])
    }
    least, avoids = _LEAST_SHARE * max(chances.values()), bool(avoiding[1] >= avoiding[0])
    likely = sorted((r for r in chances if chances[r] >= least), key=lambda r: -chances[r])
    return [(Route(route, avoids), chances[route]) for route in likely]


class _Routes:
    """The marginal likelihood of each question's routes, weighted by how well they fit."""

    def __init__(
        self, reader: RouteReader, templates: Sequence[Template], routes: Array, fits: Array
    ) -> None:
        numbered = {template: reader.numbered(template) for template in set(templates)}
        self._network, self.words = reader.network, [numbered[one] for one in templates]
        self.routes, shares = (
            torch.from_numpy(routes),
            torch.from_numpy(fits / fits.max(1)[:, None]),
        )
        lengths = (self.routes[..., :MOST_STEPS] >= 0).sum(2)
        self.log_weights: Tensor = _SHARPNESS * shares.float().log() + lengths * np.log(_LONGER)
        self.steps_per_epoch = int(np.clip(25 * len(templates) / _BATCH, *_STEPS))

    def batches(self) -> Iterator[Tensor]:
        yield from torch.randint(len(self.words), (self.steps_per_epoch, _BATCH))

    def loss(self, rows: Tensor) -> Tensor:
        words = [self.words[row] for row in rows.tolist()]
        scores: Scores = self._network([w * (torch.rand(len(w)) > _WORD_DROPOUT) for w in words])
        return -(scores.of(self.routes[rows]) + self.log_weights[rows]).logsumexp(1).mean()


def fit_reader(
    templates: Sequence[Template],
    routes: Array,
    fits: Array,
    directed_relations: int,
    seed: int,
    progress: bool | None,
) -> RouteReader:
    """From what `routes_to_answers` gives. Every question needs a route."""
    words = sorted({_root(key) for template in set(templates) for key in template})
    with seeded(seed, _CPU):
        reader = RouteReader(HopScorer(len(words), directed_relations), {w: [] for w in words})
        course = Course(adam_for(reader.network, _RATE, 0))
        objective = _Routes(reader, templates, routes, fits)
        fit(objective, course, 1, decay=True, progress=progress, unit="reading, round")
    distinct, uses, pairs = sorted(set(templates)), Counter[str](), Counter[tuple[str, int]]()
    for template, likely in zip(distinct, reader.read(distinct), strict=True):
        uses.update(own := {_root(key) for key in template if key not in FUNCTION_WORDS} - {TOPIC})
        pairs.update(product(own, {directed >> 1 for directed in likely[0][0].steps}))
    for (word, relation), count in sorted(pairs.items()):
        if count >= _CUE_SHARE * uses[word]:
            reader.cues[word].append(relation)
    return reader
