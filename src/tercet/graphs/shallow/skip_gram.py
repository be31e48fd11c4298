"""DeepWalk and node2vec: skip-gram with negative sampling, on walks that are made batch by batch.

Every batch has the same pairs of places: each place of a walk with those in its window, and with
some negatives that it shares with others. So the pairs are one fixed graph, and the scores are the
dot products along its edges.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import pad

from tercet.graphs.shallow.embedding import Embedding, ShallowPlan
from tercet.graphs.shaping import strengths
from tercet.graphs.walks import STOPPED, random_walks
from tercet.kernels.graph import Graph
from tercet.kernels.logistic import logistic_loss
from tercet.kernels.messages import aggregate, edge_dots, reverse
from tercet.training.devices import placed, require_memory
from tercet.training.loop import Course, fit
from tercet.training.modules import seeded
from tercet.training.optimiser import RowOptimiser
from tercet.training.tables import RowTable

_NEGATIVES_A_PLACE, _PLACES_A_NEGATIVE = 10, 4
# Adagrad starts from this sum of squares: a rare node moves as under SGD, and a hub is damped.
_FIRST_SQUARES = 50.0
_PLACES_A_BATCH, _FEWEST_STEPS = 5120, 500
_NOISE_POWER = 0.75


class SkipGram(ABC):
    """On `sequences` of `plan.length` ids an epoch. `counts` says how common each id is."""

    def __init__(self, counts: Tensor, sequences: int, plan: ShallowPlan) -> None:
        self._plan, device = plan, counts.device
        self.nodes = RowTable(placed(torch.randn(len(counts), plan.dim) / plan.dim, device))
        self.contexts = RowTable(placed(torch.zeros(len(counts), plan.dim), device))
        self.noise = counts.double().pow(_NOISE_POWER)
        self._noise_sums = self.noise.cumsum(0) / self.noise.sum()
        self._size = max(
            min(_PLACES_A_BATCH // plan.length, sequences * plan.walks // _FEWEST_STEPS), 1
        )
        self.steps_per_epoch = math.ceil(sequences / self._size)
        self._pairs = _pairs(self._size, plan).to(device)
        self._labels = (self._pairs.sources < self._pairs.rows).float()
        self._weights = self._weighed(torch.ones(self._pairs.rows, dtype=torch.bool, device=device))

    @abstractmethod
    def sequences(self, size: int) -> Iterator[Tensor]:
        """An epoch, as [at most `size`, length] ids. `STOPPED` marks an empty place."""

    def batches(self) -> Iterator[Tensor]:
        for some in self.sequences(self._size):
            yield pad(some, (0, 0, 0, self._size - len(some)), value=STOPPED).flatten()

    def fit(self, progress: bool | None) -> None:
        tables, plan = (self.nodes, self.contexts), self._plan
        optimiser = RowOptimiser("row-adagrad", tables, [plan.learning_rate] * 2)
        for squares in optimiser.states:
            squares.fill_(_FIRST_SQUARES)
        fit(self, Course(optimiser), plan.walks, decay=True, progress=progress)

    def loss(self, places: Tensor) -> Tensor:
        is_there = places != STOPPED
        weights = self._weights if is_there.all() else self._weighed(is_there)
        count = self._pairs.columns - len(places)
        draws = torch.rand(count, dtype=torch.float64, device=places.device)
        negatives = torch.searchsorted(self._noise_sums[:-1], draws, right=True)
        places = places.clamp(min=0)
        contexts = self.contexts[torch.cat([places, negatives])]
        scores = edge_dots(self._pairs, contexts, self.nodes[places])[:, 0]
        # The offset spares the vectors a common direction that only says how rare true pairs are.
        return logistic_loss(scores - math.log(self._plan.negatives), self._labels, weights)

    def _weighed(self, is_there: Tensor) -> Tensor:
        """A place's negatives together weigh `negatives` times as much as its true pairs."""
        pairs, there = self._pairs, pad(is_there, (0, self._pairs.columns - len(is_there))).float()
        true = pairs.weights * there[pairs.sources] * there[pairs.targets]
        totals = aggregate(pairs.weighted(true), there[:, None])[pairs.targets, 0]
        return true + (1 - self._labels) * totals * (self._plan.negatives / _NEGATIVES_A_PLACE)


class WalkSkipGram(SkipGram):
    """An epoch is one walk from each node."""

    def __init__(self, graph: Graph, plan: ShallowPlan) -> None:
        self._graph, self._starts = graph, graph.degrees.nonzero()[:, 0]
        super().__init__(strengths(reverse(graph)), len(self._starts), plan)

    def sequences(self, size: int) -> Iterator[Tensor]:
        plan, order = self._plan, torch.randperm(len(self._starts), device=self._starts.device)
        for starts in self._starts[order].split(size):
            yield random_walks(self._graph, starts, plan.length, plan.p, plan.q)


def _pairs(walks: int, plan: ShallowPlan) -> Graph:
    """To each place of the walks: from those near it, and from negatives, numbered after them."""
    count, extra = walks * plan.length, (0, _NEGATIVES_A_PLACE)
    gaps = torch.cat([torch.arange(-plan.window, 0), torch.arange(1, plan.window + 1)])
    places = torch.arange(count)[:, None]
    drawn = max(count // _PLACES_A_NEGATIVE, _NEGATIVES_A_PLACE)
    negatives = (
        count + (places + torch.arange(_NEGATIVES_A_PLACE) * (drawn // _NEGATIVES_A_PLACE)) % drawn
    )
    sources, nearby = torch.cat([places + gaps, negatives], 1), places % plan.length + gaps
    # word2vec draws each place's reach at random. Here the places take the reaches in turn.
    is_near = (nearby >= 0) & (nearby < plan.length) & (gaps.abs() <= 1 + places % plan.window)
    is_pair = pad(is_near, extra, value=True)
    weights = pad(torch.ones(len(gaps)), extra).expand_as(sources)
    ends = sources[is_pair], places.expand_as(sources)[is_pair]
    return Graph.joining(*ends, (count + drawn, count), weights[is_pair])


def node2vec(
    graph: Graph, is_directed: bool, plan: ShallowPlan, progress: bool | None
) -> Embedding:
    """Grover and Leskovec 2016. A vector is a node's two roles summed, which is less noisy."""
    device = graph.offsets.device
    require_memory(4 * 5 * graph.rows * plan.dim, device, "Lower --dim")
    with seeded(plan.seed, device):
        objective = WalkSkipGram(graph, plan)
        objective.fit(progress)
    nodes, contexts = objective.nodes.values, objective.contexts.values
    # A score is the log of how much more often two nodes meet than chance has it. With the logs
    # of how common each is, it says how often they meet.
    logs = [v.clamp(min=1e-30).log().float()[:, None] for v in (strengths(graph), objective.noise)]
    ones = torch.ones_like(logs[0])
    return Embedding(
        nodes + contexts,
        torch.cat([nodes, logs[0], ones], 1),
        torch.cat([contexts, ones, logs[1]], 1),
    )


def deepwalk(
    graph: Graph, is_directed: bool, plan: ShallowPlan, progress: bool | None
) -> Embedding:
    """Perozzi et al. 2014, with negative sampling in place of its hierarchical softmax."""
    return node2vec(graph, is_directed, replace(plan, p=1, q=1), progress)
