"""Edges that an embedding expects and the graph lacks. A graph's row lists where a node leads."""

import torch
from torch import Tensor

from tercet.graphs.nearest import nearest
from tercet.graphs.shallow.embedding import Embedding
from tercet.kernels.graph import Graph

_DRAWS = 20
_PAIRS_A_BLOCK = 1 << 20


def both_ways(embedding: Embedding) -> Embedding:
    """For an undirected graph: the mean score of the two directions."""
    vectors, starts, ends = embedding
    if starts is ends:
        return embedding
    return Embedding(vectors, torch.cat([starts, ends], 1) / 2, torch.cat([ends, starts], 1))


def has_edges(graph: Graph, pairs: Tensor) -> Tensor:
    """For [..., 2] pairs of a row and a source, where each row's sources rise."""
    keys = graph.structural(_keys)
    wanted = pairs[..., 0] * graph.columns + pairs[..., 1]
    return keys[torch.searchsorted(keys, wanted)] == wanted


def _keys(graph: Graph) -> Tensor:
    keys = graph.targets.long() * graph.columns + graph.sources
    return torch.cat([keys, keys.new_full((1,), 2**62)])


def non_edges(graph: Graph, count: int, nodes: Tensor, seed: int) -> Tensor:
    """At most [count, 2] pairs of different `nodes`, drawn evenly, that have no edge."""
    random, found = torch.Generator().manual_seed(seed), nodes.new_empty(0, 2)
    for _ in range(_DRAWS):
        pairs = nodes[torch.randint(len(nodes), (count, 2), generator=random).to(nodes.device)]
        found = torch.cat([found, pairs[(pairs[:, 0] != pairs[:, 1]) & ~has_edges(graph, pairs)]])
        if len(found) >= count:
            break
    return found[:count]


def edge_scores(embedding: Embedding, pairs: Tensor) -> Tensor:
    blocks = (some.unbind(1) for some in pairs.split(1 << 14))
    return torch.cat([(embedding.starts[u] * embedding.ends[v]).sum(1) for u, v in blocks])


def likeliest_missing(
    embedding: Embedding, graph: Graph, nodes: Tensor, top: int, *, is_once: bool
) -> tuple[Tensor, Tensor]:
    """The best [top, 2] pairs from `nodes`, and their scores. With `is_once`, none is mirrored."""
    pairs, scores = nodes.new_empty(0, 2), embedding.ends.new_empty(0)
    for some in nodes.split(max(_PAIRS_A_BLOCK // min(top, graph.rows), 1)):
        found, ends = nearest(embedding.starts[some], embedding.ends, top, (graph, some))
        starts = some[:, None].expand_as(ends)
        is_new = (found > -torch.inf) & ((starts < ends) | (not is_once))
        pairs = torch.cat([pairs, torch.stack([starts[is_new], ends[is_new]], 1)])
        scores, best = torch.cat([scores, found[is_new]]).topk(min(top, len(pairs)))
        pairs = pairs[best]
    return pairs, scores
