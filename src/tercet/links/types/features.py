"""What types say of a candidate, for the reranker."""

import torch
from torch import Tensor

from tercet.kernels.adjacency import DOUBT
from tercet.links.lookup import Lookup
from tercet.links.scorer import Queries, ask_both_sides
from tercet.links.types.index import TypeIndex

_FAINT = 0.002


class TypeFeatures:
    """Counted from the `facts` that serve as evidence, with `width` directed relations."""

    def __init__(self, types: TypeIndex, facts: Tensor, width: int) -> None:
        self._types, self._kinds, entities = types, len(types) + 1, types.entities
        queries, answers = ask_both_sides(facts)
        roles = (queries.relations * entities + answers).unique()
        relations, holders = roles // entities, roles % entities
        self._holders = Lookup.of_counts(self._keys(relations[:, None], holders))
        self._role_sizes = relations.bincount(minlength=width)
        self._sizes = types.slots.flatten().bincount(minlength=self._kinds)
        asked = self._keys(queries.relations[:, None], queries.anchors)
        is_typed = types.shares[queries.anchors] > 0
        self._choices = Lookup.of_counts((asked * entities + answers[:, None])[is_typed])

    def __call__(self, queries: Queries, candidates: Tensor) -> Tensor:
        """[B, K, 8]"""
        types, relations = self._types, queries.relations[:, None, None]
        slots, shares = types.slots[candidates], types.shares[candidates]
        # Of each of the candidate's types, how many members answer this relation.
        every = torch.arange(self._kinds, device=slots.device)
        distinct, rows = queries.relations.unique(return_inverse=True)
        holders = self._holders[distinct[:, None] * self._kinds + every][rows[:, None, None], slots]
        # Of each of the anchor's types, how many members have this very answer.
        asked = self._keys(relations[:, 0], queries.anchors)
        askers = self._holders[self._keys(relations[:, 0] ^ 1, queries.anchors)]
        choosers = self._choices[asked[:, None] * types.entities + candidates[:, :, None]]
        rates = (
            (holders / (self._sizes[slots] + DOUBT), shares),
            (holders / (self._role_sizes[relations] + DOUBT), shares),
            (choosers / (askers[:, None] + DOUBT), types.shares[queries.anchors][:, None]),
        )
        columns = [c for r, w in rates for c in ((r * (w > 0)).amax(2), (r * w).sum(2))]
        columns = [column.div_(_FAINT).log1p_() for column in columns]
        is_shared = (slots[..., None] == types.slots[queries.anchors][:, None, None]).any(3)
        return torch.stack([*columns, (is_shared * shares).sum(2), shares.sum(2)], 2)

    def _keys(self, relations: Tensor, entities: Tensor) -> Tensor:
        return relations * self._kinds + self._types.slots[entities]
