"""Models that turn an anchor and a relation into a query, and compare it with candidates."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from tercet.kernels.rows import distinct
from tercet.kernels.rules import Bounds
from tercet.kernels.updates import within_bounds
from tercet.links.comparators import Comparator, dot
from tercet.links.relations import Relations, Tables
from tercet.links.scorer import Queries
from tercet.links.shape import GraphShape
from tercet.training.devices import new_table, placed
from tercet.training.shards import CommonTable, ShardedTable
from tercet.training.tables import RowTable
from tercet.training.team import ALONE, Team

UNIT_SPHERE = Bounds(1, 1)
UNIT_BALL = Bounds(0, 1)

# Products run fastest on tiles that stay in cache, and slowest on very wide outputs.
_TILE_SCORES, _GPU_TILE_SCORES = 1 << 19, 1 << 24
# BLAS rounds a ragged edge differently, which would break ties between identical entities. So
# tiles have one width, a multiple of the usual register widths, and the last two overlap.
_TILE_MULTIPLE = 48
_BLOCK_NUMBERS = 1 << 24


class Factorized:
    """Subclasses write `new_relations` and `query`; everything else has a default.

    All that is learned lives in the entity table and the named relation tables.
    """

    comparator: ClassVar[Comparator] = dot
    # One constraint for each equal part of an entity's vector, and one for each named table.
    entity_bounds: ClassVar[tuple[Bounds, ...]] = ()
    relation_bounds: ClassVar[Mapping[str, Bounds]] = {}
    # Factors on the learning rate, for the relation tables that should move at another pace.
    relation_rates: ClassVar[Mapping[str, float]] = {}
    # `dim` must be a multiple of this.
    dim_multiple: ClassVar[int] = 1
    # Whether vectors alternate real and imaginary parts, which the N3 penalty needs to know.
    is_complex: ClassVar[bool] = False
    # Whether the score is a dot product that is linear in the model's one relation vector.
    is_linear: ClassVar[bool] = False
    # Whether the score is minus a squared distance. The softmax then takes the distance itself,
    # which keeps the order of candidates and learns a better one.
    is_squared: ClassVar[bool] = False
    # Distances score zero at best, so logistic losses put true and false either side of this one.
    typical_distance: ClassVar[float] = 0.0

    @staticmethod
    def new_entities(count: int, dim: int) -> Tensor:
        return 1e-3 * torch.randn(count, dim)

    @staticmethod
    def new_relations(count: int, dim: int) -> Tables:
        """The starting value of each relation table, [count, ...]."""
        raise NotImplementedError

    def query(self, anchors: Tensor, relations: Relations) -> Tensor:
        """What the tails of `anchors` [B, dim] should look like."""
        raise NotImplementedError

    def invert(self, tables: Tables) -> Tables:
        """The tables that differ for the inverse relations. Needed only without reciprocals."""
        raise NotImplementedError

    def derive(self, tables: Tables) -> Tables:
        """Further tables, computed once for each distinct relation of a batch."""
        return {}

    def compare(
        self, queries: Tensor, relations: Relations, candidates: Tensor, index: Tensor | None
    ) -> Tensor:
        """Override this where each relation has its own view of the candidates."""
        return type(self).comparator(queries, candidates, index)

    def positions(self, vectors: Tensor) -> Tensor:
        """The part of entities' vectors that says where they lie, for finding similar ones."""
        return vectors

    @classmethod
    def defaults(cls, shape: GraphShape) -> dict[str, Any]:
        """Settings that suit this model better than the general ones."""
        return {}

    def __init__(self, entities: Tensor, relations: Tables, reciprocal: bool) -> None:
        """With `reciprocal`, the relation tables have a row for each directed relation."""
        self.reciprocal = reciprocal
        self.entities = RowTable(entities, self.entity_bounds)
        bounds = {name: [bounds] for name, bounds in self.relation_bounds.items()}
        self.relations = {
            name: RowTable(values, bounds.get(name, ())) for name, values in relations.items()
        }

    @classmethod
    def create(
        cls,
        shape: GraphShape,
        dim: int,
        reciprocal: bool,
        seed: int,
        device: torch.device,
        team: Team = ALONE,
    ) -> Self:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            entities = cls._first_entities(shape.entities, dim, device, team)
            relations = cls.new_relations(shape.relations * (1 + reciprocal), dim)
        model = cls(entities, relations, reciprocal)
        for name, table in model.relations.items():
            bounded = within_bounds(table.values.flatten(1), table.bounds)
            table.values = placed(bounded.reshape(table.values.shape), device)
            if team.is_joined:
                model.relations[name] = CommonTable(table.values, table.bounds, team)
        if team.is_joined:
            model.entities = ShardedTable(entities, cls.entity_bounds, team, shape.entities)
        return model

    @classmethod
    def _first_entities(cls, count: int, dim: int, device: torch.device, team: Team) -> Tensor:
        """The process's own, made in blocks. A user's model may need to make all at once."""
        size = max(_BLOCK_NUMBERS // dim, 1) if cls.__module__.startswith("tercet.") else count
        table, filled = new_table(team.shares(count)[team.rank], dim, device), 0
        for start in range(0, count, size):
            block = cls.new_entities(min(size, count - start), dim)
            own = within_bounds(
                block[(team.rank - start) % team.size :: team.size], cls.entity_bounds
            )
            table[filled : filled + len(own)], filled = own, filled + len(own)
        return table

    def tables(self) -> list[RowTable]:
        return [self.entities, *self.relations.values()]

    def relations_of(self, directed: Tensor, dtype: torch.dtype = torch.float32) -> Relations:
        values = [table.values for table in self.relations.values()]
        # In ranking, each matrix projects every entity, so padding would be dear.
        pads = torch.is_grad_enabled() or all(table.ndim == 2 for table in values)
        rows = directed if self.reciprocal else directed >> 1
        ids, index = distinct(rows, len(values[0]) if pads and values else None)
        tables = {name: table[ids].to(dtype) for name, table in self.relations.items()}
        if not self.reciprocal:
            inverse = tables | self.invert(tables)
            tables = {name: torch.cat([tables[name], inverse[name]]) for name in tables}
            index = index.add(directed & 1, alpha=len(ids))
        return Relations(tables | self.derive(tables), index)

    def score_all(self, queries: Queries) -> Iterator[Tensor]:
        """Where the entities are sharded, only this process's are scored."""
        relations = self.relations_of(queries.relations)
        vectors = self.query(self.entities[queries.anchors], relations)
        count = len(self.entities)
        scores = _TILE_SCORES if vectors.is_cpu else _GPU_TILE_SCORES
        tiles = math.ceil(count * max(len(vectors), 64) / scores)
        width = _TILE_MULTIPLE * math.ceil(count / tiles / _TILE_MULTIPLE)
        table = self.entities.values
        if count < width:
            table = torch.cat([table[:1].expand(width - count, -1), table])
        for start in range(len(table) - count, len(table), width):
            stop = min(start + width, len(table))
            tile = self.compare(vectors, relations, table[stop - width : stop], None)
            yield tile[:, start - stop :]

    def score_listed(self, queries: Queries, candidates: Tensor) -> Tensor:
        """`score_own` for many candidates: in float32, and with no copy of their vectors."""
        relations = self.relations_of(queries.relations)
        vectors = self.query(self.entities[queries.anchors], relations)
        return self.compare(vectors, relations, self.entities.values, candidates)

    def with_entities(self, entities: Tensor) -> Self:
        """The same relations over another entity table."""
        relations = {name: table.values for name, table in self.relations.items()}
        return type(self)(entities, relations, self.reciprocal)

    def mirrored(self) -> Self:
        """The model that scores a triple as this one does when it is asked from the other end."""
        tables = {name: table.values for name, table in self.relations.items()}
        if self.reciprocal:
            opposite = torch.arange(len(next(iter(tables.values())))) ^ 1
            tables = {name: values[opposite] for name, values in tables.items()}
            tables |= self.invert(tables)
        return type(self)(self.entities.values, tables, self.reciprocal)

    def score_own(self, queries: Queries, candidates: Tensor) -> Tensor:
        # In float64, differences between batch layouts vanish in the final rounding.
        relations = self.relations_of(queries.relations, torch.float64)
        vectors = self.query(self.entities[queries.anchors].double(), relations)
        ids, index = distinct(candidates)
        return self.compare(vectors, relations, self.entities[ids].double(), index).float()
