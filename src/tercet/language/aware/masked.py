"""The masked-LM task, and the losses that methods add to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from tercet.data.texts import Texts
from tercet.language.aware.encoder import Mentions, silent
from tercet.language.aware.maskers import Words
from tercet.language.aware.passages import Link, Passage
from tercet.language.aware.study import Step, Study, Task
from tercet.language.masking import IGNORED, Units, loss_at_chosen, mask_tokens, mean_loss
from tercet.language.methods.kepler import TOKENS, TripleLoss
from tercet.language.projection import Projection
from tercet.links.defaults import resolve_settings
from tercet.links.models.transe import TransE
from tercet.links.retrieval import Retriever
from tercet.training.tables import RowTable

_OFFSETS, _OFFSET_WIDTH = 20, 64
_REPLACED, _HIDDEN = 0.05, 0.15
_NAME_TOKENS, _MOST_RANKED, _SIBLINGS = 8, 8, 0.8
_TEXTS_CENTRED, _PASSAGES_A_FACT = 64, 2


class Reading(NamedTuple):
    """A step's passages, the units chosen in each, and what the encoder made of them."""

    passages: Sequence[Passage]
    units: Sequence[Units] | None
    labels: Tensor
    states: Tensor


class Masked(Task):
    """Without a masker, tokens are chosen one by one. Subclasses add a loss."""

    def __init__(self, study: Study, masker: type[Words] | None = None) -> None:
        super().__init__(study)
        self.masker = masker(study) if masker else None
        self._is_linked = bool(study.encoder.injection or (masker and masker.reads_links))

    def forward(self, step: Step) -> Tensor:
        reading = self.read(step)
        loss = loss_at_chosen(self.study.backbone, reading.states, reading.labels)
        return loss + self.more_loss(reading, step.random)

    def read(self, step: Step) -> Reading:
        passages, units, labels, ids = self.prepare(step)
        is_chosen = (labels != IGNORED).tolist()
        shown = [
            passage._replace(links=self.shown_links(passage.links, own, step.random))
            for passage, own in zip(passages, is_chosen, strict=True)
        ]
        return Reading(passages, units, labels, self.study.encoder(shown, ids, step.extra))

    def prepare(self, step: Step) -> tuple[list[Passage], list[Units] | None, Tensor, Tensor]:
        """The passages, their units, the labels, and the ids to show."""
        random, masker = step.random, self.masker
        passages = [self.passage(first, random) for first in step.firsts]
        units: list[Units] | None = [masker(p, random) for p in passages] if masker else None
        inputs, together = [passage.ids for passage in passages], bool(masker and masker.is_spans)
        ids, _, labels = mask_tokens(self.study.backbone, inputs, random, units, together=together)
        return passages, units, labels, ids

    def passage(self, first: int, random: Generator) -> Passage:
        return self.study.passage(first, linked=self._is_linked)

    def shown_links(
        self, links: Sequence[Link], is_chosen: list[bool], random: Generator
    ) -> list[Link]:
        """A link would give away a name that is hidden."""
        return [link for link in links if not any(is_chosen[token] for token in link.tokens)]

    def more_loss(self, reading: Reading, random: Generator) -> Tensor | float:
        return 0.0


class NextSentence(Masked):
    """BERT (Devlin et al. 2019): does the second text follow the first? Half do."""

    def __init__(self, study: Study, masker: type[Words] | None) -> None:
        super().__init__(study, masker)
        self.head = silent(nn.Linear(study.backbone.width, 2))

    def passage(self, first: int, random: Generator) -> Passage:
        corpus = self.study.corpus
        document = corpus.document_of(first)
        first = max(min(first, document.stop - 2), document.start)
        follows = len(document) > 1 and random.random() < 0.5
        second = self.study.run(first + 1 if follows else corpus.elsewhere(first, random))
        return self.study.pair(corpus.sentences[first], corpus.text(second), int(follows))

    def more_loss(self, reading: Reading, random: Generator) -> Tensor:
        truth = reading.labels.new_tensor([passage.label for passage in reading.passages])
        return cross_entropy(self.head(reading.states[:, 0]), truth)


class SpanBoundary(Masked):
    """SpanBERT: each hidden token, from the two states just outside its span and its offset."""

    def __init__(self, study: Study, masker: type[Words] | None) -> None:
        super().__init__(study, masker)
        width = study.backbone.width
        self.offsets = nn.Embedding(_OFFSETS, _OFFSET_WIDTH)
        self.head = nn.Sequential(
            nn.Linear(2 * width + _OFFSET_WIDTH, width),
            nn.GELU(),
            nn.LayerNorm(width),
            silent(nn.Linear(width, width)),
        )

    def more_loss(self, reading: Reading, random: Generator) -> Tensor:
        places = [
            (row, token, span.start - 1, span.stop, min(token - span.start, _OFFSETS - 1))
            for row, spans in enumerate(reading.units or ())
            for span in spans
            for token in span
        ]
        rows, tokens, before, after, offsets = reading.labels.new_tensor(places).view(-1, 5).T
        clues = reading.states[rows, before], reading.states[rows, after], self.offsets(offsets)
        # The masked-LM head is the second layer of this one.
        logits = self.study.backbone.logits(self.head(torch.cat(clues, 1)))
        return mean_loss(logits, reading.labels[rows, tokens])


