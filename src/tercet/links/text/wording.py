"""The words that entities' names and descriptions have in common."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from scipy import sparse
from torch import Tensor

from tercet.data.texts import Texts, Words
from tercet.kernels.adjacency import Array

Bags = Any

_NAME_WORDS, _DESCRIPTION_WORDS = 16, 256
# Words that begin alike count as one, which joins most inflected forms in many languages.
_STEM, _LONG_STEM = 4, 7
# A mention this many words into a description counts half as early as one at its start.
_EARLY = 5
# A word in more texts than this proposes no candidates, which bounds the work for a query.
_MOST_TEXTS_TO_LEAD = 2000
_FAINT_LEADS = 0.1


class Wording:
    """Sparse rows of word weights, by entity. A rare word weighs more."""

    def __init__(self, texts: Texts) -> None:
        names = Words.of(texts.names, _NAME_WORDS)
        descriptions = Words.of(texts.descriptions, _DESCRIPTION_WORDS)
        named, told = _bags(_LONG_STEM, names, descriptions)
        early = 1 / (1 + (told.data - 1) / _EARLY)
        self._early = sparse.csr_array((early, told.indices, told.indptr), told.shape)
        named, self._told = named.sign(), told.sign()
        either = (named + self._told).sign()
        counts = either.sum(0)
        rarity = np.log((len(texts.names) + 1) / (counts + 0.5)).astype(np.float32)
        self._names, self._whole = _scaled(named, rarity, 1), _scaled(either, rarity, 2)
        (stems,) = _bags(_STEM, names)
        self._stems = _scaled(stems.sign(), np.ones(stems.shape[1], np.float32), 2)
        self._leads = sparse.diags_array((counts <= _MOST_TEXTS_TO_LEAD).astype(np.float32))
        self._by_name, self._by_mention = self._names.T.tocsr(), self._told.T.tocsr()

    def features(self, anchors: Tensor, candidates: Tensor) -> Tensor:
        """[B, K, 8]: how much of each one's name the other's text has, how early, and overlap."""
        rows = anchors.numpy(force=True).repeat(candidates.shape[1])
        others = candidates.flatten().numpy(force=True)
        columns = []
        for first, second in ((rows, others), (others, rows)):
            names = self._names[first]
            bags = self._told[second], self._early[second], self._names[second].sign()
            columns += [names.multiply(bag).sum(1) for bag in bags]
        columns += [bag[rows].multiply(bag[others]).sum(1) for bag in (self._whole, self._stems)]
        found = torch.from_numpy(np.stack(columns, 1)).float().to(candidates.device)
        return found.view(*candidates.shape, -1)

    def mentions(self, anchors: Tensor, known: tuple[Tensor, Tensor]) -> Tensor:
        """[B, entities] shares for those that an anchor's text names, or whose text names it."""
        rows = anchors.numpy(force=True)
        named = (self._told[rows] @ self._leads @ self._by_name).power(4)
        naming = (self._names[rows] @ self._leads @ self._by_mention).power(4)
        shares = torch.zeros(named.shape, device=anchors.device)
        for leads in (named, naming):
            leads = sparse.diags_array(0.5 / (leads.sum(1) + _FAINT_LEADS)) @ leads
            shares += torch.from_numpy(leads.toarray()).to(shares)
        shares[known] = 0
        return shares

    def peers(self, entities: Tensor, among: Tensor, count: int) -> Tensor:
        """[n, count]: for each entity, those marked in `among` with the most words in common."""
        by_word, found = (self._whole @ self._leads).T.tocsr(), []
        for some in entities.split(256):
            overlap = torch.from_numpy((self._whole[some.numpy(force=True)] @ by_word).toarray())
            found.append(overlap.to(among.device).masked_fill_(~among, -1).topk(count).indices)
        return torch.cat(found)


def _bags(stem: int, *parts: Words) -> list[Bags]:
    """Over one vocabulary of stems. An entry is where the stem first comes, counted from 1."""
    stems = pc.utf8_slice_codeunits(pa.concat_arrays([part.words for part in parts]), 0, stem)
    coded = stems.dictionary_encode()
    width, bags = len(coded.dictionary) + 1, []
    stops = np.cumsum([len(part.words) for part in parts])[:-1]
    for part, codes in zip(parts, np.split(coded.indices.to_numpy(), stops), strict=True):
        keys, firsts = np.unique(part.owners * width + codes, return_index=True)
        places = (part.places[firsts] + 1).astype(np.float32)
        shape = len(part.offsets) - 1, width
        bags.append(sparse.csr_array((places, np.divmod(keys, width)), shape))
    return bags


def _scaled(bags: Bags, weights: Array, norm: int) -> Bags:
    """With each word weighted, and then each row of length 1 in that norm."""
    weighted = bags @ sparse.diags_array(weights)
    lengths = weighted.power(norm).sum(1) ** (1 / norm)
    return (sparse.diags_array(1 / lengths.clip(min=1e-9)) @ weighted).tocsr().sorted_indices()
