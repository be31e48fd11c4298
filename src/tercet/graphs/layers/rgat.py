import torch
from torch import Tensor, nn

from tercet.graphs.inputs import Edges, Rows, project
from tercet.graphs.layers.base import RelationalLayer, equal_part, matrix, zeros
from tercet.graphs.layers.gat import LEAK, head_scores
from tercet.kernels.attention import edge_softmax
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate, require_kinds
from tercet.kernels.rows import take_rows

_HIDDEN_LOGIT = -1e6


class RelationalGAT(RelationalLayer):
    """h'(v) = B h(v) + sum(softmax(leaky_relu(a . [W h(v), W h(u)] + c_r)) f_r * W h(u))

    GAT with relations, after Busbridge et al. 2019. The sum and the softmax run over all the edges
    (u, r) into v. A relation has a logit c_r for each head and a diagonal f_r. An edge of weight
    zero is hidden, and other weights are ignored.
    """

    def __init__(self, inputs: int, outputs: int, relations: int, heads: int = 1) -> None:
        super().__init__()
        size = equal_part(outputs, heads)
        self.weight, self.own = matrix(inputs, outputs), matrix(inputs, outputs)
        self.source, self.target = matrix(heads, size), matrix(heads, size)
        self.logits, self.bias = zeros(relations, heads), zeros(outputs)
        self.factors = nn.Parameter(torch.randn(relations, outputs))

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        values = project(x, self.weight)
        out = aggregate(graph.weighted(self.shares(values, graph)), values, self.factors)
        return out.add_(project(x, self.own)).add_(self.bias)

    def attention(
        self, x: Rows, edge_index: Edges, edge_type: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The edges, stably sorted by target, and each one's share by head, [edges, heads]."""
        x, graph = self.inputs(x, edge_index, None, edge_type)
        return graph.edge_index, self.shares(project(x, self.weight), graph)

    def shares(self, values: Tensor, graph: Graph) -> Tensor:
        require_kinds(graph, len(self.logits))
        assert graph.kinds is not None
        is_shown = graph.weights[:, None] != 0
        logits = take_rows(self.logits, graph.kinds.long()).where(is_shown, _HIDDEN_LOGIT)
        scores = head_scores(values, self.source, self.target)
        return edge_softmax(graph, *scores, logits, LEAK) * is_shown
