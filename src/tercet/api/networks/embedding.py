"""Vectors for the nodes of a graph without labels, and the edges that they expect."""

import os
import time
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from tercet.api.networks.choices import (
    Options,
    embedding_method,
    network_plan,
    require_effect,
    shallow_plan,
    split_options,
)
from tercet.api.networks.contest import encoding_for
from tercet.api.networks.edges import plain_graph
from tercet.api.networks.model import NetworkModel
from tercet.api.networks.saving import Trained
from tercet.api.sets import checked_pool, pooled, sets_graph
from tercet.api.vectors import Vectors
from tercet.data.nodes.files import sources_of
from tercet.data.nodes.graph import NodeGraph, read_node_graph
from tercet.data.nodes.sets import Sets
from tercet.data.split import choose_held_out
from tercet.errors import DataError, SettingError
from tercet.graphs.missing_edges import both_ways, edge_scores, likeliest_missing, non_edges
from tercet.graphs.nearest import require_few_pairs
from tercet.graphs.networks import Network
from tercet.graphs.plans import DESIGNS
from tercet.graphs.pooling import with_virtual_nodes
from tercet.graphs.recipes import Supply
from tercet.graphs.shallow import SHALLOW
from tercet.graphs.shallow.embedding import Embedding
from tercet.graphs.unsupervised import learn_nearness
from tercet.metrics.labelling import area_under_curve
from tercet.training.devices import choose_device
from tercet.training.options import checked_number, checked_share

_FEWEST_NON_EDGES = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class NodeVectors:
    """`training` is the record of the run. A network's `model` also embeds new nodes."""

    training: dict[str, Any]
    model: NetworkModel | None
    _vectors: Vectors
    _embedding: Embedding
    _data: NodeGraph

    def __repr__(self) -> str:
        return "<NodeVectors: {:,} of {} numbers>".format(*self._vectors.values.shape)

    @property
    def vectors(self) -> pd.DataFrame:
        """Of the nodes, or of the sets if any were given."""
        return self._vectors.to_frame()

    def export(
        self, path: str | os.PathLike[str], format: str | None = None, *, replace: bool = False
    ) -> None:
        """As `Model.export_vectors` writes them."""
        self._vectors.write(path, format, replace)

    def missing_edges(self, top: int = 20, node: str | None = None) -> pd.DataFrame:
        """`head`, `tail` and `score` of the likeliest missing edges: of all, or of one node."""
        data, is_directed, device = (
            self._data,
            self.training["directed"],
            self._embedding.ends.device,
        )
        ids = (
            np.arange(len(data.nodes)) if node is None else np.array([data.nodes.id_of(str(node))])
        )
        require_few_pairs(len(ids), len(data.nodes))
        graph = plain_graph(replace(data, weights=None), is_directed, outward=True).to(device)
        asked = torch.from_numpy(ids).to(device), checked_number("top", top)
        pairs, scores = likeliest_missing(
            self._embedding, graph, *asked, is_once=node is None and not is_directed
        )
        heads, tails = (data.nodes.labels_of(end).to_pandas() for end in pairs.numpy(force=True).T)
        return pd.DataFrame(
            {"head": heads, "tail": tails, "score": scores.double().numpy(force=True)}
        )


