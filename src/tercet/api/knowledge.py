"""The facts that a model has been given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tercet.data.column import Marks
from tercet.data.graph import Names
from tercet.data.side import EntityTypes
from tercet.data.texts import Texts
from tercet.data.vocabulary import Ids
from tercet.errors import SettingError
from tercet.links.answers import KnownAnswers
from tercet.links.evidence.index import PathIndex
from tercet.links.extras import Extras, FactWeights
from tercet.links.restriction import Restriction
from tercet.links.shape import GraphShape
from tercet.links.types.index import TypeIndex

MOST_CHECKS = 500


@dataclass(frozen=True)
class Knowledge:
    """`train` fitted the embeddings and `valid` did not. Neither is ever offered as new.

    Facts that Tercet itself held out have `rejoined` the evidence. A user's valid file has not.
    `checks` are those of `valid` that an update is measured on. `weights` follow `facts`.
    """

    names: Names
    train: Tensor
    valid: Tensor
    rejoined: bool = False
    checks: Tensor | None = None
    weights: Tensor | None = None
    types: EntityTypes | None = None

    @property
    def shape(self) -> GraphShape:
        return GraphShape(len(self.train), len(self.names.entities), len(self.names.relations))

    @cached_property
    def facts(self) -> Tensor:
        """Two slices of one tensor are not copied."""
        train, valid = self.train, self.valid
        is_shared = train.untyped_storage().data_ptr() == valid.untyped_storage().data_ptr()
        if is_shared and valid.storage_offset() == train.storage_offset() + train.numel():
            return train.as_strided((len(train) + len(valid), 3), (3, 1))
        return torch.cat([train, valid])

    @property
    def evidence(self) -> Tensor:
        return self.facts if self.rejoined else self.train

    @property
    def withheld(self) -> Tensor:
        """The known facts that are not evidence."""
        return self.valid[:0] if self.rejoined else self.valid

    @cached_property
    def in_use(self) -> tuple[Tensor, Tensor]:
        """Which entities have a fact or a description, and which relations a fact.

        The others have been retracted.
        """
        entities = self.facts[:, ::2].flatten().bincount(minlength=self.shape.entities)
        relations = self.facts[:, 1].bincount(minlength=self.shape.relations)
        is_described = torch.from_numpy(self.names.entities.is_described).to(entities.device)
        return (entities > 0) | is_described, relations > 0

    @property
    def texts(self) -> Texts:
        return Texts.of(self.names)

    @cached_property
    def type_index(self) -> TypeIndex | None:
        return TypeIndex(self.placed(self.types.pairs), self.shape.entities) if self.types else None

    def extras(self) -> Extras:
        weights = (
            None if self.weights is None else FactWeights(self.facts, self.weights, self.shape)
        )
        return Extras(weights, self.type_index)

    def index(self, facts: Tensor | None = None) -> PathIndex:
        """Of the evidence, or of other facts."""
        return PathIndex(self.evidence if facts is None else facts, self.shape, self.type_index)

    def answers(self, asked: Tensor) -> KnownAnswers:
        return KnownAnswers.for_ranking(asked, self.shape.entities, self.train, self.valid)

    def is_open(self, triples: Ids) -> Marks:
        """Which triples are not withheld, and have no name that has been retracted."""
        entities, relations = (marks.numpy(force=True) for marks in self.in_use)
        is_used = entities[triples[:, ::2]].all(1) & relations[triples[:, 1]]
        return np.asarray(is_used & ~self.names.among(triples, self.withheld.numpy(force=True)))

    def restriction(
        self, candidates: Ids | None = None, type_: str | None = None, typed: bool = False
    ) -> Restriction | None:
        """None where every entity may answer."""
        if (typed or type_ is not None) and self.types is None:
            raise SettingError("This model has no types. Give --types to train, or to update.")
        members = self.types.members(type_) if self.types and type_ is not None else None
        allowed = self.narrowed(self.narrowed(self.in_use[0], candidates), members)
        if not typed and allowed.all():
            return None
        return Restriction(allowed, self.type_index if typed else None, self.train)

    def narrowed(self, marks: Tensor, ids: Ids | None) -> Tensor:
        """Only the marks at these ids, if any are given."""
        if ids is None:
            return marks
        return marks & torch.zeros_like(marks).index_fill_(0, self.placed(ids), True)

    def placed(self, ids: Ids) -> Tensor:
        return torch.from_numpy(ids).to(self.train.device)
