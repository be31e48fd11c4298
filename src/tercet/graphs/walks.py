"""Random walks. Here a graph's row lists, in rising order, the nodes that one can step to."""

import numpy as np
import torch
from torch import Tensor

from tercet.kernels import loops
from tercet.kernels.graph import Graph, offsets_of

STOPPED = -1


def random_walks(graph: Graph, starts: Tensor, length: int, p: float = 1, q: float = 1) -> Tensor:
    """[starts, length] nodes, with `STOPPED` after a dead end. Weights must be above zero.

    Grover and Leskovec 2016: an edge's weight is divided by `p` if it leads back, and by `q` if it
    leads to a node that the last one had no edge to.
    """
    walks = torch.full((len(starts), length), STOPPED)
    walks[:, 0] = starts.cpu()
    seeds = torch.randint(2**62, (len(starts),))
    loops.random_walks.walk(*graph.derived(_arrays), 1 / p, 1 / q, seeds, walks)
    return walks.to(starts.device)


def _arrays(graph: Graph) -> list[np.ndarray]:
    weights = graph.weights.double()
    if (weights == weights[:1]).all():
        sums = weights[:0]
    else:
        # As shares, so that one node's large weights cannot swamp another's small ones.
        totals = weights.new_zeros(graph.rows).index_add_(0, graph.targets, weights)
        sums = offsets_of(weights / totals[graph.targets])
    return [part.numpy(force=True) for part in (graph.offsets, graph.sources, sums)]
