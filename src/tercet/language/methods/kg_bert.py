"""KG-BERT (Yao et al. 2020): a backbone, fine-tuned to read whole triples.

[CLS] head [SEP] relation [SEP] tail [SEP] gives the log odds of a triple, and [CLS] head [SEP]
tail [SEP] a softmax over relations. Every triple that is not a training fact may serve as false.
The paper has a model for each task, and reads the output at [CLS]. Here one model learns both,
and reads the mean output.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from tercet.data.texts import Texts
from tercet.errors import SettingError
from tercet.language.backbone import Backbone, Tokens
from tercet.language.checkpoint import Checkpoint
from tercet.language.fine_tuning import FineTuning, affordable_tokens, usual_rate
from tercet.language.projection import named
from tercet.links.chances.assessor import Assessor
from tercet.links.chances.corruptions import corrupt
from tercet.links.evidence.rules import choose_length, mine_rules
from tercet.links.methods.evidence import PLANS, mixture
from tercet.links.methods.job import Embeddings, Fitted, Job, uncrossed
from tercet.links.methods.retrievers import fit_retrievers, planned_retrievers
from tercet.links.rerank import Rerank, TripleReader
from tercet.links.text.model import PEERS, Placer, TextModel, among_peers
from tercet.training.checkpoints import State
from tercet.training.layers import as_layers, with_relations

_TOKENS, _RELATION_TOKENS = 24, 16
_TRIPLES_A_STEP, _MOST_NEGATIVES, _EPOCHS_BEFORE_MORE_NEGATIVES = 64, 5, 4
_ALIKE = 0.5
_HEAD_RATE = 2e-3
# With up to so many entities all are ranked. With more, a retriever's best are.
_ENTITIES_RANKED_IN_FULL, _SHORTLIST = 300, 50
_TRIPLES_A_BLOCK, _LOGITS_KEPT = 1 << 16, 1 << 20
_OPTIONS = ("seed", "epochs", "negatives", "batch_size", "learning_rate")


@dataclass(frozen=True)
class KGBert(TextModel, TripleReader):
    """Each of the `heads` is a matrix whose last column is the bias."""

    texts: Texts
    backbone: Backbone
    heads: Mapping[str, Tensor]
    max_tokens: int
    _logits: dict[tuple[int, ...], float] = field(default_factory=dict, init=False)

    @cached_property
    def tokens(self) -> tuple[list[list[int]], list[list[int]]]:
        """Of each entity and of each relation."""
        longest, split = self.backbone.longest - 4, self.backbone.split
        relation = min(_RELATION_TOKENS, longest // 3)
        entity = min(self.max_tokens, (longest - relation) // 2)
        return split(self.texts.whole, entity), split(self.texts.relations, relation)

    def inputs(self, rows: list[list[int]] | list[tuple[int, ...]]) -> list[Tokens]:
        """For triples, or for pairs of a head and a tail."""
        entities, relations = self.tokens
        return [
            self.backbone.joined(entities[head], *(relations[r] for r in middle), entities[tail])
            for head, *middle, tail in rows
        ]

    def logits(self, triples: Tensor) -> Tensor:
        """A triple is met from both of its ends, and by many queries, so answers are kept."""
        found: list[float] = []
        for block in triples.split(_TRIPLES_A_BLOCK):
            wanted = list(map(tuple, block.tolist()))
            kept = {triple: self._logits.get(triple) for triple in wanted}
            new = [triple for triple, logit in kept.items() if logit is None]
            vectors = self._reader.vectors(self.inputs(new)).double()
            read = dict(zip(new, affine(vectors, self.heads["truth"])[:, 0].tolist(), strict=True))
            found += [read[triple] if (old := kept[triple]) is None else old for triple in wanted]
            if len(self._logits) > _LOGITS_KEPT:
                self._logits.clear()
            self._logits.update(read)
        return torch.tensor(found, device=triples.device)

    def relation_logits(self, pairs: Tensor) -> Tensor:
        return affine(
            self._reader.vectors(self.inputs(pairs.tolist())), self.heads["relation_rows"]
        )

    @cached_property
    def _reader(self) -> Backbone:
        return self.backbone.for_reading()

    def reading(self, texts: Texts) -> Self:
        return replace(self, texts=texts, heads=with_relations(self.heads, len(texts.relations)))

    def placer(self, entities: Tensor, has_facts: Tensor) -> Placer:
        from tercet.links.text.wording import Wording  # Models without text need no SciPy.

        count = min(PEERS, int(has_facts.sum()))
        return among_peers(Wording(self.texts).peers(entities, has_facts, count))

    def attach(self, assessor: Assessor) -> Assessor:
        assert assessor.rerank is not None
        entities = len(self.texts.names)
        size = entities if entities <= _ENTITIES_RANKED_IN_FULL else _SHORTLIST
        retrieval = replace(assessor.rerank.retrieval, size=size)
        return replace(assessor, rerank=Rerank(retrieval, self, assessor.gaps))

    def state(self) -> State:
        parts = {"backbone": self.backbone.state(), "head": self.heads}
        tensors = {f"{part}.{name}": t for part, own in parts.items() for name, t in own.items()}
        return State(tensors, {"max_tokens": self.max_tokens})

    @classmethod
    def restored(cls, state: State, texts: Texts) -> Self:
        backbone = Backbone.restored(named(state.tensors, "backbone."))
        return cls(texts, backbone, named(state.tensors, "head."), **state.notes)


def affine(vectors: Tensor, head: Tensor) -> Tensor:
    return vectors @ head[:, :-1].T.to(vectors) + head[:, -1]


class _Reading:
    """Each fact with some corruptions of it, and every second fact as a pair too."""

    def __init__(self, model: KGBert, job: Job, negatives: int) -> None:
        self._model, self._index, self._negatives = model, job.index, negatives
        self.heads = as_layers(model.heads)

    def loss(self, facts: Tensor, random: np.random.Generator) -> Tensor:
        model, true, asked = self._model, facts.numpy(force=True), facts[::2]
        triples = np.concatenate([true, self._false(true.repeat(self._negatives, 0), random)])
        vectors = model.backbone.means(model.inputs(triples.tolist() + asked[:, ::2].tolist()))
        odds = affine(vectors[: len(triples)], self.heads["truth"].whole())[:, 0]
        labels = (torch.arange(len(triples), device=odds.device) < len(true)).float()
        relations = affine(vectors[len(triples) :], self.heads["relation_rows"].whole())
        truth = binary_cross_entropy_with_logits(odds, labels, reduction="sum")
        return (truth + cross_entropy(relations, asked[:, 1], reduction="sum") / 2) / len(true)

    def _false(self, facts: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """One end gives way: to an entity that has that role in the graph, or to any.

        The first kind gets one draw. More would seek out the missing facts of a dense relation.
        """
        index = self._index
        alike = corrupt(
            facts[random.random(len(facts)) < _ALIKE], index, facts[:0], random, draws=1
        )
        free = random.permutation(facts)[len(alike) :]
        ends = 2 * random.integers(2, size=len(free))
        free[np.arange(len(free)), ends] = random.integers(index.entities, size=len(free))
        return np.concatenate([alike, free[~index.holds(free)]])


def _retrieving(job: Job) -> Job:
    if idle := job.options.keys() - _OPTIONS:
        raise SettingError(
            f"{min(idle)} has no effect with kg-bert. It takes {', '.join(_OPTIONS)}."
        )
    return replace(job, options={"seed": job.seed}, effort="quick")


def planned_kg_bert(job: Job) -> Embeddings:
    return planned_retrievers(_retrieving(job))


def fit_kg_bert(job: Job) -> Fitted:
    assert job.text is not None
    checkpoint = Checkpoint.find(job.text.backbone)
    backbone, quick = Backbone.load(checkpoint, job.device), _retrieving(job)
    backbone.network.get_input_embeddings().sparse = True
    retrievers, _ = fit_retrievers(quick)
    rules = mine_rules(job.index, choose_length(job.index, PLANS["quick"].usual_walks), job.seed)
    retrieval = mixture(quick, retrievers, rules)

    rows = {"truth": 1, "relation_rows": job.shape.relations}
    heads = {
        name: torch.zeros(n, backbone.width + 1, device=job.device) for name, n in rows.items()
    }
    model = KGBert(job.text.texts, backbone, heads, job.text.max_tokens or _TOKENS)
    sample = job.train[:: len(job.train) // 2000 + 1].tolist()
    length = float(np.mean([len(tokens) for tokens in model.inputs(sample)]))
    inputs = affordable_tokens(job, backbone) / length / len(job.train)
    usual = min(max(int(inputs / _EPOCHS_BEFORE_MORE_NEGATIVES) - 1, 1), _MOST_NEGATIVES)
    negatives = job.options.get("negatives", usual)
    size = job.options.get("batch_size", max(_TRIPLES_A_STEP // (1 + negatives), 1))
    rate = job.options.get("learning_rate", usual_rate(backbone))
    reading = _Reading(model, job, negatives)
    tuning = FineTuning(job, backbone, size, length * (negatives + 1.4))
    record = tuning.run(reading.loss, rate, dict.fromkeys(reading.heads.values(), _HEAD_RATE))
    chosen = {"negatives": negatives, "batch_size": size, "learning_rate": rate}
    record["text"] = {"backbone": checkpoint.name, **chosen}

    assessor = Assessor(retrievers[0], Rerank(retrieval, None, job.gaps), job.gaps)
    return uncrossed(job, model.attach(assessor), record)._replace(text=model)
