"""The one place where labels become row numbers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tercet.data.column import Column
from tercet.errors import UnknownNameError, suggestion

Ids = NDArray[np.int64]

_NAMESAKES_SHOWN = 8
_MOST_COMPARED, _PAIRS_SOUGHT = 500, 16


class Vocabulary(Sequence[str]):
    """Distinct labels. A label's position is its id.

    `names`, if there are any, are for display and search. They may repeat, and may be null.
    So may `descriptions`. An entity that has one, even an empty one, needs no fact.
    """

    def __init__(
        self,
        kind: str,
        labels: pa.Array,
        names: pa.Array | None = None,
        descriptions: pa.Array | None = None,
    ) -> None:
        self.kind = kind
        self.labels = labels
        self.names = names
        self.descriptions = descriptions

    @classmethod
    def number(cls, kind: str, *columns: Column) -> tuple["Vocabulary", list[NDArray[np.int32]]]:
        """With each column's ids. Labels are sorted, so that the order of rows plays no part."""
        coded = pa.concat_arrays([column.labels for column in columns]).dictionary_encode()
        order = pc.sort_indices(coded.dictionary).to_numpy()
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        stops = np.cumsum([len(column.labels) for column in columns])
        parts = np.split(ranks[coded.indices.to_numpy()], stops[:-1])
        ids = [part[column.codes] for part, column in zip(parts, columns, strict=True)]
        return cls(kind, coded.dictionary.take(order)), ids

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, position: Any) -> Any:
        found = self.labels[position]
        return found.to_pylist() if isinstance(position, slice) else found.as_py()

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __contains__(self, label: object) -> bool:
        return label in self._ids

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.kind} names: {', '.join(map(repr, self[:3]))}, ...>"

    @cached_property
    def shown(self) -> pa.Array:
        """Each one's name or, where it has none, its label."""
        return self.labels if self.names is None else pc.coalesce(self.names, self.labels)

    def id_of(self, text: str) -> int:
        """Of a label or, failing that, of a name that only one has."""
        if text in self._ids:
            return self._ids[text]
        found = self._named(text)
        if len(found) == 1:
            return int(found[0])
        if len(found):
            listing = ", ".join(repr(self[int(number)]) for number in found[:_NAMESAKES_SHOWN])
            more = ", ..." * (len(found) > _NAMESAKES_SHOWN)
            raise UnknownNameError(
                f"{text!r} is the name of {len(found)}: {listing}{more}. Give the label of the "
                f"{self.kind} that you mean. tercet search shows a fact of each."
            )
        raise UnknownNameError(self.complaint(text))

    def knows(self, text: str) -> bool:
        """As a label or as a name."""
        return text in self or bool(len(self._named(text)))

    def complaint(self, label: str) -> str:
        if len(found := self._named(label)):
            return f"{label!r} is a name, and files hold labels, such as {self[int(found[0])]!r}."
        listing = f" It has {', '.join(map(repr, self))}." if len(self) <= 12 else ""
        hint = suggestion(label, self._lookalikes(label)) or listing
        return f"The model has no {self.kind} {label!r}.{hint}"

    def search(self, text: str) -> Ids:
        """Those whose label or name holds every word of `text`, the shortest first."""
        words = _plain(pa.array(text.split(), pa.string())).to_pylist()
        lengths = np.full(len(self), np.inf)
        for texts in self._searched:
            is_found = np.ones(len(self), bool)
            for word in words:
                is_found &= np.asarray(pc.match_substring(texts, word))
            lengths = np.where(is_found, np.minimum(lengths, pc.utf8_length(texts)), lengths)
        return np.argsort(lengths, kind="stable")[: np.isfinite(lengths).sum()]

    def case_twins(self) -> list[str]:
        """The labels that differ from another only in case or Unicode form, each by its twins."""
        keys = pc.utf8_lower(_recoded(self.labels, "NFD"))
        return [label for group in self._groups(keys) for label in group]

    def near_twins(self) -> list[list[str]]:
        """Groups of labels that differ only in case, accents, spacing or light punctuation."""
        plain = _plain(self.labels)
        # In numbers and codes, every mark counts.
        words = pc.invert(pc.match_substring_regex(plain, r"\d"))
        squeezed = pc.replace_substring_regex(plain.filter(words), r"[\pZ_\-.,'\x{2019}\"]", "")
        return self._groups(pc.replace_with_mask(plain, words, squeezed))

    def ids_of(self, labels: pa.Array) -> Ids:
        """-1 stands for a label that is not here."""
        return np.asarray(pc.index_in(labels, self.labels).fill_null(-1), np.int64)

    def labels_of(self, ids: Ids) -> pa.Array:
        return self.labels.take(np.ascontiguousarray(ids))

    def names_of(self, ids: Ids) -> pa.Array:
        return self.shown.take(np.ascontiguousarray(ids))

    def extended(self, others: "Vocabulary") -> "Vocabulary":
        """With the others' new labels after these, so that every id stays."""
        new = others.labels.filter(self.ids_of(others.labels) < 0)
        blanks = pa.nulls(len(new), pa.string())
        texts = (t if t is None else pa.concat_arrays([t, blanks]) for t in self._texts)
        return Vocabulary(self.kind, pa.concat_arrays([self.labels, new]), *texts)

    def first(self, count: int) -> "Vocabulary":
        texts = (t if t is None else t[:count] for t in self._texts)
        return Vocabulary(self.kind, self.labels[:count], *texts)

    def described(self, descriptions: pa.Array | None) -> "Vocabulary":
        return Vocabulary(self.kind, self.labels, self.names, descriptions)

    @property
    def is_described(self) -> NDArray[np.bool_]:
        if self.descriptions is None:
            return np.zeros(len(self), bool)
        return np.array(self.descriptions.is_valid())

    @property
    def _texts(self) -> tuple[pa.Array | None, pa.Array | None]:
        return self.names, self.descriptions

    @cached_property
    def _searched(self) -> list[pa.Array]:
        return [_plain(self.labels), *([] if self.names is None else [_plain(self.shown)])]

    def _lookalikes(self, text: str) -> list[str]:
        """The labels and names that share the most pairs of letters with it, for their length."""
        plain = _plain(pa.array([text[:100]], pa.string()))[0].as_py()
        pairs = [plain[start : start + 2] for start in range(len(plain) - 1)]
        found = []
        for texts, searched in zip((self.labels, self.shown), self._searched, strict=False):
            likeness = np.abs(np.asarray(pc.utf8_length(searched)) - len(text)) / -100
            for pair in pairs[:: len(pairs) // _PAIRS_SOUGHT + 1]:
                likeness += np.asarray(pc.match_substring(searched, pair))
            found += texts.take(np.argsort(-likeness, kind="stable")[:_MOST_COMPARED]).to_pylist()
        return list(dict.fromkeys(found))

    def _named(self, text: str) -> Ids:
        if self.names is None:
            return np.empty(0, np.int64)
        is_named = pc.equal(self.names, text)
        if not pc.any(is_named).as_py():
            is_named = pc.equal(pc.utf8_lower(self.names), pc.utf8_lower(text))
        return np.flatnonzero(is_named.fill_null(False))

    def _groups(self, keys: pa.Array) -> list[list[str]]:
        codes = keys.dictionary_encode().indices.to_numpy()
        groups: dict[int, list[str]] = {}
        shared = np.flatnonzero(np.bincount(codes)[codes] > 1)
        for code, label in zip(codes[shared], self.labels_of(shared).to_pylist(), strict=True):
            groups.setdefault(code, []).append(label)
        return list(groups.values())

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels.to_pylist())}


def _plain(texts: pa.Array) -> pa.Array:
    """In lower case and without accents."""
    return pc.utf8_lower(_recoded(texts, "NFKD", without=r"[\x{300}-\x{36f}]"))


def _recoded(texts: pa.Array, form: str, without: str | None = None) -> pa.Array:
    """Only those beyond ASCII need the work."""
    is_wide = pc.invert(pc.string_is_ascii(texts))
    wide = pc.utf8_normalize(texts.filter(is_wide), form)
    wide = pc.replace_substring_regex(wide, without, "") if without else wide
    return pc.replace_with_mask(texts, is_wide, wide)
