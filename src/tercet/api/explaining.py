"""Reasons and rules, in the user's names."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tercet.api.rule_text import path_rule_text, quoted, rule_text
from tercet.data.graph import Names
from tercet.data.vocabulary import Ids
from tercet.links.chances.assessor import Assessor
from tercet.links.evidence.reasons import Reason, find_reasons, strongest_first
from tercet.links.evidence.rules import Rules, choose_length, from_other_end, mine_rules, steps_of
from tercet.links.scorer import Side

logger = logging.getLogger(__name__)

Row = dict[str, Any]

REASON_COLUMNS = ["kind", "confidence", "support", "cases", "rule", "facts", "analogue"]
_USUAL_WALKS = 1000


class Explainer:
    def __init__(self, assessor: Assessor, names: Names) -> None:
        self._assessor, self._index, self._names = assessor, assessor.index, names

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
        return pd.DataFrame(list(rows.values()), columns=columns)

    def _find(self, triples: Ids, side: Side, top: int) -> list[list[Reason]]:
        anchor, directed = int(triples[0, 2 * side]), 2 * int(triples[0, 1]) + side
        return find_reasons(
            self._index, self._rules, anchor, directed, triples[:, 2 - 2 * side], top
        )

    def _row(self, reason: Reason) -> Row:
        entities, relations = self._names.entities, self._names.relations
        facts = [(entities[h], relations[r], entities[t]) for h, r, t in reason.facts]
        if reason.peer is None:
            steps = steps_of(reason.code, self._index.width)
            kind, peer, rule = "path", None, path_rule_text(reason.relation, steps, relations)
        else:
            kind, peer = "analogy", entities[reason.peer]
            rule = rule_text(_about(peer, facts[2]), [_about(peer, facts[1])])
        values = kind, reason.confidence, reason.support, reason.cases, rule, facts, peer
        return dict(zip(REASON_COLUMNS, values, strict=True))


def _about(entity: str, fact: Sequence[str]) -> tuple[str, str, str]:
    """A fact with X in place of one entity."""
    head, relation, tail = fact
    return ("X", relation, quoted(tail)) if head == entity else (quoted(head), relation, "X")
