"""DeepWalk and node2vec: skip-gram with negative sampling, on walks that are made batch by batch.

Every batch has the same pairs of places: each place of a walk with those in its window, and with
some negatives that it shares with others. So the pairs are one fixed graph, and the scores are the
dot products along its edges.
"""

import math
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


class SkipGram:
    def __init__(self, graph: Graph, plan: ShallowPlan) -> None:
        device = graph.offsets.device
        self._graph, self._plan, self._starts = graph, plan, graph.degrees.nonzero()[:, 0]
        self.nodes = RowTable(placed(torch.randn(graph.rows, plan.dim) / plan.dim, device))
        self.contexts = RowTable(placed(torch.zeros(graph.rows, plan.dim), device))
        self.noise = strengths(reverse(graph)).double().pow(_NOISE_POWER)
        self._noise_sums = self.noise.cumsum(0) / self.noise.sum()
        count = len(self._starts)
        self._size = max(
            min(_PLACES_A_BATCH // plan.length, count * plan.walks // _FEWEST_STEPS), 1
        )
        self.steps_per_epoch = math.ceil(count / self._size)
        self._pairs = _pairs(self._size, plan).to(device)
        self._labels = (self._pairs.sources < self._pairs.rows).float()
        self._weights = self._weighed(torch.ones(self._pairs.rows, dtype=torch.bool, device=device))

    def batches(self) -> Iterator[Tensor]:
        """An epoch is one walk from each node."""
        plan, order = self._plan, torch.randperm(len(self._starts), device=self._starts.device)
        for starts in self._starts[order].split(self._size):
            walks = random_walks(self._graph, starts, plan.length, plan.p, plan.q)
            yield pad(walks, (0, 0, 0, self._size - len(walks)), value=STOPPED).flatten()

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
        objective = SkipGram(graph, plan)
        tables = objective.nodes, objective.contexts
        optimiser = RowOptimiser("row-adagrad", tables, [plan.learning_rate] * 2)
        for squares in optimiser.states:
            squares.fill_(_FIRST_SQUARES)
        fit(objective, Course(optimiser), plan.walks, decay=True, progress=progress)
    nodes, contexts = (table.values for table in tables)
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
