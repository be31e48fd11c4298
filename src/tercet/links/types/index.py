"""Each entity's types and each type's members."""

from functools import cached_property

import torch
from torch import Tensor

_SLOTS = 6


class TypeIndex:
    """`pairs` [n, 2] are sorted rows of an entity and one of its types."""

    def __init__(self, pairs: Tensor, entities: int) -> None:
        self.owners, self.kinds = pairs.T.contiguous().unbind()
        self.entities = entities
        self.sizes = self.kinds.bincount()
        self.counts = self.owners.bincount(minlength=entities)
        self._members = self.owners[self.kinds.argsort(stable=True)]

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def slots(self) -> Tensor:
        """[entities, S]: each one's commonest types, padded with `len(self)`."""
        order = self.sizes[self.kinds].argsort(descending=True, stable=True)
        order = order[self.owners[order].argsort(stable=True)]
        places = torch.arange(len(order), device=order.device) - _starts(self.counts)[self.owners]
        width = min(int(self.counts.max()), _SLOTS)
        slots, fits = order.new_full((self.entities, width), len(self)), places < width
        slots[self.owners[fits], places[fits]] = self.kinds[order[fits]]
        return slots

    @cached_property
    def shares(self) -> Tensor:
        """What averages over an entity's slots: zero for padding."""
        is_filled = self.slots < len(self)
        return is_filled / is_filled.sum(1, keepdim=True).clamp(min=1)

    def mates(self, entities: Tensor, random: torch.Generator) -> Tensor:
        """For each entity, a random member of a random one of its types. Anyone, if it has none."""
        first, second = torch.rand(
            2, *entities.shape, generator=random, device=entities.device, dtype=torch.float64
        ).unbind()
        counts = self.counts[entities]
        pairs = self._first_pairs[entities] + (first * counts).long()
        kinds = self.kinds[pairs.clamp(max=len(self.kinds) - 1)]
        mates = self._members[self._first_members[kinds] + (second * self.sizes[kinds]).long()]
        return mates.where(counts > 0, (second * self.entities).long())

    def mate_chances(self, chances: Tensor) -> Tensor:
        """Each entity's chance of being the mate of one that is drawn with these `chances`."""
        owners, kinds, chances = self.owners.cpu(), self.kinds.cpu(), chances.cpu()
        counts = self.counts.cpu()
        by_member = kinds.bincount((chances / counts)[owners]) / self.sizes.cpu()
        typed = owners.bincount(by_member[kinds], self.entities)
        return (typed + chances[counts == 0].sum() / self.entities).to(self.owners.device)

    def like(self, entities: Tensor) -> Tensor:
        """Marks all who share a type with one of these, and all who have no type."""
        is_given = torch.zeros_like(self.counts, dtype=torch.bool).index_fill_(0, entities, True)
        is_used = torch.zeros_like(self.sizes, dtype=torch.bool)
        is_used[self.kinds[is_given[self.owners]]] = True
        return (self.counts == 0).index_fill_(0, self.owners[is_used[self.kinds]], True)

    @cached_property
    def _first_pairs(self) -> Tensor:
        return _starts(self.counts)

    @cached_property
    def _first_members(self) -> Tensor:
        return _starts(self.sizes)


def _starts(sizes: Tensor) -> Tensor:
    return sizes.cumsum(0) - sizes