@dataclass(frozen=True)
class _Job:
    method: str
    options: Options
    is_directed: bool
    has_indicators: bool
    device: torch.device
    progress: bool | None

    def run(
        self, data: NodeGraph, virtual: Sets | None = None
    ) -> tuple[Embedding, NetworkModel | None]:
        """A shallow method learns a node for each of the `virtual` sets, after the others."""
        steps = plain_graph(data, self.is_directed, outward=True)
        if not len(steps.sources):
            raise DataError("Every weight is zero. Pass --weight none to leave them out.")
        if self.method in SHALLOW:
            if virtual:
                steps = with_virtual_nodes(steps, sets_graph(virtual, steps.rows), mutual=True)
            plan = shallow_plan(self.method, self.options)
            found = SHALLOW[self.method].fit(
                steps.to(self.device), self.is_directed, plan, self.progress
            )
            return found if self.is_directed else both_ways(found), None
        encoding = encoding_for(self.method, data, self.is_directed, self.has_indicators)
        encoding, scene = encoding.fitted(data, self.device)
        settings = network_plan(self.method, self.options, "nearness", Supply())
        network = learn_nearness(
            DESIGNS[self.method], settings, scene, steps.to(self.device), self.progress
        ).network
        assert isinstance(network, Network)
        trained = Trained(
            self.method, "nearness", settings, scene.sizes(settings.dim), network, encoding, {}
        )
        model = NetworkModel(trained, data)
        vectors = torch.from_numpy(model.vectors(None, None, None, {}).values).to(self.device)
        return Embedding(vectors, vectors, vectors), model

    def check(self, data: NodeGraph, share: float) -> dict[str, Any]:
        """Train without some linked pairs, and tell those from pairs that have no edge."""
        seed, ends = self.options.get("seed", 0), data.edges[:, ::2]
        ends = ends if self.is_directed else np.sort(ends)
        keys, pair_of_edge = np.unique(
            ends[:, 0] * len(data.nodes) + ends[:, 1], return_inverse=True
        )
        heads, tails = np.divmod(keys, len(data.nodes))
        is_held = choose_held_out(np.stack([heads, 0 * heads, tails], 1), share, seed) & (
            heads != tails
        )
        is_kept = ~is_held[pair_of_edge]
        weights = None if data.weights is None else data.weights[is_kept]
        rest = replace(data, edges=data.edges[is_kept], weights=weights)
        true = torch.from_numpy(np.stack([heads, tails], 1)[is_held])
        degrees = torch.from_numpy(
            np.bincount(rest.edges[:, ::2].ravel(), minlength=len(data.nodes))
        )
        whole = plain_graph(replace(data, weights=None), self.is_directed, outward=True)
        false = non_edges(whole, max(len(true), _FEWEST_NON_EDGES), degrees.nonzero()[:, 0], seed)
        if not len(true) or not len(false):
            raise DataError("The graph has no edge to hold out, or no pair without an edge.")
        embedding = self.run(rest)[0]
        scores = (
            edge_scores(embedding, pairs.to(self.device)).numpy(force=True)
            for pairs in (true, false)
        )
        products = (degrees[pairs].prod(1).numpy() for pairs in (true, false))
        return {
            "held_out": len(true),
            "auc": area_under_curve(*scores),
            "baseline_auc": area_under_curve(*products),
        }


def embed_nodes(
    data: Any,
    method: str | None = None,
    *,
    features: Any = None,
    nodes: Any = None,
    sets: Any = None,
    pool: str | None = None,
    directed: bool = False,
    indicators: bool = True,
    holdout: float = 0,
    device: str = "auto",
    progress: bool | None = None,
    **options: Any,
) -> NodeVectors:
    """Learn a vector for each node, or each of some named `sets`. docs/nodes.md has the options.

    The default `method` is node2vec, or gcn if `features` are given. With a `holdout` share, a
    first run goes without those edges and gives the AUC on them.
    """
    start, (reader, chosen), how = (
        time.perf_counter(),
        split_options(options),
        checked_pool(pool, sets),
    )
    method = embedding_method(method, features)
    require_effect(chosen, [method], "nearness")
    if method in SHALLOW and features is not None:
        raise SettingError(f"features has no effect with {method}. Use a network, such as gcn.")
    holdout = checked_share("holdout", holdout)
    plan = (
        shallow_plan(method, chosen)
        if method in SHALLOW
        else network_plan(method, chosen, "nearness", Supply())
    )
    job = _Job(method, chosen, directed, indicators, choose_device(device), progress)
    graph = read_node_graph(
        sources_of(data, {"features": features, "nodes": nodes}), reader, None, labelled=False
    )
    named = None if sets is None else Sets.read(sets, graph.nodes, reader.dialect.encoding)
    record = job.check(graph, holdout) if holdout else {}
    embedding, model = job.run(graph, named if how == "virtual" else None)
    count, values = len(graph.nodes), embedding.vectors.numpy(force=True)
    encoding = reader.dialect.encoding
    if how != "virtual" or named is None:
        vectors = pooled(Vectors({"label": list(graph.nodes)}, values), sets, pool, encoding)
    elif model:
        vectors = model.vectors(None, sets, pool, {"encoding": encoding})
    else:
        vectors = Vectors({"label": list(named.names)}, values[count:])
    record |= {"method": method, "nodes": count, "edges": len(graph.edges), "directed": directed}
    record |= {
        "dropped": dict(graph.dropped),
        "settings": asdict(plan),
        "seconds": time.perf_counter() - start,
    }
    record["vectors"] = len(vectors.values)
    if model:
        model.training.update(record)
    return NodeVectors(
        record, model, vectors, Embedding(*(part[:count] for part in embedding)), graph
    )
