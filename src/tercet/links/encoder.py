"""A graph network in front of a link model: an entity's vector gains messages from its facts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tercet.graphs.layers.rgat import RelationalGAT
from tercet.graphs.layers.rgcn import RGCN
from tercet.kernels.graph import Graph
from tercet.kernels.rows import take_rows
from tercet.kernels.updates import within_bounds
from tercet.links.extras import EntityEncoder
from tercet.links.scorer import Queries, ask_both_sides
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape
from tercet.links.types.encoder import TypeEncoder
from tercet.training.devices import placed
from tercet.training.modules import ParameterTable, seeded
from tercet.training.tables import RowTable

_HEADS = 4
# An entity's own row would else learn the sum of its messages, and so give a hidden one away.
_EDGE_DROPOUT = 0.5
_PACES = {"factors": 0.015, "logits": 0.3, "source": 0.1, "target": 0.1}
_DENSE_PACE = 1e-4


class GraphEncoder(EntityEncoder):
    """It stands in for `target`.

    A vector is the entity's own row, or what `types` makes of it, plus one relational layer's
    output. That layer starts silent, so training starts from the plain model.
    """

    def __init__(
        self,
        target: RowTable,
        types: TypeEncoder | None,
        facts: Tensor,
        shape: GraphShape,
        settings: Settings,
        random: torch.Generator,
    ) -> None:
        self._target, self._shape, device = target, shape, facts.device
        self._own = types or RowTable(placed(target.values.cpu(), device), target.bounds)
        queries, answers = ask_both_sides(facts)
        self._keys, order = self._keys_of(queries, answers).sort()
        ends, counts = (answers[order], queries.anchors[order]), (shape.entities,) * 2
        self._graph = Graph.joining(*ends, counts, kinds=queries.relations[order])
        sizes = settings.dim, settings.dim, 2 * shape.relations
        with seeded(settings.seed, device):
            heads = 1 if settings.dim % _HEADS else _HEADS
            is_rgcn = settings.encoder == "rgcn"
            self.layer = RGCN(*sizes, diagonal=True) if is_rgcn else RelationalGAT(*sizes, heads)
        assert self.layer.factors is not None
        self.layer.weight.data[:] = torch.eye(settings.dim)
        self.layer.own.data.zero_()
        self.layer.factors.data.zero_()
        named = self.layer.to(device).named_parameters()
        self.paces = self._own.paces if isinstance(self._own, TypeEncoder) else {self._own: 1.0}
        self.paces |= {ParameterTable(p): _PACES.get(name, _DENSE_PACE) for name, p in named}
        self._vectors, self._random = target.values, random

    def prepare(self, asked: Sequence[tuple[Queries, Tensor]]) -> None:
        """Encode every entity without the facts that answer these queries, read from either end."""
        draws = torch.rand(len(self._keys), generator=self._random, device=self._keys.device)
        weights = (draws >= _EDGE_DROPOUT).float()
        for queries, answers in asked:
            for edges in (
                (queries, answers),
                (Queries(answers, queries.relations ^ 1), queries.anchors),
            ):
                weights.index_fill_(0, torch.searchsorted(self._keys, self._keys_of(*edges)), 0)
        own = self._own[torch.arange(self._shape.entities, device=weights.device)]
        self._vectors = self._encode(own, self._graph.weighted(weights))

    def __getitem__(self, ids: Tensor) -> Tensor:
        return take_rows(self._vectors, ids.contiguous())

    @torch.no_grad()
    def write(self) -> None:
        if isinstance(self._own, TypeEncoder):
            self._own.write()
        own = self._own.values if isinstance(self._own, RowTable) else self._target.values
        self._target.values.copy_(self._encode(own, self._graph))

    def _encode(self, own: Tensor, graph: Graph) -> Tensor:
        return within_bounds(own + self.layer(own, graph), self._target.bounds)

    def _keys_of(self, queries: Queries, answers: Tensor) -> Tensor:
        bases = queries.anchors * (2 * self._shape.relations) + queries.relations
        return bases * self._shape.entities + answers
