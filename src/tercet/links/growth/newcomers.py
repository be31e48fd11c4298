"""Giving a model entities that have text and no facts."""

from dataclasses import replace

import torch
from torch.nn.functional import pad

from tercet.data.texts import Texts
from tercet.kernels.updates import within_bounds
from tercet.links.chances.assessor import Assessor
from tercet.links.evidence.index import PathIndex
from tercet.links.gaps import Gaps
from tercet.links.predictor import Predictor
from tercet.links.retrieval import Retriever
from tercet.links.text.model import TextModel


class Admission:
    """`index` has the old model's evidence, with room for every entity of `texts`."""

    def __init__(self, old: TextModel, texts: Texts, index: PathIndex) -> None:
        self.text, self._index = old.reading(texts), index
        has_facts = torch.from_numpy(index.degrees > 0).to(index.facts.device)
        changed = index.facts.new_tensor(texts.changed_since(old.texts))
        self._placed = changed if old.fixes_vectors else changed[~has_facts[changed]]
        self._placer = self.text.placer(self._placed, has_facts) if len(self._placed) else None
        self._widened: dict[int, Retriever] = {}

    def predictor(self, old: Predictor) -> Predictor:
        return replace(old, assessor=self.assessor(old.assessor), text=self.text)

    def assessor(self, old: Assessor) -> Assessor:
        retrievers = [self._retriever(one) for one in old.retrievers]
        gaps, rerank = Gaps(old.gaps.weights, self._index), old.rerank
        if rerank is not None:
            retrieval = replace(rerank.retrieval, retrievers=retrievers, index=self._index)
            rerank = rerank.using(retrieval, gaps)
        return self.text.attach(Assessor(retrievers[0], rerank, gaps))

    def _retriever(self, old: Retriever) -> Retriever:
        """The folds of a model share their retrievers."""
        if self._placer is None:
            return old
        if id(old) not in self._widened:
            model = old.model
            table = pad(
                model.entities.values, (0, 0, 0, self._index.entities - len(model.entities))
            )
            table[self._placed] = within_bounds(self._placer(table), model.entities.bounds)
            self._widened[id(old)] = Retriever(model.with_entities(table), old.settings)
        return self._widened[id(old)]
