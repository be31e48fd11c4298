"""How a model turns any graph into the inputs that it was trained on."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse
from torch import Tensor

from tercet.api.networks.edges import plain_graph, relational_graph
from tercet.api.sets import sets_graph
from tercet.data.column import Column
from tercet.data.nodes.features import Features, Kinds
from tercet.data.nodes.graph import NodeGraph
from tercet.data.nodes.scaling import Scaling
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError, UnknownNameError
from tercet.graphs.inputs import Rows
from tercet.graphs.runners import Scene
from tercet.graphs.structure import STRUCTURE, describe_nodes
from tercet.kernels.graph import Graph

logger = logging.getLogger(__name__)

# Above this share of non-zeros, dense products are the faster.
_DENSE_FROM = 0.15
# Every node trains the weights of the structure, which would else outrun those of the indicators.
_WEIGHT_BESIDE_INDICATORS = 0.05


@dataclass(frozen=True)
class Encoding:
    """A network's rows come from the nodes' features, their structure, and which of `nodes` it is.

    `kinds` is None if it takes no features. `relations` is None if it does not tell them apart.
    A shallow method's classifier takes the `vectors` of those `nodes` instead.
    """

    is_directed: bool = False
    kinds: Kinds | None = None
    has_structure: bool = False
    relations: Vocabulary | None = None
    scaling: Scaling | None = None
    nodes: Vocabulary | None = None
    vectors: Tensor | None = None

    def fitted(
        self, data: NodeGraph, device: torch.device, nodes: Ids | None = None
    ) -> tuple["Encoding", Scene]:
        """With its scaling fitted on all nodes, or on these."""
        features = self._features(data)
        encoding = replace(self, scaling=Scaling.of(features, nodes))
        return encoding, encoding._scene(data, features, device)

    def scene(self, data: NodeGraph, device: torch.device) -> Scene:
        if self.nodes is None or self.vectors is None:
            return self._scene(data, self._features(data), device)
        if ((ids := self.nodes.ids_of(data.nodes.labels)) < 0).any():
            raise UnknownNameError(
                f"This model has a vector for each node that it was trained on, and none for "
                f"{data.nodes[int(ids.argmin())]!r}. For new nodes, train a network: --model sage."
            )
        return Scene(
            self.vectors[ids].to(device), plain_graph(data, self.is_directed).to(device), 0
        )

    def _features(self, data: NodeGraph) -> Features:
        if self.kinds is not None and data.features is None:
            raise DataError("The model needs the nodes' features. Give them with --features.")
        parts = [data.features] if data.features and self.kinds is not None else []
        if self.has_structure:
            described = describe_nodes(plain_graph(data, is_directed=False)).numpy()
            names = pa.array([f"structure: {name}" for name in STRUCTURE])
            parts.append(Features.of_matrix(described)._replace(names=names))
            for end, role in (
                ((0, "head"), (2, "tail")) if len(data.relations) > 1 or self.is_directed else ()
            ):
                relations = Column(data.relations.labels, data.edges[:, 1].astype(np.int32))
                parts.append(
                    Features.of_terms(
                        data.edges[:, end], relations, len(data.nodes), f"{role} of: "
                    )
                )
        return Features.joined(parts)

    def _scene(self, data: NodeGraph, features: Features, device: torch.device) -> Scene:
        assert self.scaling is not None
        matrix = self.scaling.applied(features)
        if self.nodes is not None:
            known = np.flatnonzero((ids := self.nodes.ids_of(data.nodes.labels)) >= 0)
            shape = len(ids), len(self.nodes)
            indicators = sparse.csr_array((np.ones(len(known)), (known, ids[known])), shape)
            matrix = sparse.hstack(
                [matrix * _WEIGHT_BESIDE_INDICATORS, indicators], "csr", np.float32
            )
        x = _rows(matrix).to(device)
        sets = sets_graph(data.graphs, len(data.nodes)).to(device) if data.graphs else None
        if self.relations is None:
            return Scene(x, plain_graph(data, self.is_directed).to(device), 0, sets)
        graph = relational_graph(_renumbered(data, self.relations), self.is_directed)
        return Scene(x, graph.to(device), 2 * len(self.relations), sets)


def _rows(matrix: Any) -> Rows:
    if matrix.nnz >= _DENSE_FROM * matrix.shape[0] * matrix.shape[1]:
        return torch.from_numpy(matrix.toarray())
    offsets, features, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    return Graph(offsets.long(), features.int(), matrix.shape[1], values)


def _renumbered(data: NodeGraph, relations: Vocabulary) -> NodeGraph:
    edges = data.edges.copy()
    edges[:, 1] = relations.ids_of(data.relations.labels)[edges[:, 1]]
    if not (is_known := edges[:, 1] >= 0).all():
        if not is_known.any():
            raise DataError("The data has none of the relations that the model was trained on.")
        logger.warning("Edges left out, whose relation the model lacks: %d", (~is_known).sum())
    weights = None if data.weights is None else data.weights[is_known]
    return replace(data, relations=relations, edges=edges[is_known], weights=weights)
