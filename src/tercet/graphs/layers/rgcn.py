import torch
from torch import Tensor, nn

from tercet.errors import SettingError
from tercet.graphs.inputs import Rows, project
from tercet.graphs.layers.base import RelationalLayer, matrix, side_by_side, zeros
from tercet.graphs.shaping import averaging_by_kind
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate, require_kinds
from tercet.kernels.relational import relational_aggregate
from tercet.kernels.rows import take_rows


class RGCN(RelationalLayer):
    """h'(v) = B h(v) + sum(W_r mean(h(u) for u in N_r(v)) for each relation r)

    Schlichtkrull et al. 2018. With `bases`, each W_r is a mix of so many shared matrices. With
    `diagonal`, it is one shared matrix and then a diagonal one: the paper's blocks, of size one.
    An edge of weight zero is hidden.
    """

    prepare = staticmethod(averaging_by_kind)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        relations: int,
        *,
        bases: int | None = None,
        diagonal: bool = False,
    ) -> None:
        super().__init__()
        if bases and diagonal:
            raise SettingError("Give bases or diagonal, not both.")
        self.weight = matrix(inputs, outputs, count=1 if diagonal else bases or relations)
        self.own, self.bias = matrix(inputs, outputs), zeros(outputs)
        self.mixes = nn.Parameter(torch.randn(relations, bases) / bases**0.5) if bases else None
        self.factors = nn.Parameter(torch.randn(relations, outputs)) if diagonal else None

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        return self.messages(x, graph).add_(project(x, self.own)).add_(self.bias)

    def messages(self, x: Rows, graph: Graph) -> Tensor:
        if self.factors is not None:
            return aggregate(graph, project(x, self.weight[0]), self.factors)
        if isinstance(x, Tensor):
            mixed = (
                self.weight if self.mixes is None else torch.tensordot(self.mixes, self.weight, 1)
            )
            return relational_aggregate(graph, x, mixed)
        # Sparse rows are too wide to aggregate, so they pass through every matrix first.
        count = len(self.weight)
        mixes = torch.eye(count).to(self.weight) if self.mixes is None else self.mixes
        require_kinds(graph, len(mixes))
        assert graph.kinds is not None
        weights = take_rows(mixes, graph.kinds.long()) * graph.weights[:, None]
        out = aggregate(graph.weighted(weights), project(x, side_by_side(self.weight)))
        return out.view(len(out), count, -1).sum(1)
