"""The loss of a factorized model on batches of facts."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import pad

from tercet.kernels.rows import distinct, take_rows
from tercet.kernels.softmax import softmax_loss
from tercet.links.comparators import NegatedRoot, dot
from tercet.links.encoder import GraphEncoder
from tercet.links.extras import NO_EXTRAS, EntityEncoder, Extras
from tercet.links.factorized import Factorized
from tercet.links.losses import ranking_loss
from tercet.links.models import MODELS
from tercet.links.negatives import Batch, OwnBatch, RelationBatch, Sampler, SharedBatch
from tercet.links.penalties import UsedVectors, penalty
from tercet.links.relations import Relations
from tercet.links.scorer import Queries
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape
from tercet.links.types.encoder import TypeEncoder
from tercet.training.shards import ShardedTable

# Rivals in the relation-prediction loss, where scoring all relations is not one small product.
_SAMPLED_RELATIONS = 8
_MOST_RELATIONS_SCORED = 1024


class LinkObjective:
    """Entities' vectors come from the `encoder`, if one is given or the options call for one."""

    def __init__(
        self,
        model: Factorized,
        facts: Tensor,
        shape: GraphShape,
        settings: Settings,
        extras: Extras = NO_EXTRAS,
        encoder: EntityEncoder | None = None,
    ) -> None:
        self._model, self._settings, self._shape = model, settings, shape
        self._sampler = Sampler(facts, shape, settings, extras, model.entities.team)
        self._log_rates = extras.log_rates if settings.loss == "softmax" else None
        self.random = self._sampler.random
        self.steps_per_epoch, self.encoder = self._sampler.steps, encoder
        if encoder is None:
            types = extras.types and TypeEncoder(model.entities, extras.types, facts, self.random)
            self.encoder = types or None
            if settings.encoder != "none":
                self.encoder = GraphEncoder(
                    model.entities, types or None, facts, shape, settings, self.random
                )
        self._entities = self.encoder or model.entities

    @property
    def is_fixed(self) -> bool:
        """Whether batches of one shape always run the same kernels. A user's model may not."""
        is_plain = self.encoder is None or isinstance(self.encoder, TypeEncoder)
        is_plain &= not self._model.entities.team.is_joined
        return is_plain and type(self._model) in MODELS.values()

    def batches(self) -> Iterator[list[Batch]]:
        return self._sampler.epoch()

    def loss(self, batch: list[Batch]) -> Tensor:
        if self.encoder:
            self.encoder.prepare([_asked(part) for part in batch])
        if isinstance(table := self._entities, ShardedTable):
            nothing = table.values.new_empty(0, dtype=torch.long)
            table.fetch(
                torch.cat([nothing, *(ids for part in batch for ids in _entities_of(part))])
            )
        if not batch:
            return self._model.entities.values.new_zeros(()).requires_grad_()
        terms = [term for part in batch for term in self._terms(part)]
        return sum(terms[1:], terms[0])

    def _terms(self, batch: Batch) -> Iterator[Tensor]:
        model, settings = self._model, self._settings
        if isinstance(batch, RelationBatch):
            scores = self._score_relations(batch)
            yield ranking_loss(settings, scores[:, :1], scores[:, 1:], batch.skipped)
        queries, targets = _asked(batch)
        anchors = self._entities[queries.anchors]
        relations = model.relations_of(queries.relations)
        used = UsedVectors(anchors, relations, model.query(anchors, relations), None)
        if isinstance(batch, SharedBatch):
            yield self._shared_loss(batch, used)
        elif isinstance(batch, OwnBatch):
            yield self._own_loss(batch, used)
        if settings.penalty != "none":
            if not isinstance(batch, SharedBatch):
                used = used._replace(targets=self._entities[targets])
            yield penalty(model, settings, used)
        if settings.relation_loss:
            yield settings.relation_loss * self._relation_loss(queries, targets)

    def _compare(
        self, queries: Tensor, relations: Relations, candidates: Tensor, index: Tensor | None
    ) -> Tensor:
        scores = self._model.compare(queries, relations, candidates, index)
        if self._model.is_squared and self._settings.loss == "softmax":
            return NegatedRoot.of(-scores)
        return scores

    def _shared_loss(self, batch: SharedBatch, used: UsedVectors) -> Tensor:
        count, anchors = len(batch.targets), batch.queries.anchors
        itself = torch.arange(count, device=anchors.device)[:, None]
        index = itself.roll(count // 2, 0)
        if batch.correction is not None:
            index = torch.cat([index, itself], 1)
        rivals = self._entities[batch.negatives]
        negatives = self._compare(used.queries, used.relations, rivals, None)
        leading = self._compare(used.queries, used.relations, used.anchors, index)
        if self._log_rates is not None:
            # An answer that the sample favours is expected to lead, and earns nothing by that.
            rates = self._log_rates / self._settings.scale
            negatives = negatives + rates[anchors, None].maximum(rates[batch.negatives])
            leading = leading + rates[anchors, None].maximum(rates[anchors[index]])
        if batch.correction is None:
            return ranking_loss(self._settings, leading, negatives, batch.skipped)
        offsets, anchor_skipped = batch.correction
        leading = leading.masked_fill(pad(anchor_skipped, (1, 0)), -torch.inf)
        return softmax_loss(leading, negatives, batch.skipped, offsets, self._settings.scale)

    def _own_loss(self, batch: OwnBatch, used: UsedVectors) -> Tensor:
        ids, index = distinct(batch.candidates, self._shape.entities)
        scores = self._compare(used.queries, used.relations, self._entities[ids], index)
        positives, negatives = scores.split([1, index.shape[1] - 1], 1)
        return ranking_loss(self._settings, positives, negatives, batch.skipped)

    def _score_relations(self, batch: RelationBatch) -> Tensor:
        model = self._model
        count, width = batch.relations.shape
        facts = torch.arange(count * width, device=batch.targets.device) // width
        relations = model.relations_of(batch.relations.flatten())
        queries = model.query(take_rows(self._entities[batch.anchors], facts), relations)
        scores = self._compare(queries, relations, self._entities[batch.targets], facts[:, None])
        return scores.view(count, width)

    def _relation_loss(self, queries: Queries, targets: Tensor) -> Tensor:
        """The softmax loss of each fact's relation among others (Chen et al. 2021)."""
        if self._model.is_linear and self._shape.relations <= _MOST_RELATIONS_SCORED:
            every = torch.arange(2 * self._shape.relations, device=targets.device)
            positives, negatives = self._score_every_relation(queries, targets, every)
            skipped = every == queries.relations[:, None]
        else:
            batch = self._sampler.corrupt_relations(queries, targets, _SAMPLED_RELATIONS)
            scores = self._score_relations(batch)
            positives, negatives, skipped = scores[:, :1], scores[:, 1:], batch.skipped
        offsets = negatives.new_zeros(negatives.shape[1])
        return softmax_loss(positives, negatives, skipped, offsets, self._settings.scale)

    def _score_every_relation(
        self, queries: Queries, targets: Tensor, every: Tensor
    ) -> tuple[Tensor, Tensor]:
        """A linear score is the relation's vector times the score's gradient with respect to it."""
        model = self._model
        (name,) = model.relations
        vectors = model.relations_of(every)[name]
        probe = vectors.new_zeros(len(targets), vectors.shape[1]).requires_grad_()
        probed = model.query(self._entities[queries.anchors], Relations.of_rows({name: probe}))
        (slopes,) = torch.autograd.grad(probed, probe, self._entities[targets], create_graph=True)
        positives = dot(slopes, vectors, queries.relations[:, None])
        return positives, dot(slopes, vectors, None)


def _asked(batch: Batch) -> tuple[Queries, Tensor]:
    """The batch's true facts, as queries and their answers."""
    if isinstance(batch, RelationBatch):
        return Queries(batch.anchors, batch.relations[:, 0]), batch.targets
    return batch.queries, batch.candidates[:, 0] if isinstance(batch, OwnBatch) else batch.targets


def _entities_of(batch: Batch) -> tuple[Tensor, Tensor]:
    if isinstance(batch, RelationBatch):
        return batch.anchors, batch.targets
    rivals = batch.candidates.flatten() if isinstance(batch, OwnBatch) else batch.negatives
    return batch.queries.anchors, rivals
