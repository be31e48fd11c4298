"""A network with the data that it runs on. Its items are nodes, or whole graphs."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from tercet.graphs.inputs import Rows, rows_at
from tercet.graphs.networks import GraphNetwork, Network
from tercet.graphs.plans import Design, Plan, Sizes
from tercet.graphs.samplers import SAMPLERS
from tercet.graphs.shaping import places_among
from tercet.kernels.graph import Graph
from tercet.training.devices import require_memory

# Copies of a parameter in training, and of a node's state or an edge's weight in each layer.
_PARAMETER_COPIES, _STATE_COPIES = 5, 6


class Scene(NamedTuple):
    """`kinds` counts directed relations. `sets`, if the items are graphs, lists their nodes."""

    x: Rows
    graph: Graph
    kinds: int
    sets: Graph | None = None

    @property
    def device(self) -> torch.device:
        return self.graph.offsets.device

    def sizes(self, outputs: int) -> Sizes:
        width = self.x.columns if isinstance(self.x, Graph) else self.x.shape[1]
        return Sizes(width, outputs, self.kinds)


class Runner(Protocol):
    @property
    def network(self) -> Network | GraphNetwork: ...

    def steps(self, items: Tensor) -> int: ...

    def batches(self, items: Tensor) -> Sequence[Tensor]: ...

    def training_outputs(self, batch: Tensor) -> Tensor: ...

    def outputs(self, items: Tensor) -> Tensor:
        """Exact, and without dropout or gradients."""


def new_runner(design: Design, plan: Plan, scene: Scene, outputs: int) -> Runner:
    kind = Network if scene.sets is None else GraphNetwork
    with torch.device("meta"):
        numbers = sum(p.numel() for p in kind(design, plan, scene.sizes(outputs)).parameters())
    depth = plan.layers if plan.sampler == "full" and scene.sets is None else 1
    states = (
        scene.graph.rows * max(plan.dim, outputs)
        + len(scene.graph.sources) * plan.heads**design.has_attention
    )
    needed = 4 * (_PARAMETER_COPIES * numbers + _STATE_COPIES * depth * states)
    require_memory(needed, scene.device, "Lower --dim or --layers, use --sampler neighbours")
    network = kind(design, plan, scene.sizes(outputs)).to(scene.device)
    if isinstance(network, Network):
        return NodeRunner(network, plan, scene)
    return GraphRunner(network, plan, scene)


class NodeRunner:
    def __init__(self, network: Network, plan: Plan, scene: Scene) -> None:
        self.network = network
        self._size = scene.graph.rows if plan.sampler == "full" else plan.batch_size
        self._sampler = SAMPLERS[plan.sampler](network, scene.x, scene.graph, plan)

    def steps(self, items: Tensor) -> int:
        return math.ceil(len(items) / self._size)

    def batches(self, items: Tensor) -> Sequence[Tensor]:
        steps = self.steps(items)
        return [items] if steps == 1 else _shuffled(items).tensor_split(steps)

    def training_outputs(self, batch: Tensor) -> Tensor:
        _set_training(self.network, True)
        return self._sampler.outputs(batch)

    @torch.no_grad()
    def outputs(self, items: Tensor) -> Tensor:
        _set_training(self.network, False)
        return self._sampler.exact(items)


class GraphRunner:
    """Graphs are dealt into batches once, so that each batch's edges are arranged once."""

    def __init__(self, network: GraphNetwork, plan: Plan, scene: Scene) -> None:
        self.network, self._scene, self._size = network, scene, plan.batch_size
        self._dealt: Sequence[Tensor] = ()
        self._parts = WeakIdKeyDictionary()

    def steps(self, items: Tensor) -> int:
        return math.ceil(len(items) / self._size)

    def batches(self, items: Tensor) -> Sequence[Tensor]:
        if not self._dealt:
            assert self._scene.sets is not None
            self._dealt = _shuffled(items).tensor_split(self.steps(items))
            self.network.usual_size[:] = self._scene.sets.degrees[items].float().mean()
        return [self._dealt[number] for number in torch.randperm(len(self._dealt)).tolist()]

    def training_outputs(self, batch: Tensor) -> Tensor:
        _set_training(self.network, True)
        return self._run(batch)

    @torch.no_grad()
    def outputs(self, items: Tensor) -> Tensor:
        _set_training(self.network, False)
        return self._run(items)

    def _run(self, items: Tensor) -> Tensor:
        if items not in self._parts:
            self._parts[items] = self.network.arranged(*part_of(self._scene, items))
        out: Tensor = self.network(*self._parts[items])
        return out


def part_of(scene: Scene, items: Tensor) -> tuple[Rows, Graph, Graph]:
    """The features, edges and sets of some graphs. No edge joins two graphs."""
    assert scene.sets is not None
    sets = scene.sets.rows_at(items)
    nodes = sets.sources.long()
    edges, offsets = scene.graph.edges_into(nodes)
    sources = places_among(nodes, scene.graph.sources[edges])
    members = torch.arange(len(nodes), dtype=torch.int32, device=nodes.device)
    graph = scene.graph.taking(edges, offsets, sources, len(nodes))
    return rows_at(scene.x, nodes), graph, Graph(sets.offsets, members, len(nodes), sets.weights)


def _shuffled(items: Tensor) -> Tensor:
    return items[torch.randperm(len(items), device=items.device)]


def _set_training(network: Network | GraphNetwork, is_training: bool) -> None:
    if network.training != is_training:
        network.train(is_training)
