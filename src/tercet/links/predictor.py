"""A trained model over ids: scores with their probabilities, and the best new facts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from tercet.kernels.adjacency import Array
from tercet.links.chances.assessor import Answers, Assessor
from tercet.links.chances.calibration import Calibration, calibrate
from tercet.links.chances.classifier import Classifier, classifier_from_held_out
from tercet.links.chances.discovery import Focus, propose
from tercet.links.evidence.index import PathIndex
from tercet.links.methods.job import Fitted
from tercet.links.prediction import score_answers, score_facts
from tercet.links.restriction import Restriction
from tercet.links.scorer import Queries, Side, answered, ask, ask_both_sides, query_blocks
from tercet.links.text.model import TextModel

# Tiles are scored in float32, so anyone this close to the cut may really belong above it.
_ROUNDING = 1e-4
_RELATIONS_A_ROUND = 8
# The queries that `discover` asks, and the triples that it then scores from both ends.
_DISCOVERY_SIZES, _SIZES_FOR_AN_ENTITY = (10_000, 2_000), (16, 40)


class Scored(NamedTuple):
    triples: Array
    score: Array
    probability: Array

    def take(self, rows: Array | slice) -> "Scored":
        return Scored(*(column[rows] for column in self))

    def best(self, top: int) -> "Scored":
        """Equal scores keep their order."""
        return self.take(np.argsort(-self.score, kind="stable")[:top])


@dataclass(frozen=True)
class Predictor:
    assessor: Assessor
    calibration: Calibration
    classifier: Classifier | None
    text: TextModel | None = None

    @classmethod
    def of(cls, fitted: Fitted, false: Tensor, seed: int) -> "Predictor":
        """Fit the probabilities. `false` holds any triples that the user has labelled so."""
        calibration = calibrate(fitted.assessor, fitted.folds, seed)
        classifier = classifier_from_held_out(fitted.folds, false, seed)
        return cls(fitted.assessor, calibration, classifier, fitted.text)

    def over(self, index: PathIndex, seed: int) -> "Predictor":
        return replace(self, assessor=self.assessor.over(index, seed))

    def score(self, triples: Tensor, side: Side | None) -> Scored:
        if side is None:
            tails, heads = self.assessor.assess_both(triples)
            ends = triples[:, ::2].numpy(force=True)
            is_cold = (self.assessor.index.degrees[ends] == 0).any(1)
            scores = (tails.score + heads.score) / 2
            chances = self.calibration.of_triples(tails, heads, is_cold)
        else:
            answers = self.assessor.assess(triples, side)
            scores, chances = answers.score, self.calibration.of_answers(answers)
        if self.assessor.rerank is None:
            scores = score_facts(self.assessor.scorer, triples, side).double().numpy(force=True)
        return Scored(triples.numpy(force=True), scores, chances)

    def best_entities(
        self, patterns: Tensor, hidden: Tensor | None, top: int, only: Restriction | None = None
    ) -> list[Scored]:
        """For each of the `patterns` [n, 3], the best triples that fill the -1 at one end.

        Unless `hidden` is None, they are neither among those facts nor in the graph.
        """
        heads, relations, tails = patterns.unbind(1)
        queries, found = Queries(heads.maximum(tails), 2 * relations + (heads < 0)), []
        for block in query_blocks(len(patterns), self.assessor.index.entities):
            answers = self.assessor.answer(some := queries.take(block))
            is_open = (answers.log_shares < torch.inf) | (hidden is None)
            if hidden is not None:
                is_open[_answers_among(hidden, some)] = False
            if only:
                is_open &= only.marks(some.relations)
            found += self._best_of(answers, some, is_open, top)
        return found

    def _best_of(
        self, answers: Answers, queries: Queries, is_open: Tensor, top: int
    ) -> list[Scored]:
        scores = answers.scores.where(is_open, -torch.inf)
        cut = scores.topk(min(top, scores.shape[1])).values[:, -1:]
        rows, fillers = (is_open & (scores >= cut - _ROUNDING * (1 + cut.abs()))).nonzero().T
        found, asked = answers.at(rows, fillers), queries.take(rows)
        triples, exact = answered(asked, fillers), found.score
        if self.assessor.rerank is None:
            exact = score_answers(self.assessor.scorer, asked, fillers).double().numpy(force=True)
        scored = Scored(triples.numpy(force=True), exact, self.calibration.of_answers(found))
        stops = rows.bincount(minlength=len(scores)).cumsum(0).tolist()
        return [scored.take(slice(*span)).best(top) for span in pairwise([0, *stops])]

    def best_relations(
        self, pattern: Tensor, hidden: Tensor | None, top: int, allowed: Tensor
    ) -> Scored:
        """As `best_entities`, for one pattern with a -1 in the middle."""
        assessor = self.assessor
        every = pattern.repeat(assessor.index.width // 2, 1)
        every[:, 1] = torch.arange(len(every), device=every.device)
        is_fact = torch.from_numpy(assessor.index.holds(every.numpy(force=True))).to(every.device)
        is_open = allowed & (~is_fact | (hidden is None))
        if hidden is not None:
            is_open[hidden[(hidden[:, ::2] == pattern[::2]).all(1), 1]] = False
        fillers = is_open.nonzero()[:, 0]
        if assessor.reader:
            logs = assessor.reader.relation_logits(pattern[None, ::2])[0].log_softmax(0)
            scores = logs[fillers].double().numpy(force=True)
            return Scored(every[fillers].numpy(force=True), scores, np.exp(scores)).best(top)
        if assessor.rerank is None:
            bounds = score_facts(assessor.scorer, every[fillers], None)
        else:
            # No share passes 1, so the missing answers bound a score without a search.
            missing = [assessor.gaps.log_missing(*ask(every, side)[0]) for side in Side]
            bounds = logsigmoid(torch.stack(missing)).mean(0).masked_fill(is_fact, 0)[fillers]
        bounds, order = bounds.sort(descending=True, stable=True)
        triples, done = every[fillers[order]], max(top, _RELATIONS_A_ROUND)
        found = self.score(triples[:done], None).best(top)
        while done < len(triples) and bounds[done] + _ROUNDING >= found.score[-1]:
            more, done = self.score(triples[done : 2 * done], None), 2 * done
            found = Scored(*map(np.concatenate, zip(found, more, strict=True))).best(top)
        return found

    def discover(self, focus: Focus, is_wanted: Callable[[Array], Array], top: int) -> Scored:
        """The likeliest triples that are not in the graph, among those that `is_wanted` marks."""
        queries, count = map(self.assessor.affordable, _DISCOVERY_SIZES)
        if focus.entity is not None:
            queries, count = _SIZES_FOR_AN_ENTITY
        triples = propose(self.assessor, focus, max(queries, top), max(count, 3 * top))
        found = self.score(triples[torch.from_numpy(is_wanted(triples.numpy(force=True)))], None)
        return found.take(np.argsort(-found.probability, kind="stable")[:top])


def _answers_among(facts: Tensor, queries: Queries) -> tuple[Tensor, Tensor]:
    """The rows of the queries that some of the facts answer, and those answers."""
    asked, answers = ask_both_sides(facts)
    near = torch.isin(asked.anchors, queries.anchors).nonzero()[:, 0]
    is_same = [mine[:, None] == theirs[near] for mine, theirs in zip(queries, asked, strict=True)]
    rows, columns = (is_same[0] & is_same[1]).nonzero().T
    return rows, answers[near[columns]]
