"""The facts that a model has been given."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from tercet.data.graph import Names
from tercet.data.vocabulary import Ids
from tercet.links.answers import KnownAnswers
from tercet.links.shape import GraphShape


@dataclass(frozen=True)
class Knowledge:
    """`train` fitted the embeddings and `valid` did not. Neither is ever offered as new.

    Facts that Tercet itself held out have `rejoined` the evidence. A user's valid file has not.
    """

    names: Names
    train: Tensor
    valid: Tensor
    rejoined: bool = False

    @property
    def shape(self) -> GraphShape:
        return GraphShape(len(self.train), len(self.names.entities), len(self.names.relations))

    @cached_property
    def facts(self) -> Tensor:
        return torch.cat([self.train, self.valid])

    @property
    def evidence(self) -> Tensor:
        return self.facts if self.rejoined else self.train

    @property
    def withheld(self) -> Tensor:
        """The known facts that are not evidence."""
        return self.valid[:0] if self.rejoined else self.valid

    def answers(self, *more: Tensor) -> KnownAnswers:
        return KnownAnswers(torch.cat([self.train, self.valid, *more]), self.shape.entities)

    def placed(self, ids: Ids) -> Tensor:
        return torch.from_numpy(ids).to(self.train.device)
