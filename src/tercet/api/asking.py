"""Answering questions, each a triple with one gap, as rows in the user's names."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from tercet.api.explaining import Explainer, Row
from tercet.api.knowledge import Knowledge
from tercet.api.notebooks import Explained
from tercet.data.column import as_label
from tercet.data.graph import Names, has_known_names
from tercet.data.queries import GAP, Labels, read_labels
from tercet.data.rows import Rows
from tercet.data.vocabulary import Ids
from tercet.errors import SettingError, UnknownNameError
from tercet.links.predictor import Predictor, Scored
from tercet.links.scorer import Side

_REASONS_A_ROW = 3
_SIDE_OF_GAP = (Side.HEAD, None, Side.TAIL)


class Asking(NamedTuple):
    """The options of `Model.predict`. The `shunned` entity is no answer."""

    top: int
    candidates: Labels | None
    type: str | None
    typed: bool
    include_known: bool
    explain: bool
    shunned: int | None = None


@dataclass(frozen=True)
class Answerer:
    predictor: Predictor
    knowledge: Knowledge
    explainer: Explainer

    def answer(
        self, patterns: Ids, asking: Asking, encoding: str
    ) -> tuple[pd.DataFrame, list[int]]:
        """The answers to all in order, and how many each has. `encoding` is the candidates'."""
        found, reasons, sizes = self._found(patterns, asking, encoding)
        frame = self.frame(found)
        if reasons is not None:
            frame = Explained(frame.assign(reasons=pd.Series(reasons, dtype=object)))
        return frame, sizes

    def rows(self, patterns: Ids, asking: Asking) -> list[list[Row]]:
        """The same as plain values, for each question."""
        (triples, score, probability), reasons, sizes = self._found(patterns, asking, "utf-8")
        rows = self.knowledge.names.table(triples, score=score, probability=probability).to_pylist()
        if reasons is not None:
            rows = [row | {"reasons": own} for row, own in zip(rows, reasons, strict=True)]
        return [rows[start:stop] for start, stop in pairwise(accumulate(sizes, initial=0))]

    def frame(self, found: Scored, *, explain: bool = False) -> pd.DataFrame:
        figures = {"score": found.score, "probability": found.probability}
        frame = self.knowledge.names.frame(found.triples, **figures)
        if not explain:
            return frame
        return Explained(frame.assign(reasons=pd.Series(self._reasons(found, None), dtype=object)))

    def _found(
        self, patterns: Ids, asking: Asking, encoding: str
    ) -> tuple[Scored, list[list[Row]] | None, list[int]]:
        answers = self._best(patterns, asking, self._candidates(patterns, asking, encoding))
        reasons = None
        if asking.explain:
            pairs = zip(answers, patterns.argmin(1), strict=True)
            reasons = [row for own, gap in pairs for row in self._reasons(own, _SIDE_OF_GAP[gap])]
        joined = Scored(*map(np.concatenate, zip(*answers, strict=True)))
        return joined, reasons, [len(own.score) for own in answers]

    def _candidates(self, patterns: Ids, asking: Asking, encoding: str) -> Ids | None:
        asks_relation, names = patterns[:, 1] == GAP, self.knowledge.names
        if asks_relation.any() and (asking.typed or asking.type is not None):
            raise SettingError("Types are of entities, so they cannot narrow a relation.")
        if asking.candidates is None:
            return None
        if asks_relation.any() != asks_relation.all():
            raise SettingError(
                "Candidates are entities or relations, and these questions ask both."
            )
        vocabulary = names.relations if asks_relation.any() else names.entities
        return read_labels(asking.candidates, vocabulary, encoding)

    def _best(self, patterns: Ids, asking: Asking, candidates: Ids | None) -> list[Scored]:
        predictor, knowledge, top = self.predictor, self.knowledge, asking.top
        hidden = None if asking.include_known else knowledge.withheld
        relations, entities = knowledge.in_use[1], iter(list[Scored]())
        if len(asked := patterns[patterns[:, 1] != GAP]):
            type_ = None if asking.type is None else as_label(asking.type)
            if asking.shunned is not None:
                others = np.arange(knowledge.shape.entities) if candidates is None else candidates
                candidates = others[others != asking.shunned]
            only = knowledge.restriction(candidates, type_, asking.typed)
            entities = iter(predictor.best_entities(knowledge.placed(asked), hidden, top, only))
        else:
            relations = knowledge.narrowed(relations, candidates)
        return [
            predictor.best_relations(knowledge.placed(pattern), hidden, top, relations)
            if pattern[1] == GAP
            else next(entities)
            for pattern in patterns
        ]

    def _reasons(self, found: Scored, side: Side | None) -> list[list[Row]]:
        if side is None:
            return [self.explainer.explain(triple, _REASONS_A_ROW) for triple in found.triples]
        return self.explainer.explain_answers(found.triples, side, _REASONS_A_ROW)


def unknown_name(names: Names, rows: Rows, ids: Ids) -> UnknownNameError:
    row, column = map(int, np.argwhere(ids < 0)[0])
    return UnknownNameError(
        f"{rows.place(row)}: {names.by_column[column].complaint(rows.triples[column][row])} "
        f"Rows with unknown names: {(~has_known_names(ids)).sum():,} of {len(rows):,}. "
        "To mark them and score the rest, use --allow-unknown (allow_unknown=True)."
    )
