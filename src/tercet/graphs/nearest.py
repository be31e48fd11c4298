"""For each of some vectors, the others that have the largest dot products with it."""

import torch
from torch import Tensor

from tercet.errors import TooLargeError
from tercet.kernels.graph import Graph
from tercet.kernels.matmul import row_products

_SCORES_A_BLOCK = 1 << 23
_MOST_PAIRS = 10**11


def require_few_pairs(rows: int, others: int) -> None:
    if rows * others > _MOST_PAIRS:
        raise TooLargeError(
            f"Comparing {rows:,} with {others:,} is past the limit of {_MOST_PAIRS:,} pairs. "
            "Take a part of the graph at a time."
        )


def nearest(
    rows: Tensor, others: Tensor, count: int, linked: tuple[Graph, Tensor] | None = None
) -> tuple[Tensor, Tensor]:
    """[rows, count] scores and numbers, best first.

    `linked` is a graph and each row's node in it. That node and its sources score minus infinity.
    """
    found, size = [], max(_SCORES_A_BLOCK // len(others), 64)
    for some in torch.arange(len(rows), device=rows.device).split(size):
        scores = row_products(rows[some], others)
        if linked:
            part = linked[0].rows_at(nodes := linked[1][some])
            scores[part.targets, part.sources] = scores[some - some[0], nodes] = -torch.inf
        found.append(scores.topk(min(count, len(others))))
    scores, numbers = map(torch.cat, zip(*found, strict=True))
    return scores, numbers