class Distractors(Masked):
    """GLM: a hidden concept's span must prefer its name to a distractor's, by a margin of 1."""

    def __init__(self, study: Study, masker: type[Words] | None) -> None:
        super().__init__(study, masker)
        self.form = silent(nn.Linear(study.backbone.width, study.backbone.width, bias=False))

    def more_loss(self, reading: Reading, random: Generator) -> Tensor | float:
        spans: list[Tensor] = []
        entities: list[int] = []
        backbone = self.study.backbone
        for passage, units, states in zip(
            reading.passages, reading.units or (), reading.states, strict=True
        ):
            named = {link.entities[0] for link in passage.links}
            for link in passage.links:
                if link.tokens in units and len(spans) < _MOST_RANKED:
                    spans.append(states[link.tokens.start : link.tokens.stop].mean(0))
                    entities += link.entities[0], self.distractor(link.entities[0], named, random)
        if not spans:
            return 0.0
        names = [self.study.graph.verbaliser.entities[entity] for entity in entities]
        true, false = (
            backbone.means(backbone.inputs(names, _NAME_TOKENS)).view(len(spans), 2, -1).unbind(1)
        )
        leads: Tensor = (self.form(torch.stack(spans)) * (true - false)).sum(
            1
        ) / backbone.width**0.5
        return (1 - leads).relu().mean()

    def distractor(self, entity: int, named: set[int], random: Generator) -> int:
        """Mostly a sibling: it has the same relation to a concept, if possible one in the text."""
        graph = self.study.graph
        arrays, edges = graph.index.arrays, graph.edges_of(np.array([entity]))
        edges = edges[graph.index.run_sizes[arrays.way_back[edges]] > 1]
        inside = edges[np.isin(arrays.end[edges], list(named))]
        if len(edges) and random.random() < _SIBLINGS:
            run = arrays.way_back[random.choice(inside if len(inside) else edges)]
            siblings = arrays.end[slice(*arrays.first_edge[run : run + 2])]
            return int(random.choice(siblings[siblings != entity]))
        count = graph.index.entities
        return (entity + 1 + int(random.integers(max(count - 1, 1)))) % count


class EntityDenoising(Masked):
    """ERNIE-thu: 5% of the links are replaced and 15% hidden. Each mention must then pick its
    entity among those of the batch."""

    def __init__(self, study: Study, masker: type[Words] | None) -> None:
        super().__init__(study, masker)
        assert study.graph.vectors is not None
        self._vectors = study.graph.vectors
        self.head = silent(nn.Linear(study.backbone.width, self._vectors.shape[1]))

    def shown_links(
        self, links: Sequence[Link], is_chosen: list[bool], random: Generator
    ) -> list[Link]:
        fates, others = (
            random.random(len(links)),
            random.integers(len(self._vectors), size=len(links)),
        )
        return [
            Link(link.tokens, (int(other),), (1.0,)) if fate < _REPLACED else link
            for link, fate, other in zip(links, fates, others, strict=True)
            if fate < 1 - _HIDDEN
        ]

    def more_loss(self, reading: Reading, random: Generator) -> Tensor | float:
        if not any(links := [passage.links for passage in reading.passages]):
            return 0.0
        mentions = Mentions.of(links, reading.states.shape[1], reading.states.device)
        entities, truth = mentions.entities[..., 0][mentions.is_link].unique(return_inverse=True)
        guesses = self.head(mentions.means(reading.states)[mentions.is_link])
        return cross_entropy(guesses @ self._vectors[entities].T / guesses.shape[1] ** 0.5, truth)


class Triples(Masked):
    """KEPLER: the TransE loss of a few facts, whose ends are the encodings of their texts."""

    def __init__(self, study: Study, masker: type[Words] | None) -> None:
        super().__init__(study, masker)
        graph, backbone = study.graph, study.backbone
        self._texts = Texts.of(graph.names).whole
        settings = resolve_settings(TransE, graph.shape, {"loss": "adversarial"})
        # No entity has a vector of its own.
        shape = graph.shape._replace(entities=1)
        self._transe = TransE.create(shape, settings.dim, settings.reciprocal, 0, backbone.device)
        self._loss = TripleLoss(Retriever(self._transe, settings), graph.index)
        some = self._texts[:: len(self._texts) // _TEXTS_CENTRED + 1]
        self.projection = Projection(
            backbone.vectors(backbone.inputs(some, TOKENS)).mean(0), settings.dim, 0
        )

    def tables(self) -> list[RowTable]:
        return list(self._transe.relations.values())

    def more_loss(self, reading: Reading, random: Generator) -> Tensor:
        facts, backbone = self.study.graph.facts, self.study.backbone
        rows = random.integers(len(facts), size=len(reading.passages) // _PASSAGES_A_FACT + 2)
        entities = facts[rows][:, ::2].unique()
        inputs = backbone.inputs([self._texts[entity] for entity in entities.tolist()], TOKENS)
        return self._loss(entities, self.projection(backbone.means(inputs)))
