"""The relations of a batch, as a query function sees them."""

from functools import cached_property

import torch
from torch import Tensor

from tercet.kernels.products import indexed_product
from tercet.kernels.rows import take_rows

Tables = dict[str, Tensor]


class Relations:
    """`tables` holds a row for each distinct relation of the batch; `index` [B] points into it."""

    def __init__(self, tables: Tables, index: Tensor) -> None:
        self.tables = tables
        self.index = index
        self._expanded: Tables = {}

    @classmethod
    def of_rows(cls, tables: Tables) -> "Relations":
        """From tables that already have a row for each query."""
        rows = next(iter(tables.values()))
        relations = cls(tables, torch.arange(len(rows), device=rows.device))
        relations._expanded = dict(tables)
        return relations

    def __getitem__(self, name: str) -> Tensor:
        """One row of the named table for each query."""
        if name not in self._expanded:
            self._expanded[name] = take_rows(self.tables[name], self.index)
        return self._expanded[name]

    def multiply(self, vectors: Tensor, name: str, *, transposed: bool = False) -> Tensor:
        """Each query's vector [B, d], or vectors [B, K, d], times its relation's matrix."""
        matrices = self.tables[name].mT if transposed else self.tables[name]
        return indexed_product(vectors, matrices, self.index)

    @cached_property
    def counts(self) -> Tensor:
        """How many queries use each row of `tables`."""
        counts = self.index.new_zeros(len(next(iter(self.tables.values()))))
        # bincount would wait for a GPU to report the largest index.
        return counts.index_add_(0, self.index, torch.ones_like(self.index))
