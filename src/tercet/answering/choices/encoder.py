"""What a graph encoder is given, and what it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tercet.answering.choices.grounding import Grounding, Statement, ground
from tercet.answering.choices.scene import CLUES, Concepts, Scene, softmax_by, sums_by
from tercet.data.graph import Names
from tercet.kernels.adjacency import Array
from tercet.language.frozen import FrozenEncoder
from tercet.language.linker import Linker
from tercet.language.verbaliser import Verbaliser
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.paths import Fact, facts_on
from tercet.links.shape import GraphShape

WIDTH = 64

_PAIRS_A_BLOCK = 4096

# The evidence for some statements, by their numbers.
Evidence = Callable[[Array], Any]


@dataclass(frozen=True)
class Sources:
    """`frozen` and `notes` hold what an encoder has learned before it met any question."""

    names: Names
    facts: Tensor
    text: FrozenEncoder
    prose: Sequence[str] = ()
    frozen: Mapping[str, Tensor] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def shape(self) -> GraphShape:
        return GraphShape(len(self.facts), len(self.names.entities), len(self.names.relations))

    @cached_property
    def index(self) -> PathIndex:
        return PathIndex(self.facts, self.shape)

    @cached_property
    def verbaliser(self) -> Verbaliser:
        return Verbaliser(self.names)

    @cached_property
    def _linker(self) -> Linker:
        return Linker.of(self.names, self.index.degrees, stems=True)

    def ground(
        self, statements: Sequence[Statement], length: int, progress: bool | None
    ) -> Grounding:
        questions = self.text.encode([one.question for one in statements])

        def likeness(rows: Array, entities: Array) -> Array:
            concepts, places = np.unique(np.append(entities, 0), return_inverse=True)
            vectors, pairs = self._vectors(concepts, progress), np.stack([rows, places[:-1]])
            blocks = torch.from_numpy(pairs).to(vectors.device).split(_PAIRS_A_BLOCK, 1)
            cosines = [(questions[a].float() * vectors[b]).sum(1) for a, b in blocks]
            return torch.cat(cosines).numpy(force=True)

        return ground(statements, self._linker, self.index, length, likeness)

    def scenes(
        self, statements: Sequence[Statement], grounding: Grounding, progress: bool | None
    ) -> Callable[[Array], Scene]:
        concepts = np.union1d(grounding.concepts, [0])
        texts = self.text.encode([text for one in statements for text in one])
        texts = texts.view(len(statements), 2, -1)
        known = Concepts(concepts, self._vectors(concepts, progress), self.index.degrees)
        return lambda rows: Scene(grounding.take(rows), known, texts[rows])

    def _vectors(self, concepts: Array, progress: bool | None) -> Tensor:
        return self.text.encode([self.verbaliser.entities[n] for n in concepts], progress)


class Exhibit(NamedTuple):
    """A path of the graph's `facts`, a sentence of prose, or a generated path."""

    kind: str
    weight: float
    facts: Sequence[Fact] = ()
    text: str = ""


class GraphEncoder(nn.Module):
    """This one uses no graph, and is the text-only baseline."""

    size = 0

    def __init__(self, sources: Sources, text_width: int) -> None:
        super().__init__()

    @staticmethod
    def pretrained(sources: Sources, seed: int, progress: bool | None) -> Sources:
        return sources

    def gather(self, statements: Sequence[Statement], progress: bool | None) -> Evidence:
        return lambda rows: None

    def forward(self, statements: Tensor, evidence: Any) -> Tensor:
        """[B, size], of statement vectors [B, WIDTH]."""
        return statements[:, :0]

    def exhibits(self, statement: Tensor, evidence: Any) -> list[Exhibit]:
        """For a batch of one."""
        return []


class Attention(nn.Module):
    """Each group's items, weighed by how they suit the group's query."""

    def __init__(self, width: int, query: int = WIDTH) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(query, WIDTH), nn.Linear(width, WIDTH)

    def weights(self, queries: Tensor, items: Tensor, groups: Tensor) -> Tensor:
        logits = (self.query(queries).index_select(0, groups) * self.key(items)).sum(1)
        return softmax_by(logits / WIDTH**0.5, groups, len(queries))

    def forward(self, queries: Tensor, items: Tensor, groups: Tensor) -> Tensor:
        return sums_by(self.weights(queries, items, groups)[:, None] * items, groups, len(queries))


class ConceptLayer(nn.Module):
    """Node vectors. A name's own vector counts for little, or it would be learned by heart."""

    def __init__(self, text_width: int) -> None:
        super().__init__()
        self.names = nn.Sequential(nn.Dropout(0.5), nn.Linear(text_width, WIDTH, bias=False))
        self.clues = nn.Linear(CLUES, WIDTH)

    def forward(self, scene: Scene) -> Tensor:
        nodes: Tensor = self.names(scene.vectors) + self.clues(scene.clues)
        return nodes.tanh()


def path_exhibits(scene: Scene, weights: Tensor) -> list[Exhibit]:
    pairs = zip(scene.paths.tolist(), weights.tolist(), strict=True)
    return [Exhibit("path", weight, facts_on(path)) for path, weight in pairs]
