"""PG (Wang et al. 2020): generated paths, beside a relation network over the stored ones."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tercet.answering.choices.encoder import (
    WIDTH,
    Attention,
    Evidence,
    Exhibit,
    GraphEncoder,
    Sources,
)
from tercet.answering.choices.grounding import Statement
from tercet.answering.choices.path_writer import Pair, PathWriter
from tercet.answering.choices.relation_network import RelationNetwork
from tercet.answering.choices.scene import Scene
from tercet.kernels.adjacency import Array
from tercet.language.adapters import Adapter
from tercet.language.checkpoint import Checkpoint
from tercet.language.decoder import Decoder

GENERATOR = "distilbert/distilgpt2"

_PAIRS = 2


class Paths(NamedTuple):
    """`states` [B, pairs, width] are of the paths written for the `pairs`, whose tokens follow."""

    stored: Scene
    states: Tensor
    pairs: list[Pair]
    tokens: list[bytes]


def _decoder(sources: Sources) -> Decoder:
    checkpoint = Checkpoint.find(sources.notes["generator"], sources.notes.get("fingerprint"))
    return Decoder(checkpoint, sources.facts.device)


class PathGenerator(GraphEncoder):
    size = 2 * WIDTH

    def __init__(self, sources: Sources, text_width: int) -> None:
        super().__init__(sources, text_width)
        self.sources, self.stored = sources, RelationNetwork(sources, text_width)
        width = sources.notes["width"]
        self.paths = nn.Sequential(
            nn.BatchNorm1d(width, affine=False), nn.Dropout(0.3), nn.Linear(width, WIDTH), nn.GELU()
        )
        self.attention = Attention(WIDTH)

    @staticmethod
    def pretrained(sources: Sources, seed: int, progress: bool | None) -> Sources:
        decoder = _decoder(replace(sources, notes={"generator": GENERATOR, **sources.notes}))
        writer = PathWriter.fit(decoder, sources.verbaliser, sources.index, progress)
        found, width = decoder.checkpoint, decoder.head.shape[1]
        notes = {"generator": found.name, "fingerprint": found.fingerprint, "width": width}
        return replace(sources, frozen=writer.adapter.state_dict(), notes=notes)

    @cached_property
    def writer(self) -> PathWriter:
        """It is no part of this module, so questions never train it."""
        adapter = Adapter.restored(self.sources.frozen)
        return PathWriter(_decoder(self.sources), self.sources.verbaliser, adapter)

    def gather(self, statements: Sequence[Statement], progress: bool | None) -> Evidence:
        grounding, pairs = self.sources.ground(statements, 2, progress), []
        scenes = self.sources.scenes(statements, grounding, progress)
        for statement, asked in zip(statements, grounding.asked.tolist(), strict=True):
            starts = self._starts(asked) or [statement.question]
            pairs += [(starts[n % len(starts)], statement.choice) for n in range(_PAIRS)]
        states, tokens = self.writer.write(pairs, progress)
        by_statement = torch.from_numpy(states).view(len(statements), _PAIRS, -1)

        def take(rows: Array) -> Paths:
            own = [_PAIRS * row + n for row in rows.tolist() for n in range(_PAIRS)]
            placed = by_statement[rows].to(self.sources.facts.device)
            return Paths(scenes(rows), placed, [pairs[n] for n in own], [tokens[n] for n in own])

        return take

    def forward(self, statements: Tensor, paths: Paths) -> Tensor:
        generated = self.attention(statements, *self._read(paths))
        return torch.cat([generated, self.stored(statements, paths.stored)], 1)

    def exhibits(self, statement: Tensor, paths: Paths) -> list[Exhibit]:
        weights, texts = (
            self.attention.weights(statement, *self._read(paths)).tolist(),
            dict[str, float](),
        )
        for (start, _), tokens, weight in zip(paths.pairs, paths.tokens, weights, strict=True):
            text = f"{start} {self.writer.text(tokens)}"
            texts[text] = texts.get(text, 0) + weight
        generated = [Exhibit("generated", weight, text=text) for text, weight in texts.items()]
        return generated + self.stored.exhibits(statement, paths.stored)

    def _starts(self, asked: Sequence[int]) -> list[str]:
        """The question's longest concepts, none a part of another."""
        names: list[str] = []
        for name in (self.sources.verbaliser.entities[n] for n in asked if n >= 0):
            names += [] if any(name in other for other in names) else [name]
        return names

    def _read(self, paths: Paths) -> tuple[Tensor, Tensor]:
        owners = torch.arange(len(paths.states), device=paths.states.device)
        return self.paths(paths.states.flatten(0, 1).float()), owners.repeat_interleave(_PAIRS)
