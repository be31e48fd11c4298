"""Finding the entities of one graph that are the same, from the facts that they share."""

import math

import torch
from torch import Tensor

from tercet.graphs.alignment import with_spelling
from tercet.graphs.nearest import nearest
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate, reverse
from tercet.kernels.relational import run_totals

_DIM = 512
_TWINS, _RIVALS = 2, 4
# So many of the rarest facts make a likeness count for half.
_FACTS_FOR_EVEN_TRUST = 3


def find_duplicates(
    graph: Graph, kinds: int, spelling: Tensor | None, seed: int
) -> tuple[Tensor, Tensor]:
    """[pairs, 2] and their scores: how much more alike two are than either is to its next few.

    So a family of look-alikes, such as the months, scores low. Two that a fact joins are no pair.
    """
    own = torch.arange(graph.rows, device=graph.offsets.device)[:, None]
    vectors = with_spelling(_profiles(graph, kinds, seed), spelling)
    likenesses, others = nearest(vectors, vectors, _TWINS + _RIVALS, (graph, own[:, 0]))
    likenesses, others = likenesses.relu(), others[:, :_TWINS]
    usual = likenesses[:, 1:].sum(1) / (_TWINS + _RIVALS - 1)
    scores = likenesses[:, :_TWINS] - (usual[:, None] + usual[others]) / 2
    keys, places = (own.minimum(others) * graph.rows + own.maximum(others)).unique(
        return_inverse=True
    )
    best = scores.new_zeros(len(keys)).scatter_reduce_(
        0, places.flatten(), scores.flatten(), "amax"
    )
    return torch.stack([keys // graph.rows, keys % graph.rows], 1)[best > 0], best[best > 0]


def _profiles(graph: Graph, kinds: int, seed: int) -> Tensor:
    """Random projections whose dot product is the cosine of two entities' facts.

    A rare fact weighs more. The cosine shrinks where the facts are few, and may agree by chance.
    """
    random, device = torch.Generator().manual_seed(seed), graph.offsets.device
    own, relations = (
        torch.randint(2, (count, _DIM), generator=random, dtype=torch.float32).to(device) * 2 - 1
        for count in (graph.rows, kinds)
    )
    backward = reverse(graph)
    weights = (graph.rows / run_totals(backward)).log()
    facts = aggregate(reverse(backward.weighted(weights)), own, relations) / _DIM**0.5
    doubt = _FACTS_FOR_EVEN_TRUST * math.log(graph.rows + 1) ** 2
    return torch.div(facts, (facts.square().sum(1, keepdim=True) + doubt).sqrt())
