"""Edges in compressed rows, as the message-passing kernels take them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

from tercet.errors import DataError
from tercet.kernels import loops

Result = TypeVar("Result")

_MOST_EDGES = 2**31 - 1


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """The edges into node v are those from `offsets[v]` to `offsets[v + 1]`.

    Each has one of `columns` `sources`, a weight or one for each head, and perhaps a kind and
    `coordinates`. A layer uses a graph that `is_prepared` as it is. `shared` holds what follows
    from the structure alone.
    """

    offsets: Tensor
    sources: Tensor
    columns: int
    weights: Tensor
    kinds: Tensor | None = None
    coordinates: Tensor | None = None
    is_prepared: bool = False
    shared: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        edge_index: Tensor,
        nodes: int,
        edge_weight: Tensor | None = None,
        edge_type: Tensor | None = None,
    ) -> "Graph":
        """From [2, edges] sources and targets, numbered below `nodes`."""
        if edge_index.ndim != 2 or len(edge_index) != 2 or edge_index.is_floating_point():
            raise DataError(f"edge_index must be [2, edges] integers, not {[*edge_index.shape]}.")
        if any(v is not None and v.shape != edge_index.shape[1:] for v in (edge_weight, edge_type)):
            raise DataError("edge_weight and edge_type need one value for each edge.")
        # The loops do not check their indexes.
        if edge_index.numel() and not 0 <= edge_index.min() <= edge_index.max() < nodes:
            raise DataError(f"edge_index must number its nodes from 0 to {nodes - 1:,}.")
        return cls.joining(edge_index[0], edge_index[1], (nodes, nodes), edge_weight, edge_type)

    @classmethod
    def joining(
        cls,
        sources: Tensor,
        targets: Tensor,
        counts: tuple[int, int],
        weights: Tensor | None = None,
        kinds: Tensor | None = None,
    ) -> "Graph":
        """`counts` are those of sources and of targets. Each target's edges keep their order."""
        offsets, order = grouped(targets, counts[1])
        return cls(
            offsets,
            sources.int().index_select(0, order),
            counts[0],
            torch.ones(len(order), device=order.device)
            if weights is None
            else weights.index_select(0, order),
            None if kinds is None else kinds.int().index_select(0, order),
        )

    def __repr__(self) -> str:
        return f"<Graph: {self.rows:,} nodes, {len(self.sources):,} edges>"

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def degrees(self) -> Tensor:
        return self.offsets.diff()

    @property
    def targets(self) -> Tensor:
        return self.structural(_targets)

    @property
    def edge_index(self) -> Tensor:
        return torch.stack([self.sources, self.targets]).long()

    @cached_property
    def _kept(self) -> dict[Any, Any]:
        return {}

    def derived(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(self, *arguments)`, which is kept unless the weights are being learned."""
        if self.weights.requires_grad:
            return function(self, *arguments)
        return cast(Result, self._once(self._kept, function, arguments))

    def structural(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """As `derived`, for a function that does not look at the weights."""
        return cast(Result, self._once(self.shared, function, arguments))

    def _once(self, kept: dict[Any, Any], function: Callable[..., Any], more: Any) -> Any:
        if (key := (function, *more)) not in kept:
            # What is first made during inference must serve training too.
            with torch.inference_mode(False), torch.no_grad():
                kept[key] = function(self, *more)
        return kept[key]

    def weighted(self, weights: Tensor) -> "Graph":
        return replace(self, weights=weights)

    def taking(self, edges: Tensor, offsets: Tensor, sources: Tensor, columns: int) -> "Graph":
        """Some edges with all that is said of them, in new rows and from renumbered sources."""
        kinds, places = (None if v is None else v[edges] for v in (self.kinds, self.coordinates))
        weights = self.weights[edges]
        return Graph(offsets, sources.int(), columns, weights, kinds, places, self.is_prepared)

    def edges_into(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        """The numbers of these nodes' edges, and the offsets of each node's among them."""
        starts = self.offsets[nodes]
        offsets = offsets_of(counts := self.offsets[nodes + 1] - starts)
        shifts = (starts - offsets[:-1]).repeat_interleave(counts)
        return shifts + torch.arange(len(shifts), device=shifts.device), offsets

    def rows_at(self, nodes: Tensor) -> "Graph":
        edges, offsets = self.edges_into(nodes)
        return self.taking(edges, offsets, self.sources[edges], self.columns)

    def to(self, device: torch.device | str) -> "Graph":
        parts = {name: v.to(device) for name, v in vars(self).items() if isinstance(v, Tensor)}
        return replace(self, **parts, shared={})  # type: ignore[arg-type]


def offsets_of(counts: Tensor) -> Tensor:
    return torch.nn.functional.pad(counts.cumsum(0), (1, 0))


def grouped(keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`order[offsets[k]:offsets[k + 1]]` are the positions, in order, where `keys` is k."""
    if len(keys) > _MOST_EDGES:
        raise DataError(f"A graph can have at most {_MOST_EDGES:,} edges.")
    if not keys.is_cpu:
        return grouped_twin(keys, count)
    offsets, order = loops.messages.group(keys.int().contiguous(), int(count))
    return torch.from_numpy(offsets), torch.from_numpy(order)


def grouped_twin(keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    return offsets_of(keys.bincount(minlength=count)), keys.argsort(stable=True).int()


def _targets(graph: Graph) -> Tensor:
    return torch.repeat_interleave(graph.degrees.int(), output_size=len(graph.sources))
