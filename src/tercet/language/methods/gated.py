"""Structure and text joined by a gate (Xu et al. 2017): TransE on e = g * s + (1 - g) * d.

s starts as a trained TransE's vector, d encodes the entity's words, and g is a learned vector for
each entity. Entities have length 1, as in TransE. In training, s is at times left out, so that d
learns to stand alone for an entity with few facts or none.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from tercet.data.texts import Texts
from tercet.kernels.rows import distinct, take_rows
from tercet.language.lexicon import Lexicon
from tercet.language.projection import named
from tercet.language.word_encoders import Passages, Style, WordEncoder
from tercet.links.chances.assessor import Assessor
from tercet.links.extras import EntityEncoder
from tercet.links.factorized import Factorized
from tercet.links.methods.job import Embeddings, Fitted, Job, fit_retriever, uncrossed
from tercet.links.models.transe import TransE
from tercet.links.scorer import Queries, all_scores
from tercet.links.text.model import Placer, TextModel
from tercet.training.checkpoints import State
from tercet.training.devices import require_memory
from tercet.training.layers import with_relations
from tercet.training.modules import ParameterTable, seeded
from tercet.training.tables import RowTable

_WORDS = 32
_TEXTS_A_BLOCK = 4096
_VIEWS_KEPT = 4
# The two models, s and g with Adam's moments, and the views.
_TABLES = 8 + _VIEWS_KEPT
_STEPS, _MOST_EPOCHS, _RATE = 800, 60, 0.003
_PACES = {"structure": 1.0, "gates": 10.0, "words": 2.0, "layers": 0.5}
# An entity with so many facts uses its own row half of the time.
_FACTS_FOR_EVEN_TRUST = 2


@dataclass(frozen=True)
class GatedModel(TextModel):
    """The embedding's table holds e, with d pooled evenly.

    Under attention, `openness` is (1 - g) over the length of e before it was made 1.
    """

    texts: Texts
    lexicon: Lexicon
    encoder: WordEncoder
    most: int
    openness: Tensor | None = None

    @cached_property
    def words(self) -> Passages:
        return Passages(*self.lexicon.ids(self.texts.whole, self.most))

    def states(self, entities: Tensor) -> Iterator[Passages]:
        """A block of entities at a time."""
        for some in entities.split(_TEXTS_A_BLOCK):
            with torch.no_grad():
                states = self.encoder.states(
                    self.words.take(some), self.lexicon.vectors.__getitem__
                )
            yield states

    @torch.no_grad()
    def described(self, entities: Tensor) -> Tensor:
        return torch.cat([self.encoder.pool(states) for states in self.states(entities)])

    def reading(self, texts: Texts) -> Self:
        return self.restored(self.state(), texts)

    def placer(self, entities: Tensor, has_facts: Tensor) -> Placer:
        rows = self.described(entities)
        return lambda table: rows

    def attach(self, assessor: Assessor) -> Assessor:
        if self.openness is None:
            return assessor
        return replace(assessor, views=RelationViews(assessor.embedding.model, self))

    def state(self) -> State:
        tensors = self.lexicon.state() | self.encoder.state_dict(prefix="encoder.")
        tensors |= {} if self.openness is None else {"openness": self.openness}
        return State(tensors, {"style": self.encoder.style, "max_tokens": self.most})

    @classmethod
    def restored(cls, state: State, texts: Texts) -> Self:
        """Entities and relations that are new to the state get text alone, and no focus."""
        (tensors, notes), relations = state, len(texts.relations)
        weights, openness = named(tensors, "encoder."), tensors.get("openness")
        dim, width = (out := weights["out.weight"]).shape
        with seeded(0, out.device):
            encoder = WordEncoder(notes["style"], width, dim, relations).to(out.device)
        encoder.load_state_dict(with_relations(weights, relations))
        if openness is not None:
            openness = pad(openness, (0, 0, 0, len(texts.names) - len(openness)), value=1)
        return cls(texts, Lexicon.restored(tensors), encoder, notes["max_tokens"], openness)


class RelationViews:
    """A `LinkScorer`: the model, with each entity's words weighed by the query's relation."""

    def __init__(self, model: Factorized, text: GatedModel) -> None:
        self._model, self._text = model, text
        self._view = lru_cache(_VIEWS_KEPT)(self._make_view)

    def score_all(self, queries: Queries) -> Iterator[Tensor]:
        table = self._model.entities.values
        scores = table.new_empty(len(queries.anchors), len(table))
        for rows, view in self._by_relation(queries):
            scores[rows] = all_scores(view, queries.take(rows))
        yield scores

    def score_own(self, queries: Queries, candidates: Tensor) -> Tensor:
        scores = torch.empty_like(candidates, dtype=torch.float32)
        for rows, view in self._by_relation(queries):
            scores[rows] = view.score_own(queries.take(rows), candidates[rows])
        return scores

    def _by_relation(self, queries: Queries) -> Iterator[tuple[Tensor, Factorized]]:
        relations = queries.relations >> 1
        for relation in relations.unique().tolist():
            yield (relations == relation).nonzero()[:, 0], self._view(relation)

    @cached_property
    def _states(self) -> list[tuple[Passages, Tensor]]:
        """With their even pooling."""
        everyone = torch.arange(len(self._model.entities), device=self._text.words.values.device)
        return [(states, self._text.encoder.pool(states)) for states in self._text.states(everyone)]

    @torch.no_grad()
    def _make_view(self, relation: int) -> Factorized:
        model, text = self._model, self._text
        assert text.openness is not None
        shifts = [text.encoder.pool(states, relation) - even for states, even in self._states]
        table = normalize(model.entities.values.addcmul(text.openness, torch.cat(shifts)))
        return model.with_entities(table)


class Gates(EntityEncoder):
    def __init__(self, model: Factorized, start: Factorized, text: GatedModel, job: Job) -> None:
        for name, table in model.relations.items():
            table.values.copy_(start.relations[name].values)
        self._target, self._text, self._relation = model.entities, text, 0
        self.structure = RowTable(start.entities.values.clone(), start.entities.bounds)
        self.gates = RowTable(torch.zeros_like(self.structure.values))
        self._words = RowTable(text.lexicon.vectors)
        tables = {"structure": self.structure, "gates": self.gates, "words": self._words}
        self.paces = {table: _PACES[name] for name, table in tables.items()}
        self.paces |= {ParameterTable(w): _PACES["layers"] for w in text.encoder.parameters()}
        degrees = job.train[:, ::2].flatten().bincount(minlength=len(self.gates))
        trust = degrees / (degrees + _FACTS_FOR_EVEN_TRUST)
        self._trust = trust.where(text.words.lengths > 0, 1)
        self.random = torch.Generator(job.device)
        self.openness = torch.empty(0)

    def prepare(self, asked: Sequence[tuple[Queries, Tensor]]) -> None:
        self._relation = int(asked[0][0].relations[0]) >> 1

    def __getitem__(self, ids: Tensor) -> Tensor:
        ids, places = distinct(ids)
        encoder, words = self._text.encoder, self._text.words.take(ids)
        described = encoder.pool(encoder.states(words, self._words.__getitem__), self._relation)
        is_kept = torch.rand(len(ids), generator=self.random, device=ids.device) < self._trust[ids]
        gates = self.gates[ids].sigmoid() * is_kept[:, None]
        return take_rows(normalize(torch.lerp(described, self.structure[ids], gates)), places)

    @property
    def shares(self) -> Tensor:
        """g, with its mean over the steps that leave s out."""
        return self.gates.values.sigmoid() * self._trust[:, None]

    @torch.no_grad()
    def write(self) -> None:
        gates = self.shares
        described = self._text.described(torch.arange(len(gates), device=gates.device))
        joined = torch.lerp(described, self.structure.values, gates)
        lengths = torch.linalg.vector_norm(joined, dim=1, keepdim=True).clamp(min=1e-12)
        self._target.values.copy_(joined / lengths)
        self.openness = (1 - gates) / lengths


def planned_gated(job: Job) -> Embeddings:
    """The TransE that is trained alone, and its continuation with text."""
    size = min(job.shape.batch_size, 512)
    epochs = min(max(math.ceil(_STEPS * size / job.shape.facts), 3), _MOST_EPOCHS)
    recipe = {"epochs": epochs, "batch_size": size, "learning_rate": _RATE}
    return [(TransE, job.settings(TransE)), (TransE, job.settings(TransE, recipe))]


def fit_gated(style: Style, job: Job) -> Fitted:
    assert job.text is not None
    alone, (_, settings) = planned_gated(job)
    lexicon = Lexicon.of(job.text, job.seed, job.device, job.progress)
    with seeded(job.seed, job.device):
        sizes = lexicon.vectors.shape[1], settings.dim, job.shape.relations
        encoder = WordEncoder(style, *sizes).to(job.device)
    text = GatedModel(job.text.texts, lexicon, encoder, job.text.max_tokens or _WORDS)
    # Attention keeps the state of every word.
    states = (style == "attention") * len(text.words.values) * lexicon.vectors.shape[1]
    numbers = _TABLES * job.shape.entities * settings.dim + 3 * lexicon.vectors.numel() + states
    require_memory(4 * numbers, job.device, "Lower --dim or --max-tokens")
    start, _ = fit_retriever(job, *alone)
    joint = replace(job, extras=job.extras._replace(is_by_relation=style == "attention"))
    learner = joint.learner(
        TransE, settings, stop=False, encoder=lambda model: Gates(model, start.model, text, job)
    )
    gates = learner.links.encoder
    assert isinstance(gates, Gates)
    # One generator for both, so that a checkpoint holds all that is random.
    gates.random = learner.links.random
    retriever, record = joint.run(learner)
    if style == "attention":
        text = replace(text, openness=gates.openness)
    assessor = text.attach(Assessor(retriever, None, job.gaps))
    figures = {"start": job.measure(start.model), "end": job.measure(assessor.scorer)}
    record["text"] = {"words": len(lexicon.words), **figures}
    return uncrossed(job, assessor, record)._replace(text=text)
