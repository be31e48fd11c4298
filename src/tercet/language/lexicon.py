"""Word vectors: the user's own, or word2vec's on the user's text."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from tercet.data.texts import TextInputs, Words
from tercet.data.vocabulary import Vocabulary
from tercet.errors import DataError
from tercet.graphs.shallow.embedding import ShallowPlan
from tercet.graphs.shallow.skip_gram import SkipGram
from tercet.graphs.walks import STOPPED
from tercet.training.checkpoints import as_tensor, from_tensor
from tercet.training.devices import require_memory
from tercet.training.modules import seeded

_DIM, _WINDOW, _ROW = 128, 5, 128
_MOST_WORDS = 500_000
# A small corpus is read more often, until about so many words have passed.
_WORDS_TO_READ, _EPOCHS = 8_000_000, (3, 30)
# A word with a larger share of the text than this is thinned out (Mikolov et al. 2013).
_COMMON = 1e-3


@dataclass(frozen=True)
class Lexicon:
    """`vectors` have length 1. `weights` are near 1 for a rare word and near 0 for a common one."""

    words: Vocabulary
    vectors: Tensor
    weights: Tensor

    @classmethod
    def of(
        cls, inputs: TextInputs, seed: int, device: torch.device, progress: bool | None
    ) -> "Lexicon":
        text = Words.of([*inputs.texts.whole, *inputs.corpus])
        given = inputs.word_vectors
        words = Vocabulary("word", _commonest(text) if given is None else given.words)
        ids = words.ids_of(text.words)
        counts = torch.from_numpy(np.bincount(ids[ids >= 0], minlength=len(words))).to(device)
        if given is None:
            vectors = _word2vec(ids, text.owners, counts, seed, progress)
        else:
            vectors = torch.from_numpy(given.values).to(device)
        weights = _COMMON / (_COMMON + counts / counts.sum().clamp(min=1))
        return cls(words, normalize(vectors), weights.float())

    def ids(self, texts: Sequence[str], most: int) -> tuple[Tensor, Tensor]:
        """The first known words of each text, end to end, and where each text starts and stops."""
        text = Words.of(texts)
        text = text.only(self.words.ids_of(text.words) >= 0)
        text = text.only(text.places < most)
        ids, offsets = (torch.from_numpy(a) for a in (self.words.ids_of(text.words), text.offsets))
        return ids.to(self.vectors.device), offsets.to(self.vectors.device)

    def state(self) -> dict[str, Tensor]:
        words = as_tensor(self.words.labels.to_pylist())
        return {"words": words, "word_vectors": self.vectors, "word_weights": self.weights}

    @classmethod
    def restored(cls, tensors: Mapping[str, Tensor]) -> "Lexicon":
        words = Vocabulary("word", pa.array(from_tensor(tensors["words"]), pa.string()))
        return cls(words, tensors["word_vectors"], tensors["word_weights"])


def _commonest(text: Words) -> pa.Array:
    if not len(text.words):
        raise DataError("The entities' names and descriptions hold no words. Give --descriptions.")
    counted = pa.Table.from_struct_array(pc.value_counts(text.words))
    order = [("counts", "descending"), ("values", "ascending")]
    return counted.sort_by(order)["values"].combine_chunks()[:_MOST_WORDS]


def _word2vec(
    ids: np.ndarray, owners: np.ndarray, counts: Tensor, seed: int, progress: bool | None
) -> Tensor:
    require_memory(16 * _DIM * len(counts) + 80 * len(ids), counts.device, "Give less text")
    epochs = min(max(_WORDS_TO_READ // len(ids), _EPOCHS[0]), _EPOCHS[1])
    plan = ShallowPlan(dim=_DIM, walks=epochs, length=_ROW, window=_WINDOW)
    words, texts = (torch.from_numpy(a[ids >= 0]).to(counts.device) for a in (ids, owners))
    with seeded(seed, counts.device):
        objective = TextSkipGram(words, texts, counts, plan)
        objective.fit(progress)
    vectors = objective.nodes.values + objective.contexts.values
    return vectors - vectors.mean(0)


class TextSkipGram(SkipGram):
    """`words` are ids end to end, and `texts` says whose each is. No window spans two texts."""

    def __init__(self, words: Tensor, texts: Tensor, counts: Tensor, plan: ShallowPlan) -> None:
        self._words, self._texts = words, texts.unique_consecutive(return_inverse=True)[1]
        rarity = _COMMON * counts.sum() / counts.clamp(min=1)
        self._chances = (rarity.sqrt() + rarity).clamp(max=1)[words]
        self._gaps = plan.window * (int(self._texts[-1]) + 1)
        places = float(self._chances.sum()) + self._gaps
        super().__init__(counts, math.ceil(places / plan.length), plan)

    def sequences(self, size: int) -> Iterator[Tensor]:
        length, device = self._plan.length, self._words.device
        kept = (torch.rand(len(self._words), device=device) < self._chances).nonzero()[:, 0]
        stream = self._words.new_full((len(kept) + self._gaps,), STOPPED)
        places = torch.arange(len(kept), device=device) + self._plan.window * self._texts[kept]
        stream[places] = self._words[kept]
        rows = pad(stream, (0, -len(stream) % length), value=STOPPED).view(-1, length)
        # The thinning varies, and the schedule counts on a fixed number of steps.
        order = torch.randperm(len(rows), device=device)[: size * self.steps_per_epoch]
        yield from rows[order].split(size)
