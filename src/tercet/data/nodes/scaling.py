"""Bringing features to one scale, in the same way for every graph that a model meets.

A measure is a feature that most nodes have, and is standardised. The others are like the words of
a text: they stay sparse, and a node's share of each falls with the number that it has.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from tercet.data.nodes.features import Features
from tercet.data.vocabulary import Ids
from tercet.errors import DataError

_FARTHEST = 10


@dataclass(frozen=True)
class Scaling:
    """`table` has a `name`, `is_measure`, `centre` and `spread` for each feature."""

    table: pa.Table

    @classmethod
    def of(cls, features: Features, nodes: Ids | None = None) -> "Scaling":
        """Fitted on all nodes, or on these."""
        order = pc.sort_indices(features.names).to_numpy()
        matrix = (features.matrix if nodes is None else features.matrix[nodes])[:, order].tocoo()
        is_missing, (rows, width) = np.isnan(matrix.data), matrix.shape
        columns, values = matrix.col[~is_missing], matrix.data[~is_missing]
        present = np.bincount(columns[values != 0], minlength=width)
        counts = rows - np.bincount(matrix.col[is_missing], minlength=width)
        is_measure = 2 * present > counts
        centres = is_measure * np.bincount(columns, values, width) / counts.clip(min=1)
        squares = np.bincount(
            columns[values != 0], (values - centres[columns])[values != 0] ** 2, width
        )
        squares = squares + (counts - present) * centres**2
        spreads = np.sqrt(squares / np.where(is_measure, counts, present).clip(min=1))
        spreads = np.where(
            spreads > 1e-9 * np.abs(centres), spreads, np.abs(centres) + (centres == 0)
        )
        table = {
            "name": features.names.take(order),
            "is_measure": is_measure,
            "centre": centres,
            "spread": spreads,
        }
        if not present.any():
            raise DataError("No feature has a value that could tell nodes apart. Leave them out.")
        return cls(pa.table(table).filter(present > 0))

    def applied(self, features: Features) -> Any:
        """[nodes, features], sparse. Features that were not fitted are left out."""
        places = pc.index_in(self.table["name"], features.names).fill_null(-1).to_numpy()
        if (places < 0).all():
            raise DataError("The data has none of the features that the model was trained on.")
        blank = sparse.csr_array((features.matrix.shape[0], 1))
        matrix = sparse.hstack([features.matrix, blank], "csr")
        is_measure, centres, spreads = (
            self.table[n].to_numpy() for n in ("is_measure", "centre", "spread")
        )
        measures = (matrix[:, places[is_measure]].toarray() - centres[is_measure]) / spreads[
            is_measure
        ]
        measures = (
            np.nan_to_num(measures).clip(-_FARTHEST, _FARTHEST) / max(is_measure.sum(), 1) ** 0.5
        )
        terms = matrix[:, places[~is_measure]]
        terms.data = np.nan_to_num(terms.data) / spreads[~is_measure][terms.indices]
        terms.eliminate_zeros()
        counts = np.diff(terms.indptr)
        terms.data = terms.data.clip(-_FARTHEST, _FARTHEST) / np.sqrt(counts).repeat(counts)
        scaled = sparse.hstack([sparse.csr_array(measures), terms], "csr", np.float32)
        scaled.sort_indices()
        return scaled
