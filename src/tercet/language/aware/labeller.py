"""An encoder with a head that labels a mention, or a pair of mentions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from tercet.data.sentences import Span
from tercet.kernels.adjacency import Array
from tercet.language.aware.encoder import Encoder, silent
from tercet.language.aware.passages import Passage
from tercet.language.aware.steps import Steps
from tercet.training.loop import History

_UNITS = 256
_SIGNS = "@#"


class Question(NamedTuple):
    """What is asked of so many `mentions`. With `several`, any number of `labels` may hold.

    With `signs`, each mention is set off in its text, which is then read once for each question.
    """

    labels: Sequence[str]
    mentions: int
    several: bool
    signs: bool


class Case(NamedTuple):
    """A text, and the mentions that each question about it concerns."""

    text: str
    groups: Sequence[tuple[Span, ...]]


class Sheet(NamedTuple):
    """A passage, with [questions, mentions, 2] bounds of tokens."""

    passage: Passage
    bounds: Array


class Labeller(nn.Module):
    """The head sees the first token's state, and the mean state of each mention."""

    def __init__(self, encoder: Encoder, question: Question) -> None:
        super().__init__()
        self.encoder, self.question = encoder, question
        inputs = encoder.backbone.width * (1 + question.mentions)
        self.head = nn.Sequential(
            nn.LayerNorm(inputs),
            nn.Linear(inputs, _UNITS),
            nn.GELU(),
            silent(nn.Linear(_UNITS, len(question.labels))),
        ).to(encoder.backbone.device)

    def sheets(self, cases: Sequence[Case]) -> list[Sheet]:
        if self.question.signs:
            cases = [_signed(case.text, group) for case in cases for group in case.groups]
        return list(map(self._sheet, cases))

    def fit(
        self, sheets: Sequence[Sheet], truth: Array, steps: Steps, count: int, rate: float
    ) -> History:
        """`truth` marks the labels of each question, in order."""
        wanted = torch.from_numpy(truth).to(self.encoder.backbone.device)
        by_sheet = wanted.split([len(sheet.bounds) for sheet in sheets])
        shares = (wanted.sum(0) + 1) / (len(wanted) + 2)
        self.head[-1].get_parameter("bias").data.copy_(
            shares.logit() if self.question.several else shares.log()
        )

        def loss(_: int, rows: list[int], random: np.random.Generator) -> Tensor:
            states = self.encoder([sheets[row].passage for row in rows])
            clues = [_clues(own, sheets[row].bounds) for row, own in zip(rows, states, strict=True)]
            logits, marks = (
                self.head(torch.cat(clues)),
                torch.cat([by_sheet[row] for row in rows]).float(),
            )
            if self.question.several:
                return binary_cross_entropy_with_logits(logits, marks, reduction="sum") / len(rows)
            return cross_entropy(logits, marks)

        return steps.run(loss, count, self, self.encoder.backbone, rate)

    @torch.no_grad()
    def chances(self, sheets: Sequence[Sheet], progress: bool | None) -> Array:
        """[questions, labels]"""
        found = dict.fromkeys(range(len(sheets)), torch.empty(0))
        for row, states in self.encoder.read([sheet.passage for sheet in sheets], progress):
            found[row] = self.head(_clues(states, sheets[row].bounds))
        logits = torch.cat(list(found.values())).double()
        return (logits.sigmoid() if self.question.several else logits.softmax(1)).numpy(force=True)

    def _sheet(self, case: Case) -> Sheet:
        spans = {span for group in case.groups for span in group}
        passage = self.encoder.annotator(case.text, self.encoder.backbone.longest, min(spans)[0])
        tokens = {span: passage.tokens_of(*span) for span in spans}
        bounds = [
            [(tokens[span].start, tokens[span].stop) for span in group] for group in case.groups
        ]
        return Sheet(passage, np.array(bounds))


def _clues(states: Tensor, bounds: Array) -> Tensor:
    limits, places = (
        torch.from_numpy(bounds).to(states.device),
        torch.arange(len(states), device=states.device),
    )
    covers = (limits[..., :1] <= places) & (places < limits[..., 1:])
    means = (covers / covers.sum(2, keepdim=True).clamp(min=1)) @ states
    return torch.cat([states[0].expand(len(means), -1), means.flatten(1)], 1)


def _signed(text: str, spans: tuple[Span, ...]) -> Case:
    """@ head @ and # tail #. The signs count as part of their mention."""
    cuts = sorted(
        (place, end == 0, n) for n, span in enumerate(spans) for end, place in enumerate(span)
    )
    signed, done, bounds = "", 0, [[0, 0] for _ in spans]
    for place, opens, number in cuts:
        signed, done = signed + text[done:place], place
        sign = f"{_SIGNS[number]} " if opens else f" {_SIGNS[number]}"
        bounds[number][not opens] = len(signed) + (0 if opens else len(sign))
        signed += sign
    return Case(signed + text[done:], [tuple((start, stop) for start, stop in bounds)])
