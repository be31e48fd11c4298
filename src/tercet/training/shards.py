"""Tables that several processes learn together. Only a step's distinct rows travel."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tercet.kernels.rows import distinct, take_rows
from tercet.kernels.rules import Bounds
from tercet.training.tables import RowTable
from tercet.training.team import Team

_NUMBERS_GATHERED = 1 << 24


class ShardedTable(RowTable):
    """`values` are this process's share of `rows` rows. Any row can be looked up, once fetched."""

    def __init__(self, values: Tensor, bounds: Sequence[Bounds], team: Team, rows: int) -> None:
        super().__init__(values, bounds)
        self.team, self.rows, self._stride = team, rows, team.shares(rows)[0]

    def fetch(self, ids: Tensor) -> None:
        team, ones = self.team, [1] * self.team.size
        self._keys = distinct(self._keys_of(ids))[0]
        counts = (self._keys // self._stride).bincount(minlength=team.size).cpu()
        self._asked, self._served = counts.tolist(), team.swap(counts, ones, ones).tolist()
        self._lent = team.swap(self._keys % self._stride, self._asked, self._served)
        self._fetched = team.swap(
            self.values.index_select(0, self._lent), self._served, self._asked
        )
        self._fetched.requires_grad_(self.learning and torch.is_grad_enabled())

    def __getitem__(self, ids: Tensor) -> Tensor:
        return take_rows(self._fetched, torch.searchsorted(self._keys, self._keys_of(ids)))

    def take_gradients(self) -> list[tuple[Tensor, Tensor]]:
        """Those of this process's rows, from every process."""
        slopes = self._fetched.grad
        slopes = torch.zeros_like(self._fetched) if slopes is None else slopes.contiguous()
        slopes = self.team.swap(slopes, self._asked, self._served)
        return [(self._lent, slopes)] if len(slopes) else []

    def gathered(self) -> Tensor:
        """The whole table in the first process, and no rows in the others."""
        team, width = self.team, self.values.shape[1]
        whole = self.values.new_empty(self.rows * (team.rank == 0), width)
        step, nothing = max(_NUMBERS_GATHERED // (width * team.size), 1), [0] * team.size
        for start in range(0, self._stride, step):
            own = self.values[start : start + step]
            counts = [min(max(share - start, 0), step) for share in team.shares(self.rows)]
            counts = nothing if team.rank else counts
            parts = team.swap(own, [len(own), *nothing[1:]], counts).split(counts)
            for rank, part in enumerate(parts):
                whole[rank :: team.size][start : start + len(part)] = part
        return whole

    def _keys_of(self, ids: Tensor) -> Tensor:
        """In the order of their owners."""
        return ids % self.team.size * self._stride + ids // self.team.size


class CommonTable(RowTable):
    """Every process has all of it, and moves it alike."""

    def __init__(self, values: Tensor, bounds: Sequence[Bounds], team: Team) -> None:
        super().__init__(values, bounds)
        self.team = team

    def take_gradients(self) -> list[tuple[Tensor, Tensor]]:
        lookups, uses = super().take_gradients(), self.values.new_zeros(len(self))
        for ids, _ in lookups:
            uses.index_fill_(0, ids, 1)
        used = self.team.sum(uses).nonzero()[:, 0]
        if not len(used):
            return []
        sums = self.values.new_zeros(len(used), self.values[0].numel())
        for ids, slopes in lookups:
            sums.index_add_(0, torch.searchsorted(used, ids), slopes)
        return [(used, self.team.sum(sums))]
