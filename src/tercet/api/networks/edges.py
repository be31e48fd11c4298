"""A graph as read, in the forms that the methods take."""

import numpy as np
import torch

from tercet.data.nodes.graph import NodeGraph
from tercet.data.rows import EDGE_RELATION
from tercet.data.vocabulary import Ids
from tercet.kernels.graph import Graph


def plain_graph(data: NodeGraph, is_directed: bool, *, outward: bool = False) -> Graph:
    """Without relations, or edges of no weight. A row lists, rising, the nodes that lead to it.

    With `outward`, it lists those that it leads to. Edges between one pair keep the largest weight.
    """
    heads, _, tails = data.edges.T
    ends = (
        [(heads, tails) if outward else (tails, heads)]
        if is_directed
        else [(heads, tails), (tails, heads)]
    )
    keys = np.concatenate([rows * len(data.nodes) + sources for rows, sources in ends])
    return _distinct(data, keys, len(ends), 1)


def relational_graph(data: NodeGraph, is_directed: bool) -> Graph:
    """Each fact is an edge to its tail of kind 2 * relation, and one back of the next kind."""
    edges, kinds = data.edges, 2 * len(data.relations)
    if not is_directed and list(data.relations) == [EDGE_RELATION]:
        edges = np.concatenate([edges, edges[:, ::-1]])
    heads, relations, tails = edges.T
    ends = (tails, heads, 2 * relations), (heads, tails, 2 * relations + 1)
    keys = np.concatenate(
        [(rows * len(data.nodes) + sources) * kinds + kind for rows, sources, kind in ends]
    )
    return _distinct(data, keys, len(keys) // max(len(data.edges), 1), kinds)


def _distinct(data: NodeGraph, keys: Ids, copies: int, kinds: int) -> Graph:
    weights = None
    if data.weights is None:
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
    else:
        order = np.lexsort((given := np.tile(data.weights, copies), keys))
        order = order[(np.diff(keys[order], append=-1) != 0) & (given[order] > 0)]
        keys, weights = keys[order], torch.from_numpy(given[order])
    pairs, relations = np.divmod(keys, kinds)
    rows, sources = map(torch.from_numpy, np.divmod(pairs, len(data.nodes)))
    types = torch.from_numpy(relations) if kinds > 1 else None
    return Graph.joining(sources, rows, (len(data.nodes),) * 2, weights, types)
