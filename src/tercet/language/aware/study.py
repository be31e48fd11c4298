"""What every pretraining task draws on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from torch import Tensor, nn

from tercet.data.sentences import TextPair
from tercet.language.aware.background import Background
from tercet.language.aware.corpus import Corpus
from tercet.language.aware.encoder import Encoder
from tercet.language.aware.passages import Annotator, Passage
from tercet.language.backbone import Backbone
from tercet.training.tables import RowTable

CHARACTERS_A_TOKEN = 5


@dataclass(frozen=True)
class Study:
    """A passage has at most `tokens`. `pairs` are further tasks, of the user's."""

    encoder: Encoder
    corpus: Corpus
    background: Background | None
    tokens: int
    pairs: Mapping[str, Sequence[TextPair]] = field(default_factory=dict)

    @property
    def backbone(self) -> Backbone:
        return self.encoder.backbone

    @cached_property
    def graph(self) -> Background:
        assert self.background is not None
        return self.background

    def run(self, first: int) -> range:
        return self.corpus.run(first, CHARACTERS_A_TOKEN * self.tokens)

    def passage(self, first: int, *, linked: bool = True) -> Passage:
        linker = self.background.linker if self.background and linked else None
        return Annotator(self.backbone, linker)(self.corpus.text(self.run(first)), self.tokens)

    def pair(self, first: str, second: str, label: int) -> Passage:
        annotate = Annotator(self.backbone)
        opening = annotate(first, self.tokens // 2 + 1)
        return opening.followed_by(annotate(second, self.tokens + 1 - len(opening.ids)), label)


@dataclass(frozen=True)
class Step:
    """`firsts` are the sentences that open its passages, and `extra` is the task's embedding."""

    firsts: list[int]
    random: np.random.Generator
    extra: Tensor | None = None


class Task(nn.Module):
    """Its weights serve pretraining alone, and are not saved."""

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study = study

    def tables(self) -> list[RowTable]:
        """What it learns besides its parameters."""
        return []

    def forward(self, step: Step) -> Tensor:
        raise NotImplementedError
