"""One vector for each of a user's named sets of nodes or entities."""

from typing import Any

import pyarrow as pa
import torch

from tercet.api.vectors import Vectors
from tercet.data.nodes.sets import Sets
from tercet.data.vocabulary import Vocabulary
from tercet.errors import SettingError
from tercet.graphs.pooling import POOLS, pool_sets
from tercet.kernels.graph import Graph


def checked_pool(pool: str | None, sets: Any) -> str:
    if pool is not None and sets is None:
        raise SettingError("pool has no effect without sets. Give them too.")
    if (how := str(pool or "mean").lower()) not in POOLS:
        raise SettingError(f"pool must be one of {', '.join(POOLS)}, not {pool!r}.")
    return how


def sets_graph(sets: Sets, nodes: int) -> Graph:
    owners, members = torch.from_numpy(sets.pairs).unbind(1)
    return Graph.joining(members, owners, (nodes, len(sets.names)))


def pooled(vectors: Vectors, sets: Any, pool: str | None, encoding: str = "utf-8") -> Vectors:
    """The sum or the mean for each set. With no `sets`, the vectors as they are."""
    how = checked_pool(pool, sets)
    if sets is None:
        return vectors
    names = Vocabulary("member", pa.array(vectors.texts["label"], pa.string()))
    named = Sets.read(sets, names, encoding)
    values = pool_sets(torch.from_numpy(vectors.values), sets_graph(named, len(names)), how)
    return Vectors({"label": list(named.names)}, values.numpy())
