"""The classes of nodes or graphs, and which of them train, validate and test."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tercet.data.column import Column, Marks
from tercet.data.nodes.tables import Table
from tercet.data.places import SPLIT_NAMES
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError

logger = logging.getLogger(__name__)

UNUSED, TRAIN, VALID, TEST = -1, 0, 1, 2

_NO_CLASS = ("", "?", "nan")
_MOST_CLASSES = 10_000
_MOST_MARKS = 1 << 30


@dataclass(frozen=True)
class Classes:
    """`marks` is [items, names]. `parts`, if the user has split them, has one for each item."""

    names: Vocabulary
    items: Ids
    marks: Marks
    parts: Ids | None = None

    @classmethod
    def read(cls, tables: Mapping[str, Table], known: Vocabulary) -> "Classes":
        """From `labels` and perhaps `split`, or from `train_labels` and its like."""
        owners, texts, splits = [], [], []
        for role, table in tables.items():
            ids = table.owners(known)
            if role == "split":
                column = table.values("split")
                splits.append((table, ids, _parts_in(table, column)))
                continue
            column = table.values("class")
            is_given = ~column.among(_NO_CLASS)
            owners.append(ids[is_given])
            texts.append(column.take(is_given).text())
            if role != "labels":
                part = list(SPLIT_NAMES).index(role.removesuffix("_labels"))
                splits.append((table, ids, np.full(len(ids), part)))
        names, (codes,) = Vocabulary.number("class", Column.of(pa.concat_arrays(texts)))
        items, rows = np.unique(np.concatenate(owners), return_inverse=True)
        _refuse_odd_classes(names, len(items))
        marks = np.zeros((len(items), len(names)), bool)
        marks[rows, codes] = True
        return cls(names, items, marks, _parts(splits, items, len(known)) if splits else None)


def _refuse_odd_classes(names: Vocabulary, items: int) -> None:
    if len(names) < 2:
        raise DataError("The labels need two classes or more.")
    if len(names) > max(0.9 * items, 20) or len(names) > min(_MOST_CLASSES, _MOST_MARKS / items):
        raise DataError(
            f"There are {len(names):,} classes, such as {names[0]!r}, for {items:,} items. That "
            "is too many to learn. Check the column, or group its values into fewer classes."
        )
    if twins := names.case_twins():
        raise DataError(
            f"The classes {twins[0]!r} and {twins[1]!r} differ only in letter case. Write them "
            "alike, or rename one."
        )


def _parts_in(table: Table, column: Column) -> Ids:
    parts = np.full(len(column), UNUSED)
    for part, words in enumerate(SPLIT_NAMES.values()):
        parts[column.among(words)] = part
    if (is_bad := (parts == UNUSED) & ~column.equals("")).any():
        row = int(is_bad.argmax())
        raise DataError(
            f"{table.cells.place(row)}: the split is {column[row]!r}. Write train, valid or test."
        )
    return parts


def _parts(splits: list[tuple[Table, Ids, Ids]], items: Ids, count: int) -> Ids:
    parts = np.full(count, UNUSED)
    for table, ids, given in splits:
        before, parts[ids] = parts[ids], given
        if (is_twice := (parts[ids] != given) | ((before != UNUSED) & (before != given))).any():
            row = int(is_twice.argmax())
            raise DataError(
                f"{table.cells.place(row)}: {table.keys[row]!r} is in two splits. Keep one."
            )
    if lacking := int((parts != UNUSED).sum() - (parts[items] != UNUSED).sum()):
        logger.warning("In a split but without a class, and so left out: %d", lacking)
    parts = parts[items]
    # Someone who names only the test items means the rest to train.
    return parts if (parts == TRAIN).any() else np.where(parts == UNUSED, TRAIN, parts)


def _by_class(marks: Marks, seed: int) -> tuple[Ids, Ids]:
    """A random order that keeps each first class together, and that class."""
    classes, order = marks.argmax(1), np.random.default_rng(seed).permutation(len(marks))
    order = order[np.argsort(classes[order], kind="stable")]
    return order, classes[order]


def hold_out(marks: Marks, share: float, seed: int) -> Marks:
    """About that share of each class, and never its last item."""
    order, classes = _by_class(marks, seed)
    is_held = np.empty(len(marks), bool)
    is_turn = np.diff(np.floor(np.arange(len(marks) + 1) * share + 0.5)) > 0
    is_held[order] = is_turn & np.append(classes[:-1] == classes[1:], False)
    return is_held


def deal_by_class(marks: Marks, folds: int, seed: int) -> Ids:
    """A fold for each item, with every class spread evenly."""
    return np.asarray(np.argsort(_by_class(marks, seed)[0]) % folds)
