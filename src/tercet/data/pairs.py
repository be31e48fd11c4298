"""Lists of entities that are the same in two graphs."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from tercet.data.layout import first_rows
from tercet.data.reading import Reader
from tercet.data.rows import without_comments
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError

logger = logging.getLogger(__name__)


def read_pairs(source: Any, left: Vocabulary, right: Vocabulary, encoding: str) -> tuple[Ids, int]:
    """Distinct, sorted [pairs, 2] ids, and the number of rows with an entity that has no fact.

    The columns may come in either order, and beside others, as with owl:sameAs between them.
    """
    source = list(source.items()) if isinstance(source, Mapping) else source
    cells = without_comments(Reader(encoding=encoding).cells(source).without_empty_rows())
    ids = [[names.ids_of(c.labels)[c.codes] for c in cells.columns] for names in (left, right)]
    orders = [(a, b) for a in cells.filled for b in cells.filled if a != b]
    options = [np.stack([ids[0][a], ids[1][b]], 1) for a, b in orders]
    pairs = max(options, key=lambda pairs: (pairs >= 0).all(1).sum(), default=np.empty((0, 2), int))
    if not (is_known := (pairs >= 0).all(1)).any():
        raise DataError(
            f"{cells.source} pairs no entity of the first graph with one of the second. It starts "
            f"{first_rows(cells) or 'with nothing'}."
        )
    has_header = cells.names is None and (pairs[0] < 0).all()
    if unknown := int((~is_known).sum() - has_header):
        place = cells.place(int(np.flatnonzero(~is_known)[int(has_header)]))
        logger.warning("Pairs with an entity that has no fact: %d, the first at %s", unknown, place)
    return np.unique(pairs[is_known], axis=0), unknown
