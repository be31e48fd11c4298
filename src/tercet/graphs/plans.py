"""The networks by name: their options, and how each is stacked."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple

from tercet.graphs.layers.base import Dense, Layer
from tercet.graphs.layers.chebnet import ChebNet
from tercet.graphs.layers.gat import GAT
from tercet.graphs.layers.gated import Gated
from tercet.graphs.layers.gcn import GCN
from tercet.graphs.layers.geniepath import GeniePath
from tercet.graphs.layers.mean import MeanLayer
from tercet.graphs.layers.monet import MoNet
from tercet.graphs.layers.rgat import RelationalGAT
from tercet.graphs.layers.rgcn import RGCN
from tercet.graphs.layers.sage import SAGE
from tercet.graphs.layers.spectral import Spectral

_FREQUENCIES = 512
_BASES = 16


@dataclass(frozen=True)
class Plan:
    """A network's options, resolved. docs/nodes.md explains each."""

    dim: int = 64
    layers: int = 2
    heads: int = 8
    dropout: float = 0.6
    learning_rate: float = 0.01
    weight_decay: float = 5e-4
    epochs: int = 300
    patience: int = 50
    sampler: Literal["full", "neighbours", "fastgcn", "control-variates"] = "full"
    batch_size: int = 512
    fanout: int = 10
    pool: Literal["sum", "mean", "virtual"] = "sum"
    seed: int = 0


class Sizes(NamedTuple):
    """`kinds` counts the directed relations."""

    inputs: int
    outputs: int
    kinds: int


class _Slot(NamedTuple):
    """One layer's place in a stack."""

    inputs: int
    outputs: int
    kinds: int
    is_last: bool
    plan: Plan


class Design(NamedTuple):
    stack: Callable[[Plan, Sizes], list[Layer]]
    is_relational: bool = False
    has_attention: bool = False


def _each(make: Callable[[_Slot], Layer]) -> Callable[[Plan, Sizes], list[Layer]]:
    def stack(plan: Plan, sizes: Sizes) -> list[Layer]:
        widths = pairwise([sizes.inputs, *[plan.dim] * (plan.layers - 1), sizes.outputs])
        return [
            make(_Slot(*pair, sizes.kinds, number == plan.layers, plan))
            for number, pair in enumerate(widths, 1)
        ]

    return stack


def _sage(aggregator: str, slot: _Slot) -> Layer:
    concat = not slot.is_last and slot.outputs > 1
    return SAGE(*slot[:2], aggregator, concat=concat, inner=slot.plan.dim)


def _gat(slot: _Slot) -> Layer:
    return GAT(
        *slot[:2], 1 if slot.is_last else slot.plan.heads, dropout=min(slot.plan.dropout, 0.5)
    )


def _rgcn(slot: _Slot) -> Layer:
    return RGCN(*slot[:3], bases=_BASES if slot.kinds > _BASES else None)


def _gated(plan: Plan, sizes: Sizes) -> list[Layer]:
    return [
        Dense(sizes.inputs, plan.dim),
        Gated(plan.dim, plan.layers),
        Dense(plan.dim, sizes.outputs),
    ]


def _geniepath(plan: Plan, sizes: Sizes) -> list[Layer]:
    return [GeniePath(sizes.inputs, plan.dim, plan.layers), Dense(plan.dim, sizes.outputs)]


DESIGNS = {
    "mlp": Design(_each(lambda slot: Dense(*slot[:2]))),
    "mean": Design(_each(lambda slot: MeanLayer(*slot[:2]))),
    "gcn": Design(_each(lambda slot: GCN(*slot[:2]))),
    "sage": Design(_each(partial(_sage, "mean"))),
    "sage-pool": Design(_each(partial(_sage, "pool"))),
    "sage-lstm": Design(_each(partial(_sage, "lstm"))),
    "sage-attention": Design(_each(partial(_sage, "attention"))),
    "gated": Design(_gated),
    "gat": Design(_each(_gat), has_attention=True),
    "geniepath": Design(_geniepath),
    "spectral": Design(_each(lambda slot: Spectral(*slot[:2], frequencies=_FREQUENCIES))),
    "chebnet": Design(_each(lambda slot: ChebNet(*slot[:2]))),
    "monet": Design(_each(lambda slot: MoNet(*slot[:2]))),
    "rgcn": Design(_each(_rgcn), is_relational=True),
    "rgat": Design(
        _each(lambda slot: RelationalGAT(*slot[:3], 1 if slot.is_last else slot.plan.heads)),
        is_relational=True,
        has_attention=True,
    ),
}
