"""Stacks of layers: one that gives a row for each node, and one for each graph."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from tercet.graphs.inputs import Rows, dropped
from tercet.graphs.layers.base import Dense, Layer
from tercet.graphs.plans import Design, Plan, Sizes
from tercet.graphs.pooling import pool_sets, with_blank_rows, with_virtual_nodes
from tercet.kernels.graph import Graph

# Among fewer features, no other can stand in for one that dropout takes.
_MANY_INPUTS = 100


class Network(nn.Module):
    """Dropout comes before each layer, and a ReLU after each but the last."""

    def __init__(self, design: Design, plan: Plan, sizes: Sizes) -> None:
        super().__init__()
        self.stack, self.dropout = design.stack(plan, sizes), plan.dropout
        self.layers, self._has_few_inputs = nn.ModuleList(self.stack), sizes.inputs < _MANY_INPUTS

    @property
    def hops(self) -> int:
        return sum(layer.hops for layer in self.stack)

    @property
    def is_local(self) -> bool:
        return all(layer.is_local for layer in self.stack)

    @property
    def last(self) -> Layer:
        return self.stack[-1]

    def ready(self, graph: Graph) -> Graph:
        """As all of its layers that use edges want them."""
        return max(self.stack, key=lambda layer: layer.hops).ready(graph)

    def step(self, layer: Layer, x: Rows, graph: Graph) -> Tensor:
        is_spared = layer is self.stack[0] and self._has_few_inputs
        out = layer.propagate(dropped(x, self.dropout, self.training and not is_spared), graph)
        return out if layer is self.last else out.relu()

    def states(self, x: Rows, graph: Graph) -> Iterator[Tensor]:
        graph = self.ready(graph)
        for layer in self.stack:
            yield (x := self.step(layer, x, graph))

    def forward(self, x: Rows, graph: Graph) -> Tensor:
        *_, out = self.states(x, graph)
        return out


class GraphNetwork(nn.Module):
    """A graph's vector joins the pooled states of every depth. Two dense layers classify it."""

    usual_size: Tensor

    def __init__(self, design: Design, plan: Plan, sizes: Sizes) -> None:
        super().__init__()
        self.pool, self.kind, self.dropout = plan.pool, sizes.kinds, plan.dropout
        self.start = Dense(sizes.inputs, plan.dim)
        self.body = Network(design, plan, Sizes(plan.dim, plan.dim, sizes.kinds + 1))
        self.body.dropout = 0
        self.hidden = Dense(plan.dim * (1 + len(self.body.stack)), plan.dim)
        self.last = Dense(plan.dim, sizes.outputs)
        self.register_buffer("usual_size", torch.ones(1))

    def arranged(self, x: Rows, graph: Graph, sets: Graph) -> tuple[Rows, Graph, Graph]:
        """The inputs of `embed`. A virtual node becomes its set's only member."""
        if self.pool != "virtual":
            return x, graph, sets
        whole = with_virtual_nodes(graph, sets, self.kind)
        virtual = torch.arange(graph.rows, whole.rows, device=graph.offsets.device)
        alone = Graph.joining(virtual, virtual - graph.rows, (whole.rows, sets.rows))
        return with_blank_rows(x, sets.rows), whole, alone

    def embed(self, x: Rows, graph: Graph, sets: Graph) -> Tensor:
        first = self.start.propagate(x).relu_()
        states, how = (
            [first, *self.body.states(first, graph)],
            "sum" if self.pool == "sum" else "mean",
        )
        pooled = torch.cat([pool_sets(state, sets, how) for state in states], 1)
        return pooled / self.usual_size if how == "sum" else pooled

    def forward(self, x: Rows, graph: Graph, sets: Graph) -> Tensor:
        hidden = self.hidden.propagate(self.embed(x, graph, sets)).relu_()
        return self.last.propagate(dropped(hidden, self.dropout, self.training))
