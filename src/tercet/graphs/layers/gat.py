import torch
from torch import Tensor

from tercet.graphs.inputs import Edges, Rows, dropout, project
from tercet.graphs.layers.base import Layer, equal_part, matrix, zeros
from tercet.graphs.shaping import with_loops
from tercet.kernels.attention import edge_softmax
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate

LEAK = 0.2


class GAT(Layer):
    """h'(v) = sum(softmax(leaky_relu(a . [W h(v), W h(u)])) W h(u) for u in N(v) and v)

    Velickovic et al. 2018. The result has `outputs` numbers: the `heads` side by side, or without
    `concat` their mean. `dropout` acts on the attention. Edge weights are ignored.
    """

    prepare = staticmethod(with_loops)

    def __init__(
        self, inputs: int, outputs: int, heads: int = 1, *, concat: bool = True, dropout: float = 0
    ) -> None:
        super().__init__()
        size = equal_part(outputs, heads) if concat else outputs
        self.concat, self.dropout = concat, dropout
        self.weight, self.bias = matrix(inputs, heads * size), zeros(outputs)
        self.source, self.target = matrix(heads, size), matrix(heads, size)

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        values = project(x, self.weight)
        shares = dropout(self.shares(values, graph), self.dropout, self.training)
        out = aggregate(graph.weighted(shares), values)
        return (out if self.concat else out.unflatten(1, self.source.shape).mean(1)).add_(self.bias)

    def attention(self, x: Rows, edge_index: Edges) -> tuple[Tensor, Tensor]:
        """The edges with their loops, [2, edges], and each one's share by head, [edges, heads]."""
        x, graph = self.inputs(x, edge_index)
        return graph.edge_index, self.shares(project(x, self.weight), graph)

    def shares(self, values: Tensor, graph: Graph) -> Tensor:
        return edge_softmax(graph, *head_scores(values, self.source, self.target), None, LEAK)


def head_scores(values: Tensor, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Each head's part of `values`, times that head's row of `source` and of `target`."""
    heads = torch.eye(len(source), dtype=source.dtype, device=source.device)[:, None]
    spread = torch.cat([vectors[:, :, None] * heads for vectors in (source, target)], 2)
    by_source, by_target = project(values, spread.flatten(0, 1)).chunk(2, 1)
    return by_source, by_target
