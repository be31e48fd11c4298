"""What all layers share."""

import torch
from torch import Tensor, nn

from tercet.errors import SettingError
from tercet.graphs.inputs import Edges, Rows, as_graph, as_rows, count_rows, project
from tercet.graphs.shaping import prepared
from tercet.kernels.graph import Graph


class Layer(nn.Module):
    """Subclasses write `propagate`, and `prepare` if they change the graph. None activates.

    Messages flow from `edge_index[0]` to `edge_index[1]`. If it `is_local`, a node's result depends
    only on those up to `hops` edges away.
    """

    hops, is_local = 1, True
    bias: nn.Parameter

    def forward(
        self,
        x: Rows,
        edge_index: Edges,
        edge_weight: Tensor | None = None,
        edge_type: Tensor | None = None,
    ) -> Tensor:
        return self.propagate(*self.inputs(x, edge_index, edge_weight, edge_type))

    def inputs(
        self, x: Rows, edges: Edges, weights: Tensor | None = None, kinds: Tensor | None = None
    ) -> tuple[Rows, Graph]:
        x = as_rows(x)
        return x, self.ready(as_graph(edges, count_rows(x), weights, kinds))

    def ready(self, graph: Graph) -> Graph:
        return graph if graph.is_prepared else graph.derived(self.prepare).derived(prepared)

    @staticmethod
    def prepare(graph: Graph) -> Graph:
        return graph

    def propagate(self, x: Rows, graph: Graph) -> Tensor:
        raise NotImplementedError


class RelationalLayer(Layer):
    """It takes `edge_type` third, as PyG's do."""

    def forward(  # type: ignore[override]
        self,
        x: Rows,
        edge_index: Edges,
        edge_type: Tensor | None = None,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        return super().forward(x, edge_index, edge_weight, edge_type)


class Dense(Layer):
    """x W + b, which ignores the edges."""

    hops = 0

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = matrix(inputs, outputs), zeros(outputs)

    def propagate(self, x: Rows, graph: Graph | None = None) -> Tensor:
        return project(x, self.weight).add_(self.bias)


def matrix(inputs: int, outputs: int, *, count: int | None = None) -> nn.Parameter:
    """[inputs, outputs], or a stack of them, as Glorot and Bengio start one."""
    shape = (inputs, outputs) if count is None else (count, inputs, outputs)
    bound = (6 / (inputs + outputs)) ** 0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


def side_by_side(matrices: Tensor) -> Tensor:
    """[count, inputs, outputs] as one [inputs, count * outputs] matrix."""
    return matrices.transpose(0, 1).flatten(1)


def equal_part(outputs: int, parts: int) -> int:
    if parts < 1 or outputs % parts:
        raise SettingError(f"{outputs} outputs cannot be split into {parts} equal parts.")
    return outputs // parts
