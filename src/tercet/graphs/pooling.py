"""One vector for a set of nodes."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from tercet.errors import DataError, SettingError
from tercet.graphs.inputs import Rows
from tercet.graphs.shaping import averaging
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate

POOLS = ("sum", "mean", "virtual")


def pool(x: Tensor, batch: Tensor, how: str = "sum", count: int | None = None) -> Tensor:
    """The "sum" or the "mean" of the rows of each graph. `batch` numbers each row's graph."""
    count = int(batch.max()) + 1 if count is None else count
    if len(batch) != len(x) or (len(batch) and not 0 <= batch.min() <= batch.max() < count):
        raise DataError(f"batch must give each row a number from 0 to {count - 1:,}.")
    nodes = torch.arange(len(x), device=x.device)
    return pool_sets(x, Graph.joining(nodes, batch, (len(x), count)), how)


def pool_sets(x: Tensor, sets: Graph, how: str) -> Tensor:
    """`sets` has a row for each set, whose sources are its members."""
    if how not in POOLS[:2]:
        raise SettingError(f"Vectors are pooled by sum or mean, not {how!r}.")
    return aggregate(sets if how == "sum" else sets.derived(averaging), x)


def with_virtual_nodes(graph: Graph, sets: Graph, kind: int = 0, *, mutual: bool = False) -> Graph:
    """With one more node for each set, which hears from its members along edges of this `kind`.

    Unless the edges are `mutual`, the other nodes do not notice.
    """
    links = torch.stack([sets.sources, sets.targets + graph.rows]).long()
    links = torch.cat([links, links.flip(0)], 1) if mutual else links
    weights = pad(graph.weights, (0, links.shape[1]), value=1)
    kinds = None if graph.kinds is None else pad(graph.kinds, (0, links.shape[1]), value=kind)
    return Graph.of(torch.cat([graph.edge_index, links], 1), graph.rows + sets.rows, weights, kinds)


def with_blank_rows(x: Rows, count: int) -> Rows:
    if isinstance(x, Tensor):
        return pad(x, (0, 0, 0, count))
    return Graph(pad(x.offsets, (0, count), value=len(x.sources)), x.sources, x.columns, x.weights)
