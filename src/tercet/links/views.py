"""Comparisons with candidates as a relation sees them, projected into its own space.

Each is expanded into products, so no relations x entities x dim tensor is held. Arguments follow
`comparators`.
"""

import torch
from torch import Tensor

from tercet.kernels.norms import squared_lengths
from tercet.kernels.rows import take_rows
from tercet.links.comparators import dot
from tercet.links.relations import Relations


def row_dot(x: Tensor, y: Tensor) -> Tensor:
    """[n, 1] dot products of matching rows."""
    return (x * y).sum(1, keepdim=True)


def clip_to_unit_ball(vectors: Tensor) -> Tensor:
    return vectors * squared_lengths(vectors).clamp(min=1).rsqrt()


def matrix_distance(
    queries: Tensor, relations: Relations, name: str, candidates: Tensor, index: Tensor | None
) -> Tensor:
    """-|query - clip(candidate @ matrix)|^2."""
    products = dot(relations.multiply(queries, name, transposed=True), candidates, index)
    if index is None:
        seen = candidates @ relations.tables[name]
        lengths = take_rows(squared_lengths(seen)[..., 0], relations.index)
    else:
        own = take_rows(candidates, index.flatten()).unflatten(0, index.shape)
        lengths = squared_lengths(relations.multiply(own, name))[..., 0]
    return _clipped_distance(queries, products, lengths)


def shifted_distance(
    queries: Tensor, directions: Tensor, candidates: Tensor, shifts: Tensor, index: Tensor | None
) -> Tensor:
    """-|query - clip(candidate + shift * direction)|^2, with a shift [U, 1] for each candidate."""
    lengths = squared_lengths(candidates)
    if index is None:
        shifts, lengths = shifts.T, lengths.T
    else:
        shifts, lengths = shifts[index, 0], lengths[index, 0]
    products = torch.addcmul(dot(queries, candidates, index), shifts, row_dot(queries, directions))
    half_growth = torch.addcmul(
        dot(directions, candidates, index), shifts, squared_lengths(directions), value=0.5
    )
    lengths = torch.addcmul(lengths, shifts, half_growth, value=2)
    return _clipped_distance(queries, products, lengths)


def _clipped_distance(queries: Tensor, products: Tensor, lengths: Tensor) -> Tensor:
    """-|query - clip(v)|^2 from query . v and |v|^2."""
    at_least_one = lengths.clamp(min=1)
    rest = at_least_one - lengths - (1 + squared_lengths(queries))
    return torch.addcmul(rest, products, at_least_one.rsqrt(), value=2)
