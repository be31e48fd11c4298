"""Messages that pass through their relation's matrix.

A run is the edges of one kind into one node. Each run is summed first and multiplied once.
"""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from tercet.kernels.blocks import recomputed
from tercet.kernels.graph import Graph, grouped, offsets_of
from tercet.kernels.messages import aggregate, require_kinds
from tercet.kernels.products import indexed_product
from tercet.kernels.rows import take_rows

_RUNS_A_BLOCK = 1 << 15
_MOST_KINDS = 1 << 24


class _Block(NamedTuple):
    """Some runs: their `edges`, how those are gathered, their `kinds`, and where they go."""

    edges: Tensor
    gathering: Graph
    kinds: Tensor
    delivering: Graph


def relational_aggregate(graph: Graph, x: Tensor, matrices: Tensor) -> Tensor:
    """Row v is the sum over its edges of weight * x[source] @ matrices[kind]."""
    require_kinds(graph, len(matrices))
    blocks, out = graph.structural(_blocks), x.new_zeros(graph.rows, matrices.shape[2])
    for block in blocks:
        inputs = x, matrices, graph.weights.index_select(0, block.edges)
        out += recomputed(partial(_pass, block), *inputs, is_worth_it=len(blocks) > 1)
    return out


def run_totals(graph: Graph) -> Tensor:
    """For each edge, the sum of the weights in its run."""
    require_kinds(graph, _MOST_KINDS)
    runs, run_of_edge = graph.structural(_runs)
    return take_rows(aggregate(runs, graph.weights[:, None]), run_of_edge)[:, 0]


def _pass(block: _Block, x: Tensor, matrices: Tensor, weights: Tensor) -> Tensor:
    gathered = aggregate(block.gathering.weighted(weights), x)
    return aggregate(block.delivering, indexed_product(gathered, matrices, block.kinds))


def _runs(graph: Graph) -> tuple[Graph, Tensor]:
    """A row for each run, by kind and then target, whose sources are edges; and each edge's run."""
    assert graph.kinds is not None
    _, order = grouped(graph.kinds, int(graph.kinds.max()) + 1 if len(graph.kinds) else 0)
    keys = (graph.kinds.long() * graph.rows + graph.targets)[order]
    _, runs, sizes = keys.unique_consecutive(return_inverse=True, return_counts=True)
    ones = torch.ones(len(order), device=order.device)
    run_of_edge = torch.empty_like(runs).index_put_((order,), runs)
    return Graph(offsets_of(sizes), order, len(order), ones), run_of_edge


def _blocks(graph: Graph) -> list[_Block]:
    assert graph.kinds is not None
    runs, blocks = graph.structural(_runs)[0], []
    every_run = torch.arange(runs.rows, device=graph.offsets.device)
    for some in every_run.split(max(graph.rows, _RUNS_A_BLOCK)) if runs.rows else ():
        listed = runs.rows_at(some)
        edges, firsts = listed.sources, listed.sources[listed.offsets[:-1]]
        gathering = Graph(listed.offsets, graph.sources[edges], graph.columns, listed.weights)
        delivering = Graph.joining(some - some[:1], graph.targets[firsts], (len(some), graph.rows))
        blocks.append(_Block(edges, gathering, graph.kinds[firsts].long(), delivering))
    return blocks
