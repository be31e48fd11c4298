"""The entity linker: which entities a text names, and where."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tercet.data.graph import Names
from tercet.data.texts import readable
from tercet.kernels.adjacency import Array
from tercet.language.english import FUNCTION_WORDS, Word, keys_of, stem, words_of

_MOST_WORDS = 24
_QUALIFIER = re.compile(r"\s*\([^()]*\)$")
# How much less likely an entity is, when the text does not spell it as the graph does.
_MISSPELT = 1e-3


class Mention(NamedTuple):
    """`text[start:stop]` may mean any of the `entities`, the likeliest first.

    It `is_exact` if the first is spelt so, to the letter.
    """

    start: int
    stop: int
    entities: tuple[int, ...]
    priors: tuple[float, ...]
    is_exact: bool

    @property
    def likeliest(self) -> tuple[int, ...]:
        """Those that are spelt as well as the first."""
        return self.entities[: sum(p > 20 * _MISSPELT * self.priors[0] for p in self.priors)]


class Linker:
    """Letter case, accents and punctuation only break ties. With `stems`, so do inflections."""

    def __init__(
        self, spellings: Iterable[tuple[int, str]], degrees: Array, *, stems: bool = False
    ) -> None:
        self._degrees, self._stems = degrees, stems
        self._spellings: dict[str, list[tuple[int, str]]] = {}
        for pair in spellings:
            key = self._key(keys_of(pair[1])) or pair[1]
            self._spellings.setdefault(key, []).append(pair)
        self._openings = {key.partition(" ")[0] for key in self._spellings}

    @classmethod
    def of(
        cls,
        names: Names,
        degrees: Array,
        aliases: Iterable[tuple[int, str]] = (),
        *,
        stems: bool = False,
    ) -> "Linker":
        """An entity goes by its label, its name, either without a closing (qualifier), and any
        aliases. One with a degree below zero is left out."""
        spellings = dict.fromkeys(enumerate(names.entities.labels.to_pylist()))
        spellings |= dict.fromkeys([*enumerate(readable(names.entities)), *aliases])
        short = [(n, _QUALIFIER.sub("", text)) for n, text in spellings if text.endswith(")")]
        is_kept = (degrees >= 0).tolist()
        kept = (pair for pair in (*spellings, *short) if pair[1] and is_kept[pair[0]])
        return cls(kept, degrees, stems=stems)

    def link(self, text: str) -> list[Mention]:
        """The longest mentions that do not overlap, in the text's order."""
        return without_overlaps(sorted(self.every(text), key=lambda one: one.start - one.stop))

    def every(self, text: str) -> list[Mention]:
        """Overlapping ones too. Function words alone are a name only with a capital among them."""
        words, found = words_of(text), []
        keys = [stem(word.key) if self._stems else word.key for word in words]
        for first in (n for n, key in enumerate(keys) if key in self._openings):
            key = ""
            for last in range(first, min(first + _MOST_WORDS, len(words))):
                key = f"{key} {keys[last]}" if key else keys[last]
                if key in self._spellings and _may_name(text, words, first, last):
                    found.append(self._mention(text, words[first].start, words[last].stop, key))
        return found

    def whole(self, text: str, start: int = 0, stop: int | None = None) -> Mention | None:
        """For a stretch that is known to be one name."""
        stop = len(text) if stop is None else stop
        key = self._key(keys_of(text[start:stop])) or text[start:stop].strip()
        if key not in self._spellings:
            return None
        name = text[start:stop].strip()
        found = self._ranked(key, [one == name for _, one in self._spellings[key]])
        return Mention(start, stop, *found)

    def _key(self, keys: Sequence[str]) -> str:
        return " ".join(map(stem, keys) if self._stems else keys)

    def _mention(self, text: str, start: int, stop: int, key: str) -> Mention:
        """A name may open or close with marks, as C++ does. The longest that fits is exact."""
        spans = []
        for _, spelling in self._spellings[key]:
            place = text.find(spelling, max(stop - len(spelling), 0), start + len(spelling))
            spans.append((place, place + len(spelling)) if place >= 0 else (0, 0))
        best = max(spans, key=lambda span: span[1] - span[0])
        is_exact = [span == best != (0, 0) for span in spans]
        start, stop = best if any(is_exact) else (start, stop)
        return Mention(start, stop, *self._ranked(key, is_exact))

    def _ranked(
        self, key: str, is_exact: Sequence[bool]
    ) -> tuple[tuple[int, ...], tuple[float, ...], bool]:
        weights: dict[int, float] = {}
        for (entity, _), exact in zip(self._spellings[key], is_exact, strict=True):
            weight = float(np.log(2 + self._degrees[entity])) * (1 if exact else _MISSPELT)
            weights[entity] = max(weight, weights.get(entity, 0))
        entities, total = (
            sorted(weights, key=lambda entity: -weights[entity]),
            sum(weights.values()),
        )
        return tuple(entities), tuple(weights[n] / total for n in entities), any(is_exact)


def without_overlaps(mentions: Iterable[Mention]) -> list[Mention]:
    """An earlier one outranks a later. The result is in the text's order."""
    kept: list[Mention] = []
    for one in mentions:
        if all(one.stop <= other.start or other.stop <= one.start for other in kept):
            kept.append(one)
    return sorted(kept)


def _may_name(text: str, words: Sequence[Word], first: int, last: int) -> bool:
    return any(
        word.key not in FUNCTION_WORDS or (n > 0 and word.key != "i" and text[word.start].isupper())
        for n, word in enumerate(words[first : last + 1], first)
    )
