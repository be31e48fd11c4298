"""The ten methods, each a choice of parts."""

from collections.abc import Callable
from typing import NamedTuple

from tercet.language.aware.continual import further_tasks
from tercet.language.aware.encoder import Injection
from tercet.language.aware.fusion import Fusion
from tercet.language.aware.linking import Linking
from tercet.language.aware.masked import (
    Distractors,
    EntityDenoising,
    Masked,
    NextSentence,
    SpanBoundary,
    Triples,
)
from tercet.language.aware.maskers import GraphGuided, PhrasesAndNames, Spans, Words
from tercet.language.aware.recontextualiser import Recontextualiser
from tercet.language.aware.study import Study, Task
from tercet.language.aware.tree import SentenceTree


class Method(NamedTuple):
    """`further` tasks take turns with the masked one, and a `first` is learned before all."""

    masker: type[Words] | None = None
    objective: type[Masked] = Masked
    injection: type[Injection] | None = None
    further: Callable[[Study], dict[str, Task]] | None = None
    first: type[Task] | None = None
    needs_graph: bool = True

    @property
    def links(self) -> bool:
        return bool(self.injection or (self.masker and self.masker.reads_links))

    @property
    def uses_vectors(self) -> bool:
        return bool(self.injection and self.injection.uses_vectors)

    def tasks(self, study: Study) -> dict[str, Task]:
        own: dict[str, Task] = {"masking": self.objective(study, self.masker)}
        return own | (self.further(study) if self.further else {})


METHODS = {
    "bert": Method(None, NextSentence, needs_graph=False),
    "bert-wwm": Method(Words, NextSentence, needs_graph=False),
    "ernie-baidu": Method(PhrasesAndNames, needs_graph=False),
    "ernie2": Method(PhrasesAndNames, further=further_tasks, needs_graph=False),
    "spanbert": Method(Spans, SpanBoundary, needs_graph=False),
    "glm": Method(GraphGuided, Distractors),
    "kepler": Method(None, Triples),
    "ernie-thu": Method(None, EntityDenoising, Fusion),
    "knowbert": Method(Words, injection=Recontextualiser, first=Linking),
    "k-bert": Method(Words, injection=SentenceTree),
}
