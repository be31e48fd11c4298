import torch
from torch import Tensor, nn

from tercet.graphs.inputs import Edges, Rows, project
from tercet.graphs.layers.base import RelationalLayer, equal_part, matrix, zeros
from tercet.graphs.layers.gat import LEAK, head_scores
from tercet.graphs.shaping import averaging_by_kind, inverse
from tercet.kernels.attention import edge_softmax
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate, require_kinds
from tercet.kernels.rows import take_rows


class RelationalGAT(RelationalLayer):
    """h'(v) = B h(v) + sum(softmax(leaky_relu(a . [W h(v), W h(u)] + c_r)) f_r * W h(u))

    GAT with relations, after Busbridge et al. 2019. The sum and the softmax run over all the edges
    (u, r) into v. A relation has a logit c_r for each head and a diagonal f_r. An edge's share is
    also in proportion to its weight in R-GCN, so that a common relation cannot drown a rare one.
    """

    prepare = staticmethod(averaging_by_kind)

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
        scores, logits = (
            head_scores(values, self.source, self.target),
            take_rows(self.logits, graph.kinds.long()),
        )
        shares = edge_softmax(graph, *scores, logits, LEAK) * graph.weights[:, None]
        totals = aggregate(graph.weighted(shares), shares.new_ones(graph.columns, shares.shape[1]))
        return shares * take_rows(inverse(totals), graph.targets.long())
