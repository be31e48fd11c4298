"""Searching for better settings with Optuna, under a time budget."""

import logging
import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from tercet.api.finishing import finished_model, validation, with_newcomers
from tercet.api.model import Model, load
from tercet.api.preparing import Prepared
from tercet.api.request import Request
from tercet.data.reading import Source
from tercet.errors import (
    DataError,
    ModelFolderError,
    NonFiniteError,
    SettingError,
    TooLargeError,
    import_extra,
)
from tercet.links.factorized import Factorized
from tercet.links.methods.job import FEWEST_FACTS_TO_JUDGE
from tercet.storage.folder import STUDY
from tercet.storage.runs import claimed, finished_description
from tercet.training.devices import choose_device
from tercet.training.halting import Condition, Halted, ctrl_c_noted, halting_when

logger = logging.getLogger(__name__)

# Each option is searched from its default divided by this to its default times this.
_REACHES = {"learning_rate": 4, "relation_rate": 4, "penalty_weight": 10, "scale": 2}
_DOUBLINGS = {"dim": 1, "negatives": 2}


@dataclass(frozen=True)
class Tuning:
    """The best `model` so far, the `options` that made it, and a row for each of the `trials`."""

    model: Model
    options: dict[str, Any]
    trials: pd.DataFrame


def tune(
    data: Source,
    output: str | os.PathLike[str],
    model: str | type[Factorized] | None = None,
    *,
    minutes: float = 10,
    trials: int | None = None,
    settings: str | os.PathLike[str] | None = None,
    device: str = "auto",
    progress: bool | None = None,
    **options: Any,
) -> Tuning:
    """Try settings for so many `minutes`, or until there are so many `trials` in all.

    The first trial has the defaults. `options`, as for `train`, stay fixed. `output` holds the
    model with the best validation MRR and the trials, so that another call continues the search.
    """
    if not isinstance(minutes, Real) or not minutes > 0 or (trials is not None and trials < 1):
        raise SettingError("minutes and trials must be above zero.")
    deadline, optuna = time.monotonic() + 60 * float(minutes), import_extra("optuna", "tune")
    request, folder = Request.of(settings, {"model": model} | options), Path(output).expanduser()
    if request.method.is_costly:
        raise SettingError(
            f"A run of {request.name} is too long to search over. Train it with other values of "
            "--learning-rate or --effort."
        )
    with claimed(folder):
        prepared = Prepared.of(data, request, choose_device(device))
        prepared.check()
        if (held := int(prepared.is_used.sum())) < FEWEST_FACTS_TO_JUDGE:
            raise DataError(
                f"Tuning needs {FEWEST_FACTS_TO_JUDGE} validation facts to tell settings apart, "
                f"and there are {held}. Raise --holdout, or train with the defaults."
            )
        search = _Search(optuna, prepared, folder, progress)
        with ctrl_c_noted() as was_pressed:
            search.run(lambda: was_pressed() or time.monotonic() > deadline, trials)
    if search.saved_mrr == -math.inf:
        raise SettingError(
            "No trial finished in the time. Raise --minutes, or make trials shorter with --effort."
        )
    best = load(folder, model=model if isinstance(model, type) else None, device=device)
    return Tuning(best, best.options, search.table())


