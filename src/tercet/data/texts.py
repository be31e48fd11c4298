"""Entities and relations as text, and text as words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.graph import Names
from tercet.data.vocabulary import Ids, Vocabulary

# No model reads further than this.
_MOST_CHARACTERS = 8000
# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\pM*)"


class Texts(NamedTuple):
    """By id. A label stands in for a missing name, and a missing description is empty."""

    names: list[str]
    descriptions: list[str]
    labels: list[str]
    relations: list[str]

    @classmethod
    def of(cls, names: Names) -> "Texts":
        entities = names.entities
        given = entities.descriptions
        descriptions = [""] * len(entities) if given is None else _cut(given.fill_null(""))
        labels = entities.labels.to_pylist()
        return cls(readable(entities), descriptions, labels, readable(names.relations))

    @property
    def whole(self) -> list[str]:
        pairs = zip(self.names, self.descriptions, strict=True)
        return [f"{name}: {description}" if description else name for name, description in pairs]

    def take(self, entities: Sequence[int]) -> "Texts":
        names, descriptions, labels = ([part[i] for i in entities] for part in self[:3])
        return Texts(names, descriptions, labels, self.relations)

    def changed_since(self, old: "Texts") -> list[int]:
        """The entities that are new, or that read differently."""
        pairs = enumerate(zip(old.whole, self.whole, strict=False))
        return [i for i, (a, b) in pairs if a != b] + [*range(len(old.names), len(self.names))]


class WordVectors(NamedTuple):
    """`values` has a float32 row for each of the distinct `words`."""

    words: pa.Array
    values: np.typing.NDArray[np.float32]


class TextInputs(NamedTuple):
    """All that the user has given a method that reads text. `corpus` is further text, by line."""

    texts: Texts
    backbone: str = ""
    max_tokens: int | None = None
    corpus: Sequence[str] = ()
    word_vectors: WordVectors | None = None


class Words(NamedTuple):
    """The words of some texts, end to end. Text i has those from `offsets[i]` to the next."""

    words: pa.Array
    offsets: Ids

    @classmethod
    def of(cls, texts: Sequence[str], most: int | None = None) -> "Words":
        """In lower case, and at `most` so many of each text."""
        plain = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.string()), "NFKC"))
        spaced = pc.replace_substring_regex(plain, _UNSPACED, r" \1 ")
        parts = pc.split_pattern_regex(spaced, r"[^\pL\pN\pM]+")
        is_word = pc.not_equal(parts.flatten(), "")
        owners = pc.list_parent_indices(parts).filter(is_word).to_numpy()
        found = cls(parts.flatten().filter(is_word), _offsets(owners, len(texts)))
        return found if most is None else found.only(found.places < most)

    @property
    def owners(self) -> Ids:
        """The number of each word's text."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @property
    def places(self) -> Ids:
        """Each word's position in its text."""
        return np.asarray(np.arange(len(self.words)) - self.offsets[self.owners])

    def only(self, is_kept: np.typing.NDArray[np.bool_]) -> "Words":
        offsets = _offsets(self.owners[is_kept], len(self.offsets) - 1)
        return Words(self.words.filter(is_kept), offsets)


def _offsets(owners: Ids, count: int) -> Ids:
    return np.searchsorted(owners, np.arange(count + 1))


def readable(vocabulary: Vocabulary, *, parted: bool = True) -> list[str]:
    """A label loses the path of an IRI and its underscores, and camelCase is `parted`."""
    labels = pc.replace_substring_regex(vocabulary.labels, r"^https?://.*[/#]([^/#]+)/?$", r"\1")
    if parted:
        labels = pc.replace_substring_regex(labels, r"(\p{Ll})(\p{Lu})", r"\1 \2")
    gaps = "[_/]+" if parted else "_+"
    labels = pc.utf8_trim_whitespace(pc.replace_substring_regex(labels, gaps, " "))
    return _cut(labels if vocabulary.names is None else pc.coalesce(vocabulary.names, labels))


def _cut(texts: pa.Array) -> list[str]:
    return list(pc.utf8_slice_codeunits(texts, 0, _MOST_CHARACTERS).to_pylist())
