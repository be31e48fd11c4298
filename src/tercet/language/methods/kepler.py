"""KEPLER (Wang et al. 2021): one encoder, with masked-LM and TransE losses on descriptions.

An entity's vector is a linear map of its text's encoding, so no entity has weights of its own.
The map and the relations are first fitted on the encoder as it comes, which is cheap. Then all
learn together. A step encodes the ends of a few facts once, and uses every fact among them, with
the other encoded entities as negatives. Last, the map and the relations are fitted once more, on
all entities at once.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tercet.data.texts import Texts
from tercet.kernels.rows import take_rows
from tercet.language.backbone import Backbone
from tercet.language.checkpoint import Checkpoint
from tercet.language.fine_tuning import FineTuning, usual_rate
from tercet.language.masking import masked_loss
from tercet.language.projection import Projection, fit_projection, named
from tercet.links.answers import KnownAnswers
from tercet.links.evidence.index import PathIndex, spread
from tercet.links.losses import ranking_loss
from tercet.links.methods.job import Embeddings, Fitted, Job, Record, embedding_alone
from tercet.links.models.transe import TransE
from tercet.links.retrieval import Retriever
from tercet.links.scorer import Queries
from tercet.links.text.model import Placer, TextModel
from tercet.training.checkpoints import State
from tercet.training.modules import ParameterTable

TOKENS = 32
_FACTS_A_STEP, _MASKED_TEXTS = 32, 6
_HEAD_RATE = 3e-4
_ENCODER_PACE, _SHARE_OF_WORK = 0.4, 0.5


@dataclass(frozen=True)
class Kepler(TextModel):
    """The embedding's table holds what this gives for each entity's text."""

    texts: Texts
    state_of_backbone: Backbone | dict[str, Tensor]
    projection: Projection
    max_tokens: int

    fixes_vectors = True

    @cached_property
    def backbone(self) -> Backbone:
        """A saved one is only built when there is new text to read."""
        given = self.state_of_backbone
        return given if isinstance(given, Backbone) else Backbone.restored(given)

    @torch.no_grad()
    def vectors(self, texts: Texts) -> Tensor:
        return normalize(self.projection(_encode(self.backbone, texts, self.max_tokens)))

    def reading(self, texts: Texts) -> Self:
        return replace(self, texts=texts, state_of_backbone=self.backbone)

    def placer(self, entities: Tensor, has_facts: Tensor) -> Placer:
        rows = self.vectors(self.texts.take(entities.tolist()))
        return lambda table: rows

    def state(self) -> State:
        tensors = {f"backbone.{name}": t for name, t in self.backbone.state().items()}
        return State(tensors | self.projection.state(), {"max_tokens": self.max_tokens})

    @classmethod
    def restored(cls, state: State, texts: Texts) -> Self:
        parts = named(state.tensors, "backbone."), Projection.restored(state.tensors)
        return cls(texts, *parts, **state.notes)


def _encode(backbone: Backbone, texts: Texts, most: int) -> Tensor:
    return backbone.for_reading().vectors(backbone.inputs(texts.whole, most))


class TripleLoss:
    """The mean TransE loss of the facts among some sorted entities, asked from both ends."""

    def __init__(self, retriever: Retriever, index: PathIndex) -> None:
        self._retriever, self._index = retriever, index
        self._known = KnownAnswers(index.facts, index.entities)

    def __call__(self, entities: Tensor, vectors: Tensor) -> Tensor:
        vectors, transe = normalize(vectors), self._retriever.model
        queries, targets = self._facts_among(entities)
        relations = transe.relations_of(queries.relations)
        asked = transe.query(take_rows(vectors, queries.anchors), relations)
        scores = transe.compare(asked, relations, vectors, None)
        is_answer = self._known.mark(queries._replace(anchors=entities[queries.anchors]), entities)
        positives = scores.gather(1, targets[:, None])
        return ranking_loss(self._retriever.settings, positives, scores, is_answer) / len(scores)

    def _facts_among(self, entities: Tensor) -> tuple[Queries, Tensor]:
        """With positions in `entities` for ids."""
        arrays, ids = self._index.arrays, entities.numpy(force=True)
        anchors, edges = spread(*self._index.edges_of(entities, None))
        is_inside = np.isin(arrays.end[edges], ids)
        edges = edges[is_inside]
        relations = arrays.relation[arrays.way_back[edges]] ^ 1
        columns = np.stack([anchors[is_inside], relations, np.searchsorted(ids, arrays.end[edges])])
        starts, directed, ends = torch.from_numpy(columns).to(entities.device)
        return Queries(starts, directed), ends


class JointLoss:
    def __init__(self, model: Kepler, retriever: Retriever, index: PathIndex) -> None:
        self._model, self._triples = model, TripleLoss(retriever, index)
        self.inputs = model.backbone.inputs(model.texts.whole, model.max_tokens)

    def __call__(self, facts: Tensor, random: np.random.Generator) -> Tensor:
        chosen = random.integers(len(self.inputs), size=_MASKED_TEXTS)
        masked = masked_loss(self._model.backbone, [self.inputs[i] for i in chosen], random)
        return self.of_triples(facts[:, ::2].unique()) + masked

    def of_triples(self, entities: Tensor) -> Tensor:
        encoded = self._model.backbone.means([self.inputs[i] for i in entities.tolist()])
        return self._triples(entities, self._model.projection(encoded))


def planned_kepler(job: Job) -> Embeddings:
    """`epochs`, `batch_size` and `learning_rate` are the fine-tuning's, and not this one's."""
    tuned = ("epochs", "batch_size", "learning_rate")
    options = {name: value for name, value in job.options.items() if name not in tuned}
    options = {"loss": "adversarial"} | options
    recipe = {"learning_rate": 0.003, "relation_rate": 3.0, "epochs": job.shape.epochs(20)}
    return [(TransE, replace(job, options=options).settings(TransE, recipe))]


def fit_kepler(job: Job) -> Fitted:
    assert job.text is not None
    checkpoint = Checkpoint.find(job.text.backbone)
    backbone, has_head = Backbone.load_for_masking(checkpoint, job.device)
    texts, most = job.text.texts, job.text.max_tokens or TOKENS

    def fit_on_encodings() -> tuple[Kepler, Retriever]:
        inputs = _encode(backbone, texts, most)
        projection, retriever, _ = fit_projection(job, *planned_kepler(job)[0], inputs, units=0)
        return Kepler(texts, backbone, projection, most), retriever

    first, start = fit_on_encodings()
    report: Record = {"backbone": checkpoint.name, "trained_head": has_head}
    report["start"] = job.measure(start.model)
    record = _fine_tune(job, first, start) | {"text": report}
    model, retriever = fit_on_encodings()
    report["end"] = job.measure(retriever.model)
    return embedding_alone(job, retriever, record)._replace(text=model)


def _fine_tune(job: Job, model: Kepler, retriever: Retriever) -> Record:
    loss, size = (
        JointLoss(model, retriever, job.index),
        job.options.get("batch_size", _FACTS_A_STEP),
    )
    tokens = float(np.mean([len(one) for one in loss.inputs])) * (2 + _MASKED_TEXTS / size)
    rate = job.options.get("learning_rate", _ENCODER_PACE * usual_rate(model.backbone))
    heads = *map(ParameterTable, model.projection.parameters()), *retriever.model.relations.values()
    tuning = FineTuning(job, model.backbone, size, tokens, _SHARE_OF_WORK)
    return tuning.run(loss, rate, dict.fromkeys(heads, _HEAD_RATE))