class _Search:
    def __init__(
        self, optuna: Any, prepared: Prepared, folder: Path, progress: bool | None
    ) -> None:
        from sqlalchemy import URL

        self._optuna, self._prepared, self._folder = optuna, prepared, folder
        self._progress, self._states = progress, optuna.trial.TrialState
        self._identity = prepared.identity() | {"tuned": True}
        self._defaults = _searched_defaults(prepared)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._study = study = optuna.create_study(
            storage=str(URL.create("sqlite", database=str(folder.absolute() / STUDY))),
            study_name="tercet",
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=2),
            load_if_exists=True,
        )
        if study.user_attrs.get("identity", self._identity) != self._identity:
            raise ModelFolderError(
                f"{folder} holds a search on other data or options. Give the same ones to "
                "continue it, or another folder."
            )
        study.set_user_attr("identity", self._identity)
        seed = (prepared.request.seed + len(study.trials)) % 2**32
        study.sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=seed)
        for trial in study.get_trials(states=[self._states.RUNNING]):
            study.tell(trial.number, state=self._states.FAIL)
        saved = finished_description(folder) or {}
        is_ours = saved.get("run") == self._identity
        self.saved_mrr = saved["training"]["valid"]["mrr"] if is_ours else -math.inf
        if not self._count("COMPLETE", "WAITING"):
            study.enqueue_trial(dict.fromkeys(self._defaults, 0))
        elif self._count("COMPLETE") and study.best_value > self.saved_mrr:
            study.enqueue_trial(study.best_params)

    def run(self, is_over: Condition, most: int | None) -> None:
        while not is_over() and (
            most is None or self._count("COMPLETE", "PRUNED") < most or self._count("WAITING")
        ):
            trial = self._study.ask()
            try:
                self._study.tell(trial, self._try(trial, is_over))
            except (self._optuna.TrialPruned, NonFiniteError, TooLargeError):
                self._study.tell(trial, state=self._states.PRUNED)
            except Halted:
                self._study.tell(trial, state=self._states.FAIL)

    def table(self) -> pd.DataFrame:
        words = {"COMPLETE": "finished", "PRUNED": "pruned"}
        rows = [
            {"trial": trial.number, "state": words.get(trial.state.name, "cut short")}
            | {"mrr": trial.value if trial.state.name == "COMPLETE" else None}
            | self._defaults
            | trial.user_attrs
            for trial in self._study.trials
        ]
        return pd.DataFrame(rows).sort_values(
            "mrr", ascending=False, kind="stable", ignore_index=True
        )

    def _try(self, trial: Any, is_over: Condition) -> float:
        chosen = _suggested(trial, self._defaults)
        for name, value in chosen.items():
            trial.set_user_attr(name, value)
        request = self._prepared.request
        prepared = replace(
            self._prepared, request=replace(request, options={**request.options, **chosen})
        )
        prepared.check()
        start = time.perf_counter()
        with halting_when(is_over):
            fitted = request.method.fit(prepared.job(self._progress, watch=self._watch(trial)))
        valid = validation(prepared, with_newcomers(prepared, fitted))
        assert valid is not None
        if valid["mrr"] > self.saved_mrr:
            finished_model(prepared, fitted, start, self._identity, valid=valid).save(self._folder)
            self.saved_mrr = valid["mrr"]
            if self._progress:
                logger.warning("Trial %d leads, with MRR %.4f.", trial.number, valid["mrr"])
        return float(valid["mrr"])

    def _watch(self, trial: Any) -> Callable[[float], None]:
        steps = count()

        def report(mrr: float) -> None:
            trial.report(mrr, next(steps))
            # A trial that repeats the best one is there to restore its model.
            if trial.should_prune() and self.saved_mrr > -math.inf:
                raise self._optuna.TrialPruned

        return report

    def _count(self, *states: str) -> int:
        return len(self._study.get_trials(False, [self._states[state] for state in states]))


def _searched_defaults(prepared: Prepared) -> dict[str, Any]:
    """The default of each option that has an effect and that the user has left open."""
    request = prepared.request
    _, settings = request.method.embeddings(prepared.job(False))[0]
    idle = {
        "penalty_weight": settings.penalty == "none",
        "negatives": settings.sampling == "all",
        "scale": settings.scale == 1,
    }
    names = [n for n in (*_REACHES, *_DOUBLINGS) if n not in request.options and not idle.get(n)]
    if not names:
        raise SettingError("Every option that tuning would search has been given a value.")
    return {name: asdict(settings)[name] for name in names}


def _suggested(trial: Any, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The options that differ from their defaults. Optuna sees powers, with 0 for the default."""
    chosen: dict[str, Any] = {}
    for name, usual in defaults.items():
        if name in _REACHES:
            if power := trial.suggest_float(name, -1, 1):
                chosen[name] = float(f"{usual * _REACHES[name] ** power:.3g}")
        elif power := trial.suggest_int(name, -_DOUBLINGS[name], _DOUBLINGS[name]):
            chosen[name] = round(usual * 2.0**power)
    return chosen
