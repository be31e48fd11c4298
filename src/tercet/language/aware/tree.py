"""K-BERT (Liu et al. 2020): facts branch off the mentions of a sentence. It has no weights.

A branch reads "relation tail". Its positions go on from its mention's last; it sees itself and
its mention, and only the mention sees it. Order in the input then plays no part, so the branches
are put after the sentence, whose tokens keep their places.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, zip_longest

import numpy as np
import torch
from torch import Tensor

from tercet.errors import SettingError
from tercet.language.aware.background import Background
from tercet.language.aware.encoder import Hooks, Injection, Links, run_hooked
from tercet.language.aware.passages import Link
from tercet.language.backbone import Backbone

_BRANCHES, _TOKENS_A_BRANCH, _TOKENS_A_TREE = 12, 12, 64

Branch = tuple[range, list[int]]


class SentenceTree(Injection):
    uses_vectors = False

    def __init__(self, backbone: Backbone, background: Background) -> None:
        super().__init__(backbone, background)
        _require_soft_positions(backbone)
        self._split, self._padding = backbone.split, backbone.marks.padding
        self._branches_of = lru_cache(1 << 16)(self._find_branches)

    def forward(self, ids: Tensor, is_token: Tensor, links: Links) -> Hooks:
        trees, (rows, length) = list(map(self._tree, links)), ids.shape
        total = length + max(sum(len(tokens) for _, tokens in tree) for tree in trees)
        grown = np.full((rows, total), self._padding)
        positions = np.tile(np.arange(total), (rows, 1))
        visible = np.tile(np.eye(total, dtype=bool), (rows, 1, 1))
        visible[:, :length, :length] = is_token.numpy(force=True)[:, None]
        for row, tree in enumerate(trees):
            own = slice(length, length)
            for mention, tokens in tree:
                own, stem = (
                    slice(own.stop, own.stop + len(tokens)),
                    slice(mention.start, mention.stop),
                )
                grown[row, own], positions[row, own] = tokens, mention.stop + np.arange(len(tokens))
                visible[row, own, own] = visible[row, own, stem] = visible[row, stem, own] = True
        more, sight, places = (
            torch.from_numpy(a).to(ids.device) for a in (grown, visible, positions)
        )
        return Hooks(torch.cat([ids, more[:, length:]], 1), sight, places)

    def _tree(self, links: Sequence[Link]) -> list[Branch]:
        """The mentions take turns, while there is room."""
        offers = ([(k.tokens, b) for b in self._branches_of(k.entities[0])] for k in links)
        tree, room = [], _TOKENS_A_TREE
        for branch in filter(None, chain.from_iterable(zip_longest(*offers))):
            if len(branch[1]) <= room:
                tree.append(branch)
                room -= len(branch[1])
        return tree

    def _find_branches(self, entity: int) -> list[list[int]]:
        """A fact of each relation, the commonest first, and then a second of each, and so on."""
        index, words = self.background.index, self.background.verbaliser
        arrays, holders = index.arrays, index.holders[1]
        runs = np.arange(*arrays.first_run[entity : entity + 2])
        facts = []
        for run in runs[arrays.relation[runs] % 2 == 0]:
            tails, directed = (
                arrays.end[slice(*arrays.first_edge[run : run + 2])],
                arrays.relation[run],
            )
            known = tails[np.argsort(-index.degrees[tails], kind="stable")[:_BRANCHES]]
            facts += [(n, -holders[directed], directed >> 1, tail) for n, tail in enumerate(known)]
        texts = [
            f" {words.relations[r]} {words.entities[t]}" for *_, r, t in sorted(facts)[:_BRANCHES]
        ]
        return self._split(texts, _TOKENS_A_BRANCH)


@torch.no_grad()
def _require_soft_positions(backbone: Backbone) -> None:
    """A hidden token must change nothing, wherever it stands."""
    ids = torch.tensor([backbone.joined([backbone.marks.stop])], device=backbone.device)
    plain = run_hooked(backbone, Hooks(ids[:, ::2], torch.ones_like(ids[:, ::2]).bool()))
    visible = ids.new_tensor([[[1, 0, 1]] * 3]).bool()
    try:
        grown = run_hooked(backbone, Hooks(ids, visible, ids.new_tensor([[0, 1, 1]])))
        if torch.allclose(grown[:, ::2], plain, atol=1e-3):
            return
    except (RuntimeError, TypeError, ValueError):
        pass
    raise SettingError(
        f"K-BERT sets each token's position and view, which a {backbone.network.config.model_type} "
        "model does not follow. Give --backbone a BERT, DistilBERT or RoBERTa."
    )
