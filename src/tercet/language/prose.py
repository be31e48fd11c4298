"""Finding the sentences of a user's prose that bear on a query, by BM25."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tercet.kernels.adjacency import Array
from tercet.language.english import content_of, keys_of, stem

_SATURATION, _BY_LENGTH = 1.2, 0.75


def stems_of(text: str) -> list[str]:
    return [stem(key) for key in content_of(keys_of(text))]


class Prose:
    def __init__(self, sentences: Sequence[str]) -> None:
        self.sentences = sentences
        counts = [Counter(stems_of(sentence)) for sentence in sentences]
        usual = max(sum(own.total() for own in counts) / max(len(counts), 1), 1)
        postings: dict[str, list[tuple[int, float]]] = {}
        for number, own in enumerate(counts):
            damping = _SATURATION * (1 - _BY_LENGTH + _BY_LENGTH * own.total() / usual)
            for word, count in own.items():
                weight = count * (_SATURATION + 1) / (count + damping)
                postings.setdefault(word, []).append((number, weight))
        self._postings = {word: np.array(rows).T for word, rows in postings.items()}

    def search(self, query: str, top: int) -> list[tuple[int, float]]:
        """The best sentences, each with the share of the query's telling words that it has."""
        words = sorted(set(stems_of(query)))
        found = [self._postings[word] for word in words if word in self._postings]
        if not found:
            return []
        numbers, weights = np.concatenate(found, 1)
        rarities = np.repeat([self._rarity(own) for own in found], [own.shape[1] for own in found])
        numbers, places = np.unique(numbers.astype(int), return_inverse=True)
        best = np.argsort(-np.bincount(places, weights * rarities), kind="stable")[:top]
        shares = np.bincount(places)[best] / len(words)
        return list(zip(numbers[best].tolist(), shares.tolist(), strict=True))

    def _rarity(self, posting: Array) -> float:
        count = posting.shape[1]
        return math.log(1 + (len(self.sentences) - count + 0.5) / (count + 0.5))
