"""A trained graph network, as users hold it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tercet.api.networks.saving import Trained, read_network, write_network
from tercet.api.sets import checked_pool, pooled, sets_graph
from tercet.api.vectors import Vectors
from tercet.data.nodes.collections import read_collection
from tercet.data.nodes.files import sources_of
from tercet.data.nodes.graph import NodeGraph, read_node_graph
from tercet.data.nodes.sets import Sets
from tercet.data.reading import Reader
from tercet.errors import NonFiniteError, SettingError
from tercet.graphs.inputs import project
from tercet.graphs.layers.gat import GAT
from tercet.graphs.layers.rgat import RelationalGAT
from tercet.graphs.networks import GraphNetwork, Network
from tercet.graphs.pooling import with_blank_rows, with_virtual_nodes
from tercet.graphs.runners import Scene
from tercet.graphs.supervised import probabilities, verdicts
from tercet.training.devices import choose_device

# What an RDF graph says of an entity in literals is evidence of its class too.
WITH_LITERALS: dict[str, Any] = {"literals": True}


@dataclass(frozen=True, repr=False, eq=False)
class NetworkModel:
    """It labels or embeds the nodes, or the graphs, of any data that has the same features.

    Its methods take `data`, `features`, `nodes` and reading options as training does. Without
    `data` they use what it was trained on, which a saved model does not keep.
    """

    _trained: Trained
    _data: NodeGraph | None = field(default=None)

    @property
    def name(self) -> str:
        return self._trained.name

    @property
    def task(self) -> str:
        """What it classifies, "nodes" or "graphs"; or "nearness" if it learned without labels."""
        return self._trained.task

    @property
    def training(self) -> dict[str, Any]:
        """The record of its run, with `test_accuracy` where there were test items."""
        return self._trained.training

    def __repr__(self) -> str:
        return f"<NetworkModel: {self.name}, for {self.task}>"

    @torch.no_grad()
    def predict(self, data: Any = None, *, node: str | None = None, **options: Any) -> pd.DataFrame:
        """`node` or `graph`, `class` and `probability`: a row for each class that an item gets."""
        trained = self._trained
        if trained.classes is None:
            raise SettingError("This model was trained without labels. It gives vectors only.")
        graph, scene = self._read(data, options)
        chances = probabilities(_finite(self._outputs(scene)), trained.threshold is not None).cpu()
        items, classes = verdicts(chances, trained.threshold).nonzero().numpy().T
        found = chances.numpy()[items, classes].astype(float)
        order = np.lexsort((-found, items))
        if node is not None:
            order = order[items[order] == graph.items.id_of(str(node))]
        columns = {
            graph.items.kind: graph.items.labels_of(items[order]).to_pandas(),
            "class": trained.classes.labels_of(classes[order]).to_pandas(),
        }
        return pd.DataFrame(columns | {"probability": found[order]})

    def embed(
        self, data: Any = None, *, sets: Any = None, pool: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """A vector for each node or graph, or for each of the named `sets` of nodes."""
        return self.vectors(data, sets, pool, options).to_frame()

    @torch.no_grad()
    def vectors(self, data: Any, sets: Any, pool: str | None, options: dict[str, Any]) -> Vectors:
        how, network = checked_pool(pool, sets), self._trained.network
        (graph, scene), encoding = self._read(data, options), options.get("encoding") or "utf-8"
        names = graph.items
        if isinstance(network, GraphNetwork):
            if sets is not None:
                raise SettingError("This model gives a vector for each graph. Leave sets out.")
            assert scene.sets is not None
            values = network.embed(*network.arranged(scene.x, scene.graph, scene.sets))
        elif how == "virtual":
            if scene.kinds or not network.hops:
                raise SettingError(f"{self.name} cannot hear a virtual node's edges. Pool by mean.")
            named = Sets.read(sets, graph.nodes, encoding)
            names, members = named.names, sets_graph(named, len(graph.nodes)).to(scene.device)
            x, whole = (
                with_blank_rows(scene.x, len(names)),
                with_virtual_nodes(scene.graph, members),
            )
            values = self._node_vectors(network, Scene(x, whole, 0))[len(graph.nodes) :]
        else:
            values = self._node_vectors(network, scene)
        vectors = Vectors({"label": list(names)}, _finite(values).numpy(force=True))
        return vectors if how == "virtual" else pooled(vectors, sets, pool, encoding)

    @torch.no_grad()
    def attention(
        self, data: Any = None, *, node: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """The `weight` that each `node` gives each `neighbour` in each `layer`, over all heads."""
        network = self._trained.network
        if not isinstance(network, Network) or not isinstance(
            network.stack[0], GAT | RelationalGAT
        ):
            raise SettingError("Only gat and rgat models of nodes have attention to show.")
        graph, scene = self._read(data, options)
        edges, frames = network.ready(scene.graph), []
        sources, targets = edges.edge_index.numpy(force=True)
        rows = slice(None) if node is None else targets == graph.nodes.id_of(str(node))
        columns = {
            "node": graph.nodes.labels_of(targets[rows]).to_pandas(),
            "neighbour": graph.nodes.labels_of(sources[rows]).to_pandas(),
        }
        if (relations := self._trained.encoding.relations) and edges.kinds is not None:
            kinds = edges.kinds.numpy(force=True)[rows]
            columns["relation"] = relations.labels_of(kinds // 2).to_pandas()
            columns["node_is"] = np.where(kinds % 2, "head", "tail")
        inputs = [scene.x, *network.states(scene.x, edges)]
        for number, (layer, x) in enumerate(zip(network.stack, inputs, strict=False), 1):
            assert isinstance(layer, GAT | RelationalGAT)
            shares = layer.shares(project(x, layer.weight), edges).mean(1).double()
            frames.append(
                pd.DataFrame(columns | {"layer": number, "weight": shares.numpy(force=True)[rows]})
            )
        order, rising = ["node", "layer", "weight"], [True, True, False]
        return pd.concat(frames).sort_values(order, ascending=rising, ignore_index=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_network(Path(path).expanduser(), self._trained)

    def _read(self, data: Any, options: dict[str, Any]) -> tuple[NodeGraph, Scene]:
        reading = {name: value for name, value in options.items() if value is not None}
        encoding, network = self._trained.encoding, self._trained.network.eval()
        if data is not None:
            roles = "features", "graphs" if self.task == "graphs" else "nodes"
            given = {role: reading.pop(role, None) for role in roles}
            reader = Reader(**(WITH_LITERALS if self.task == "nodes" else {}) | reading)
            if self.task == "graphs":
                graph = read_collection(data, given, reader, encoding.kinds, labelled=False)
            else:
                graph = read_node_graph(
                    sources_of(data, given), reader, encoding.kinds, labelled=False
                )
        elif self._data is None or reading.keys() - {"encoding"}:
            raise SettingError("Give the data too. A saved model does not keep its graph.")
        else:
            graph = self._data
        return graph, encoding.scene(graph, next(network.parameters()).device)

    def _outputs(self, scene: Scene) -> Tensor:
        network = self._trained.network
        if isinstance(network, Network):
            return network.forward(scene.x, scene.graph)
        assert scene.sets is not None
        return network.forward(*network.arranged(scene.x, scene.graph, scene.sets))

    def _node_vectors(self, network: Network, scene: Scene) -> Tensor:
        """A classifier's are those that its last layer reads."""
        states = list(network.states(scene.x, scene.graph))
        if self.task == "nearness":
            return torch.nn.functional.normalize(states[-1])
        return states[max(len(states) - 2, 0)]


def _finite(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise NonFiniteError(
            "The network gave numbers that are not finite. Check the edge weights."
        )
    return values


def load_network(path: str | os.PathLike[str], *, device: str = "auto") -> NetworkModel:
    """Open a folder that `NetworkModel.save` has written."""
    return NetworkModel(read_network(Path(path).expanduser(), choose_device(device)))
