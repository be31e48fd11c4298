"""Reasons and rules, in the user's names."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tercet.api.rule_text import Atom, path_rule_text, quoted, rule_text
from tercet.data.graph import Names
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.links.chances.assessor import Assessor
from tercet.links.evidence.reasons import Reason, find_reasons, strongest_first
from tercet.links.evidence.rules import Rules, choose_length, from_other_end, mine_rules, steps_of
from tercet.links.scorer import Side

logger = logging.getLogger(__name__)

Row = dict[str, Any]

_COLUMNS = ["kind", "confidence", "support", "cases", "rule", "facts", "analogue"]
_USUAL_WALKS = 1000


class Explainer:
    def __init__(self, assessor: Assessor, names: Names) -> None:
        self._assessor, self._index, self._names = assessor, assessor.index, names
        has_names = any(vocabulary.names is not None for vocabulary in names.by_column)
        self.columns = _COLUMNS + ["named_rule", "named_facts"] * has_names

    @cached_property
    def _rules(self) -> Rules:
        """The model's own or, if it has none, those that its graph gives."""
        if self._assessor.rules is not None:
            return self._assessor.rules
        logger.warning(
            "These reasons come from the graph. This model's scores are not built from them."
        )
        return mine_rules(self._index, choose_length(self._index, _USUAL_WALKS))

    def explain(self, triple: Ids, top: int) -> list[Row]:
        """The strongest reasons found from either end."""
        found = [self._find(triple[None], side, top)[0] for side in Side]
        return [self._row(reason) for reason in strongest_first([*found[0], *found[1]])[:top]]

    def explain_answers(self, triples: Ids, side: Side, top: int) -> list[list[Row]]:
        """The same for answers to one query, found from its anchor."""
        found = self._find(triples, side, top) if len(triples) else []
        return [[self._row(reason) for reason in reasons[:top]] for reasons in found]

    def rules(self, relation: int | None, top: int | None) -> pd.DataFrame:
        table, width = self._rules.table, self._index.width
        order = np.lexsort((-table.support, -self._rules.confidences))
        if relation is not None:
            order = order[table.keys[order] % width >> 1 == relation]
        relations, confidences = list(self._names.relations), self._rules.confidences
        rows: dict[int, tuple[Any, ...]] = {}
        for place in order:
            key = int(table.keys[place])
            code, directed = divmod(key, width)
            if len(rows) == top:
                break
            # A rule is counted from both of its ends, and listed at the better of the two.
            if from_other_end(key, width) not in rows:
                text = path_rule_text(directed, steps_of(code, width), relations)
                counts = (
                    float(confidences[place]),
                    int(table.support[place]),
                    int(table.cases[place]),
                )
                rows[key] = relations[directed >> 1], *counts, Side(directed & 1).name.lower(), text
        columns = ["relation", "confidence", "support", "cases", "side", "rule"]
        frame = pd.DataFrame(list(rows.values()), columns=columns)
        if self._names.relations.names is None:
            return frame
        shown = self._names.relations.shown.to_pylist()
        texts = [path_rule_text(k % width, steps_of(k // width, width), shown) for k in rows]
        return frame.assign(named_rule=texts)

    def _find(self, triples: Ids, side: Side, top: int) -> list[list[Reason]]:
        anchor, directed = int(triples[0, 2 * side]), 2 * int(triples[0, 1]) + side
        return find_reasons(
            self._index, self._rules, anchor, directed, triples[:, 2 - 2 * side], top
        )

    def _row(self, reason: Reason) -> Row:
        entities, relations = self._names.entities, self._names.relations
        rule, facts = self._worded(reason, entities, relations)
        kind, peer = ("path", None) if reason.peer is None else ("analogy", entities[reason.peer])
        values = [kind, reason.confidence, reason.support, reason.cases, rule, facts, peer]
        if len(values) < len(self.columns):
            values += self._worded(reason, *self._shown)
        return dict(zip(self.columns, values, strict=True))

    @cached_property
    def _shown(self) -> tuple[Vocabulary, Vocabulary]:
        entities, relations = self._names.entities, self._names.relations
        return Vocabulary("entity", entities.shown), Vocabulary("relation", relations.shown)

    def _worded(
        self, reason: Reason, entities: Sequence[str], relations: Sequence[str]
    ) -> tuple[str, list[Atom]]:
        facts = [(entities[h], relations[r], entities[t]) for h, r, t in reason.facts]
        if reason.peer is None:
            steps = steps_of(reason.code, self._index.width)
            return path_rule_text(reason.relation, steps, relations), facts
        answer, shared = (_about(facts[n], reason.facts[n][0] == reason.peer) for n in (2, 1))
        return rule_text(answer, [shared]), facts


def _about(fact: Atom, is_head: bool) -> Atom:
    """A fact with X in place of one end."""
    head, relation, tail = fact
    return ("X", relation, quoted(tail)) if is_head else (quoted(head), relation, "X")
