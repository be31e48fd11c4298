"""A model as one HTML page."""

import os
from importlib.metadata import version
from pathlib import Path, PurePath
from typing import Any, Unpack

import numpy as np

from tercet.api.model import Model
from tercet.api.results import rows_of
from tercet.api.sources import as_model
from tercet.data.graph import KnowledgeGraph, has_known_names
from tercet.data.reading import Reader, ReadingOptions, Source
from tercet.errors import SettingError
from tercet.metrics.calibration import reliability
from tercet.pages import charts
from tercet.pages.rendering import render
from tercet.storage.files import free_path, written_whole

_MOST_RELATIONS, _RULES, _QUESTIONS, _TOP = 1000, 12, 2400, 10
_BIN_COLUMNS = ("suggestions", "stated", "true")


def report(
    model: Model | str | os.PathLike[str],
    path: str | os.PathLike[str] = "report.html",
    *,
    test: Source | None = None,
    replace: bool = False,
    device: str = "auto",
    **reading: Unpack[ReadingOptions],
) -> None:
    """Write a page that needs no other file. Its figures are of `test`, or else of validation."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"{path} must end in .html.")
    free_path(path, replace=replace)
    title = "Model" if isinstance(model, Model) else Path(model).expanduser().resolve().name
    model = as_model(model, device)
    result, bins = model.training["valid"], model._predictor.calibration.bins
    if test is not None:
        graph = Reader(**reading).test_graph(test, model.relations)
        result, bins = model.evaluate(graph).to_dict(), _reliability_on(model, graph)
    by_relation = sorted(result["by_relation"] if result else [], key=lambda row: -row["facts"])
    page = render(
        "report",
        title=title,
        kind=model.name,
        version=version("tercet"),
        training=model.training,
        **_data_summary(model),
        result=result,
        is_test=test is not None,
        by_relation=[
            _shown(row, "relation", "relation_name") for row in by_relation[:_MOST_RELATIONS]
        ],
        curves=_curves(model.training),
        bins=[dict(zip(_BIN_COLUMNS, row, strict=True)) for row in bins],
        diagram=bins and charts.reliability_diagram(bins),
        rules=[_shown(row, "rule", "named_rule") for row in rows_of(model.rules(top=_RULES))],
        uses_rules=model._predictor.assessor.rules is not None,
        options={key: _without_folders(value) for key, value in model.options.items()},
        settings=model.settings,
    )
    with written_whole(path, replace=replace) as draft:
        draft.write_text(page, "utf-8", "backslashreplace")


def _data_summary(model: Model) -> dict[str, Any]:
    knowledge, training = model._knowledge, model.training
    degrees = np.bincount(knowledge.facts[:, ::2].flatten().numpy(force=True))
    entities, relations = (int(marks.sum()) for marks in knowledge.in_use)
    counts = {"Facts": len(knowledge.facts), "Entities": entities, "Relations": relations}
    shape = {
        "Rows read": training["rows_read"],
        **{f"Dropped: {reason}": count for reason, count in training["dropped"].items()},
        "Facts held out": len(knowledge.valid),
        "Median per entity": int(np.median(degrees[degrees > 0])),
        "Most per entity": int(degrees.max()),
        "Entities with one fact": int((degrees == 1).sum()),
    }
    return {"counts": counts | ({"Types": len(model.types)} if model.types else {}), "shape": shape}


def _curves(training: dict[str, Any]) -> dict[str, str]:
    series = {
        "Training loss": dict(enumerate(training.get("losses", []), 1)),
        "Validation MRR": {check["epoch"]: check["mrr"] for check in training.get("checks", [])},
    }
    return {title: charts.curve(values, title) for title, values in series.items() if values}


def _reliability_on(model: Model, test: KnowledgeGraph) -> list[list[float]]:
    """Of what `predict` gives for a sample of the questions that the test facts answer."""
    knowledge, facts = model._knowledge, test.ids_under(model._knowledge.names)
    facts = facts[has_known_names(facts)]
    facts = facts[~knowledge.names.among(facts, knowledge.facts.numpy(force=True))]
    gaps = [np.where(np.arange(3) == end, -1, facts) for end in (0, 2)]
    patterns = np.random.default_rng(0).permutation(np.unique(np.concatenate(gaps), axis=0))
    if not len(patterns):
        return []
    asked = knowledge.placed(patterns[: model._predictor.assessor.affordable(_QUESTIONS)])
    found = model._predictor.best_entities(asked, knowledge.withheld, _TOP, knowledge.restriction())
    triples, _, chances = map(np.concatenate, zip(*found, strict=True))
    return reliability(chances, knowledge.names.among(triples, facts))


def _shown(row: dict[str, Any], key: str, named: str) -> dict[str, Any]:
    return row | {key: row.get(named, row[key]) or "(unseen)"}


def _without_folders(value: Any) -> Any:
    """The page is for sharing, and a path may name its owner."""
    if isinstance(value, list):
        return ", ".join(str(_without_folders(item)) for item in value)
    return (
        PurePath(value).name if isinstance(value, str) and PurePath(value).is_absolute() else value
    )
