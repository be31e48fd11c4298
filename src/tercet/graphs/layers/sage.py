import torch
from torch import Tensor

from tercet.errors import SettingError
from tercet.graphs.inputs import Rows, project, sum_projected
from tercet.graphs.layers.aggregators import AGGREGATORS
from tercet.graphs.layers.base import Layer, matrix, zeros
from tercet.graphs.shaping import averaging
from tercet.kernels.graph import Graph


class SAGE(Layer):
    """h'(v) = [A AGG(h(u) for u in N(v)), B h(v)], or without `concat` the sum of the two

    GraphSAGE, Hamilton et al. 2017. AGG is "mean", "pool", "lstm" or "attention". The last three
    give `inner` numbers, and ignore edge weights.
    """

    prepare = staticmethod(averaging)

    def __init__(
        self,
        inputs: int,
        outputs: int,
        aggregator: str = "mean",
        *,
        concat: bool = False,
        inner: int | None = None,
    ) -> None:
        super().__init__()
        if aggregator != "mean" and aggregator not in AGGREGATORS:
            raise SettingError(f"aggregator must be mean or one of {', '.join(AGGREGATORS)}.")
        inner = inputs if aggregator == "mean" else inner or outputs
        self.aggregator = None if aggregator == "mean" else AGGREGATORS[aggregator](inputs, inner)
        self.concat, gathered = concat, outputs // 2 if concat else outputs
        self.weight, self.own = matrix(inner, gathered), matrix(inputs, outputs - concat * gathered)
        self.bias = zeros(outputs)

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        if self.aggregator is None:
            gathered = sum_projected(graph, x, self.weight)
        else:
            gathered = project(self.aggregator(x, graph), self.weight)
        own = project(x, self.own)
        return (torch.cat([gathered, own], 1) if self.concat else gathered.add_(own)).add_(
            self.bias
        )
