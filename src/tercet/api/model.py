"""The trained model that users hold."""

import logging
import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from tercet.api.catalogue import model_class
from tercet.api.classifying import Classification, classify_rows, read_labelled
from tercet.api.evaluation import Evaluation, evaluate_facts
from tercet.api.explaining import REASON_COLUMNS, Explainer, Row
from tercet.api.knowledge import Knowledge
from tercet.api.rule_text import write_rules
from tercet.api.saving import load_model, save_model
from tercet.data.frames import as_label
from tercet.data.graph import has_known_names, triples_frame
from tercet.data.reading import Reader, ReadingOptions, Source
from tercet.data.rows import Rows
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import SettingError, UnknownNameError
from tercet.links.auditing import audit_facts
from tercet.links.factorized import Factorized
from tercet.links.prediction import nearest_entities
from tercet.links.predictor import Predictor, Scored
from tercet.links.scorer import Side
from tercet.metrics.calibration import sigmoid
from tercet.training.devices import choose_device

logger = logging.getLogger(__name__)

_REASONS_A_ROW = 3
_MOST_DISCOVERED = 1_000_000
_SIDES = {None: None, "tail": Side.TAIL, "head": Side.HEAD}


class Model:
    """Made by `tercet.train` or `tercet.load`.

    `name` is the kind of model, `settings` the options that made it, and `training` the record of
    that run, with the validation metrics under "valid".
    """

    def __init__(
        self, predictor: Predictor, knowledge: Knowledge, description: Mapping[str, Any]
    ) -> None:
        self.name: str = description["model"]
        self.settings: dict[str, Any] = dict(description["settings"])
        self.training: dict[str, Any] = dict(description["training"])
        self._predictor = predictor
        self._explainer = Explainer(predictor.assessor, knowledge.names)
        self._knowledge = knowledge
        self._description = description

    @property
    def entities(self) -> Vocabulary:
        return self._knowledge.names.entities

    @property
    def relations(self) -> Vocabulary:
        return self._knowledge.names.relations

    def __repr__(self) -> str:
        return (
            f"<Model {self.name}: {len(self.entities):,} entities, {len(self.relations):,} "
            f"relations, {len(self._knowledge.facts):,} known facts>"
        )

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        top: int = 10,
        *,
        include_known: bool = False,
        explain: bool = False,
    ) -> pd.DataFrame:
        """The best new facts that fill in whichever of head, relation and tail is left out.

        `probability` is the share of suggestions like this one that proved to be held-out facts,
        among questions that had one. `explain` adds a column of each row's best `reasons`.
        """
        if sum(part is None for part in (head, relation, tail)) != 1:
            raise SettingError(
                "Give exactly two of head, relation and tail; the third is predicted."
            )
        pattern = self._knowledge.placed(self._ids(head, relation, tail))
        search = (
            self._predictor.best_relations if relation is None else self._predictor.best_entities
        )
        found = search(
            pattern, None if include_known else self._knowledge.withheld, _checked_top(top)
        )
        side = None if relation is None else Side.TAIL if tail is None else Side.HEAD
        return self._frame(found, self._reasons(found.triples, side) if explain else None)

    def score(
        self,
        triples: Source,
        side: Literal["head", "tail"] | None = None,
        *,
        allow_unknown: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> pd.DataFrame:
        """One row for each input row, in order.

        With a `side`, the score is the one that `predict` and `evaluate` rank that end by; with
        none it is the mean of the two, and `probability` is that of `discover`. An unknown name is
        an error, unless `allow_unknown` is set: then its row has no score and is marked `unknown`.
        """
        if side not in _SIDES:
            raise SettingError(f"side must be 'head', 'tail' or left out, not {side!r}.")
        rows = Reader(**reading).rows(triples, self.relations)
        ids = self._knowledge.names.ids_of(rows.triples)
        is_unknown = ~has_known_names(ids)
        if is_unknown.any() and not allow_unknown:
            raise self._unknown_name(rows, ids)
        found = self._predictor.score(self._knowledge.placed(ids[~is_unknown]), _SIDES[side])
        columns = np.full((2, len(rows)), np.nan)
        columns[:, ~is_unknown] = found.score, found.probability
        frame = triples_frame(rows.triples, score=columns[0], probability=columns[1])
        return frame.assign(unknown=is_unknown) if allow_unknown else frame

    def explain(self, head: str, relation: str, tail: str, top: int = 10) -> pd.DataFrame:
        """The graph's paths and analogies that speak for a triple, the most confident first."""
        if None in (head, relation, tail):
            raise SettingError("Give all three of head, relation and tail.")
        rows = self._explainer.explain(self._ids(head, relation, tail), _checked_top(top))
        return pd.DataFrame(rows, columns=REASON_COLUMNS)

    def rules(self, relation: str | None = None, top: int | None = 20) -> pd.DataFrame:
        """The mined path rules, the most confident first. `top=None` gives all."""
        return self._explainer.rules(
            self._relation(relation), top if top is None else _checked_top(top)
        )

    def export_rules(
        self, path: str | os.PathLike[str], relation: str | None = None, top: int | None = None
    ) -> int:
        """Write the rules to a new text file, as `train` reads them, and give their number."""
        rules = self.rules(relation, top)
        write_rules(path, rules)
        return len(rules)

    def discover(
        self, relation: str | None = None, top: int = 20, *, explain: bool = False
    ) -> pd.DataFrame:
        """The likeliest missing facts of the whole graph, or of one relation.

        `probability` is the share of finds like this one that are true, if the graph lacks no more
        facts than were held out in training.
        """
        if _checked_top(top) > _MOST_DISCOVERED:
            raise SettingError(f"top must be at most {_MOST_DISCOVERED:,}, not {top!r}.")
        found = self._predictor.discover(
            self._relation(relation), self._knowledge.withheld, int(top)
        )
        return self._frame(found, self._reasons(found.triples, None) if explain else None)

    def audit(
        self, relation: str | None = None, top: int | None = 20, *, progress: bool | None = None
    ) -> pd.DataFrame:
        """The known facts likeliest to be wrong, each judged by a model that never saw it.

        `probability` is that the fact is true, at even odds against a corruption. `top=None` gives
        all that can be judged. This takes about as long as four runs of quick training.
        """
        wanted, count = self._relation(relation), top if top is None else _checked_top(top)
        knowledge = self._knowledge
        facts = knowledge.names.distinct(knowledge.facts.numpy(force=True))
        odds = audit_facts(
            knowledge.placed(facts), knowledge.shape, self.settings["seed"], progress
        )
        is_asked = np.full(len(facts), True) if wanted is None else facts[:, 1] == wanted
        if unjudged := int(np.isnan(odds[is_asked]).sum()):
            logger.warning(
                "Facts left out, since too little else is known of their names: %d", unjudged
            )
        rows = (is_asked & ~np.isnan(odds)).nonzero()[0]
        rows = rows[np.argsort(odds[rows], kind="stable")[:count]]
        return self._frame(Scored(facts[rows], odds[rows], sigmoid(odds[rows])), None)

    def classify(
        self,
        triples: Source,
        negatives: Source | None = None,
        *,
        fit: Source | None = None,
        fit_negatives: Source | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Classification:
        """Judge triples true or false. Given `negatives` or a label column, measure the verdicts.

        The thresholds are those fitted in training, unless `fit` gives other triples to fit them
        on, with a label column or with `fit_negatives`.
        """
        if fit is None and fit_negatives is not None:
            raise SettingError("fit_negatives needs true triples beside it. Give fit too.")
        reader, knowledge = Reader(**reading), self._knowledge
        asked = read_labelled(reader, knowledge, triples, negatives)
        lessons = None if fit is None else read_labelled(reader, knowledge, fit, fit_negatives)
        return classify_rows(self._predictor, knowledge, asked, lessons)

    def similar(self, name: str, top: int = 10) -> pd.DataFrame:
        """The other entities whose vectors have the highest cosine with this one's."""
        entity = self.entities.id_of(as_label(name))
        ids, cosines = nearest_entities(self._embedding, entity, _checked_top(top))
        labels = self.entities.labels_of(ids.numpy(force=True)).to_pandas()
        return pd.DataFrame({"entity": labels, "similarity": cosines.double().numpy(force=True)})

    def evaluate(self, test: Source, **reading: Unpack[ReadingOptions]) -> Evaluation:
        """Rank the heads and tails of test facts. Of a folder of splits, its test file is used."""
        graph = Reader(**reading).test_graph(test, self.relations)
        facts = graph.ids_under(self._knowledge.names)
        return evaluate_facts(
            self._predictor.assessor.scorer, self._knowledge, facts, graph.dropped
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model folder. An earlier model there is replaced atomically; nothing else is."""
        save_model(Path(path).expanduser(), self._predictor, self._knowledge, self._description)

    @property
    def _embedding(self) -> Factorized:
        return self._predictor.assessor.embedding.model

    def _ids(self, *parts: str | None) -> Ids:
        """A triple's ids, with -1 for a part that is left out."""
        pairs = zip(parts, self._knowledge.names.by_column, strict=True)
        return np.array(
            [-1 if part is None else names.id_of(as_label(part)) for part, names in pairs]
        )

    def _relation(self, relation: str | None) -> int | None:
        return None if relation is None else self.relations.id_of(as_label(relation))

    def _frame(self, found: Scored, reasons: Sequence[list[Row]] | None) -> pd.DataFrame:
        figures = {"score": found.score, "probability": found.probability}
        frame = triples_frame(self._knowledge.names.labels_of(found.triples), **figures)
        return frame if reasons is None else frame.assign(reasons=pd.Series(reasons, dtype=object))

    def _reasons(self, triples: Ids, side: Side | None) -> list[list[Row]]:
        if side is None:
            return [self._explainer.explain(triple, _REASONS_A_ROW) for triple in triples]
        return self._explainer.explain_answers(triples, side, _REASONS_A_ROW)

    def _unknown_name(self, rows: Rows, ids: Ids) -> UnknownNameError:
        row, column = map(int, np.argwhere(ids < 0)[0])
        vocabulary = self._knowledge.names.by_column[column]
        return UnknownNameError(
            f"{rows.place(row)}: {vocabulary.complaint(rows.triples[column][row].as_py())} "
            f"Rows with unknown names: {(~has_known_names(ids)).sum():,} of {len(rows):,}. "
            "To mark them and score the rest, use --allow-unknown (allow_unknown=True)."
        )


def load(
    path: str | os.PathLike[str], *, model: type[Factorized] | None = None, device: str = "auto"
) -> Model:
    """Open a model folder. For a model of your own, pass its class: no code is ever loaded."""
    custom = None if model is None else model_class(model)
    return Model(*load_model(Path(path).expanduser(), custom, choose_device(device)))


def _checked_top(top: Any) -> int:
    if not isinstance(top, Integral) or int(top) < 1:
        raise SettingError(f"top must be a whole number, 1 or more, not {top!r}.")
    return int(top)
