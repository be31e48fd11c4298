"""Judging triples true or false, and the report of it."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tercet.api.knowledge import Knowledge
from tercet.api.results import Figures
from tercet.data.graph import has_known_names, triples_frame
from tercet.data.reading import Reader, Source
from tercet.data.vocabulary import Ids
from tercet.errors import DataError, SettingError
from tercet.links.chances.classifier import Classifier, fit_classifier
from tercet.links.predictor import Predictor
from tercet.metrics.calibration import sigmoid
from tercet.metrics.classification import classification_metrics


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Figures):
    """Verdicts and their figures, as attributes or keys. docs/probabilities.md defines each."""

    rows: pd.DataFrame
    triples: int
    unseen: int
    overlap: int
    fitted_on: dict[str, Any] = field(default_factory=dict)
    accuracy: float | None = None
    f1: float | None = None
    auc: float | None = None
    calibration_error: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """All but the rows."""
        return {part.name: self[part.name] for part in fields(self) if part.name != "rows"}

    def __repr__(self) -> str:
        figures = "" if self.auc is None else f": accuracy {self.accuracy:.3f}, AUC {self.auc:.3f}"
        return f"<Classification of {self.triples:,} triples{figures}>"


class Labelled(NamedTuple):
    """Rows in input order. `labels` is None where nothing says which are true."""

    frame: pd.DataFrame
    ids: Ids
    labels: np.ndarray[Any, Any] | None


def read_labelled(
    reader: Reader, knowledge: Knowledge, triples: Source, negatives: Source | None
) -> Labelled:
    """A label column outranks the role of its file."""
    parts = []
    for source, role in ((triples, True), (negatives, False)):
        if source is not None:
            rows = reader.rows(source, knowledge.names.relations)
            labels = np.full(len(rows), role) if rows.is_true is None else rows.is_true
            parts.append(
                (triples_frame(rows.triples), knowledge.names.ids_of(rows.triples), labels)
            )
    frames, ids, all_labels = zip(*parts, strict=True)
    is_labelled = negatives is not None or rows.is_true is not None
    frame: pd.DataFrame = pd.concat(frames, ignore_index=True)
    return Labelled(frame, np.concatenate(ids), np.concatenate(all_labels) if is_labelled else None)


def classify_rows(
    predictor: Predictor, knowledge: Knowledge, asked: Labelled, lessons: Labelled | None
) -> Classification:
    classifier = predictor.classifier if lessons is None else _fit(predictor, knowledge, lessons)
    if classifier is None:
        raise SettingError(
            "This model held out too few facts to fit thresholds. Give true and false triples to "
            "fit them on: --fit TRUE FALSE (fit=, fit_negatives=)."
        )
    is_seen = has_known_names(asked.ids)
    seen = asked.ids[is_seen]
    # With an unknown name there is no evidence either way.
    chances = np.full(len(is_seen), classifier.true / (classifier.true + classifier.false))
    chances[is_seen] = sigmoid(classifier.log_odds(predictor.assessor, knowledge.placed(seen)))
    rows = asked.frame.assign(probability=chances, verdict=(chances > 0.5) & is_seen)
    figures = {}
    if asked.labels is not None:
        rows = rows.assign(label=asked.labels)
        if len(np.unique(asked.labels)) == 2:
            figures = classification_metrics(chances, rows["verdict"].to_numpy(), asked.labels)
    return Classification(
        knowledge.names.named(rows.assign(unknown=~is_seen), asked.ids),
        triples=len(rows),
        unseen=int((~is_seen).sum()),
        overlap=int(knowledge.names.among(seen, knowledge.facts.numpy(force=True)).sum()),
        fitted_on={name: getattr(classifier, name) for name in ("true", "false", "negatives")},
        **figures,
    )


def _fit(predictor: Predictor, knowledge: Knowledge, lessons: Labelled) -> Classifier:
    labels = np.ones(len(lessons.ids), bool) if lessons.labels is None else lessons.labels
    is_seen = has_known_names(lessons.ids)
    true, false = (
        knowledge.placed(knowledge.names.distinct(lessons.ids[is_seen & (labels == truth)]))
        for truth in (True, False)
    )
    if classifier := fit_classifier([(predictor.assessor, true, false)], "given to fit on"):
        return classifier
    raise DataError(
        "Fitting thresholds needs both true and false triples that use the model's names and are "
        "not facts of its graph. Give a second file, or a label column of 1 and -1."
    )
