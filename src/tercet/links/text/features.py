"""What text says of a candidate, for the reranker."""

import numpy as np
import torch
from torch import Tensor

from tercet.links.comparators import dot
from tercet.links.evidence.index import PathIndex
from tercet.links.scorer import Queries
from tercet.links.text.retriever import TextRetriever

# An entity's neighbours are sampled down to so many.
_NEIGHBOURS = 24


def text_features(
    text: TextRetriever, graph: PathIndex, queries: Queries, candidates: Tensor
) -> Tensor:
    """[B, K, 23]"""
    (anchors, relations), (whole, names) = queries, text.index.units
    columns = text.logits_both_ways(queries, candidates)
    columns += [dot(a[anchors], b, candidates) for a in (whole, names) for b in (whole, names)]
    # Is the anchor like the candidate's neighbours, above all those in the place it would take?
    likeness = dot(whole[anchors], whole, None)
    for directed in (None, relations[:, None] ^ 1):
        others = _neighbours(graph, candidates, directed)
        found = likeness.gather(1, others.clamp(min=0).flatten(1)).view(others.shape)
        columns += _summed_up(found, (others >= 0) & (others != anchors[:, None, None]))
    # And the candidate like the anchor's?
    theirs = whole[candidates]
    for directed in (None, relations[:, None]):
        others = _neighbours(graph, anchors[:, None], directed)
        found = theirs @ whole[others[:, 0].clamp(min=0)].mT
        columns += _summed_up(found, (others >= 0) & (others != candidates[..., None]))
    columns.append(likeness.topk(min(10, likeness.shape[1])).values[:, -1:].expand_as(candidates))
    return torch.cat([torch.stack(columns, 2), text.index.wording.features(anchors, candidates)], 2)


def _neighbours(graph: PathIndex, entities: Tensor, relations: Tensor | None) -> Tensor:
    """[..., N], by one relation or by any, padded with -1. At a hub they are evenly spaced."""
    starts, sizes = (part[..., None] for part in graph.edges_of(entities, relations))
    slots = np.arange(_NEIGHBOURS)
    edges = starts + slots * np.maximum(sizes, _NEIGHBOURS) // _NEIGHBOURS
    ends = np.where(slots < sizes, graph.arrays.end.take(edges, mode="clip"), -1)
    return torch.from_numpy(ends).long().to(entities.device)


def _summed_up(values: Tensor, is_there: Tensor) -> list[Tensor]:
    """The largest and the mean, or zero where there is none."""
    values = values * is_there
    return [values.amax(2), values.sum(2) / is_there.sum(2).clamp(min=1)]
