"""An entity's vector as its own row plus the mean of its types' rows.

What one member learns, the type passes on to the others. The own row is left out at random in
training, and shrunk to match afterwards: the fewer facts an entity has, the more so.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from tercet.kernels.norms import squared_lengths
from tercet.kernels.rows import distinct, take_rows
from tercet.kernels.updates import within_bounds
from tercet.links.extras import EntityEncoder
from tercet.links.factorized import UNIT_SPHERE
from tercet.links.types.index import TypeIndex
from tercet.training.devices import placed
from tercet.training.tables import RowTable

_ROWS_A_BLOCK = 1 << 14
# Most steps move a type.
_TYPE_PACE = 0.3
# An entity with so many facts uses its own row half of the time.
_FACTS_FOR_EVEN_TRUST = 1


class TypeEncoder(EntityEncoder):
    """It stands in for `target`."""

    def __init__(
        self, target: RowTable, types: TypeIndex, facts: Tensor, random: torch.Generator
    ) -> None:
        self._target, self._types, self._random = target, types, random
        values = target.values
        self.own = RowTable(placed(values.cpu(), values.device), target.bounds)
        # A type can stand alone for an entity, so it starts as one does.
        self.kinds = RowTable(values[torch.arange(len(types) + 1) % len(values)])
        self.paces = {self.own: 1.0, self.kinds: _TYPE_PACE}
        # Entities with the same types share one mean.
        _, members, sets = np.unique(types.slots.numpy(force=True), True, True, axis=0)
        self._member_of_set, self._set_of = (
            torch.from_numpy(array.ravel()).to(values.device) for array in (members, sets)
        )
        degrees = facts[:, ::2].flatten().bincount(minlength=len(values))
        self._trust = (degrees / (degrees + _FACTS_FOR_EVEN_TRUST)).where(types.counts > 0, 1)

    def __getitem__(self, ids: Tensor) -> Tensor:
        draws = torch.rand(len(ids), generator=self._random, device=ids.device)
        return self._encode(ids, (draws < self._trust[ids]).float())

    @torch.no_grad()
    def write(self) -> None:
        values = self._target.values
        for ids in torch.arange(len(values), device=values.device).split(_ROWS_A_BLOCK):
            values[ids] = self._encode(ids, self._trust[ids])

    def _encode(self, ids: Tensor, trust: Tensor) -> Tensor:
        sets, set_of_row = distinct(self._set_of[ids], len(self._member_of_set))
        members = self._member_of_set[sets]
        kinds, places = distinct(self._types.slots[members], len(self.kinds))
        shares = self._types.shares[members]
        if places.is_cpu:
            means = embedding_bag(places, self.kinds[kinds], mode="sum", per_sample_weights=shares)
        else:
            # On a GPU the bag's backward pass reads a count back.
            means = (self.kinds[kinds][places] * shares[..., None]).sum(1)
        vectors = take_rows(means, set_of_row).addcmul(self.own[ids], trust[:, None])
        if self._target.bounds == (UNIT_SPHERE,):
            # The usual bound, in fewer passes than the general way.
            return vectors * squared_lengths(vectors).clamp(min=1e-12).rsqrt()
        return within_bounds(vectors, self._target.bounds)
