"""From facts to a trained model, with no work lost on the way."""

import os
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tercet.api.distributing import crew_for
from tercet.api.finishing import finished_model
from tercet.api.model import Model, load
from tercet.api.preparing import Prepared
from tercet.api.request import Request
from tercet.data.reading import Source
from tercet.data.side import Pairs
from tercet.errors import Interrupted, SettingError
from tercet.links.factorized import Factorized
from tercet.links.methods import METHODS
from tercet.links.methods.evidence import mix_learned
from tercet.links.methods.job import Crew, Effort, Fitted, Job, embedding_alone
from tercet.storage.runs import claimed, end_runs, finished_description, start_run
from tercet.training.checkpoints import Checkpoints
from tercet.training.devices import choose_device
from tercet.training.halting import Halted, ctrl_c_noted, halting_when
from tercet.training.team import own_device

# After Ctrl-C, so few validation facts are ranked that the wait stays short.
_FACTS_IN_HASTE = 300
_INTERRUPTED = "interrupted"


def train(
    data: Source,
    model: str | type[Factorized] | None = None,
    *,
    effort: Effort | None = None,
    names: Pairs | None = None,
    descriptions: Pairs | None = None,
    types: Pairs | None = None,
    settings: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    distributed: bool = False,
    device: str = "auto",
    progress: bool | None = None,
    **options: Any,
) -> Model:
    """Train a new model on anything that `read` takes, with its options too.

    `effort` is "quick", "standard" or "high". `names`, `descriptions` and `types` pair labels
    with those. `options` are `seed`, `dim`, `epochs` and the others in docs/training.md and
    docs/text.md; those left out come from the TOML file `settings`, or follow from the model and
    the graph.

    With an `output` folder the run keeps checkpoints there and saves the model, and `resume`
    continues it. Ctrl-C raises `tercet.Interrupted`, whose `model` is usable.

    Under torchrun, `distributed` shards the embeddings over its processes. The call returns in
    the first of them, and the others exit.
    """
    given = {"model": model, "effort": effort, "names": names, "types": types}
    given["descriptions"] = descriptions
    request, place = Request.of(settings, given | options), choose_device(device)
    if resume and output is None:
        raise SettingError("resume needs the run's folder. Give output too.")
    folder = None if output is None else Path(output).expanduser()
    with ExitStack() as stack:
        crew = None
        if distributed:
            crew = stack.enter_context(crew_for(request, model, place := own_device(place)))
        if folder:
            stack.enter_context(claimed(folder))
        prepared = Prepared.of(data, request, place)
        prepared.check()
        run = partial(_run_with_crew, crew) if crew else _run
        if folder is None:
            return run(prepared, None, None, Checkpoints(), progress)
        identity = prepared.identity()
        if resume and (finished_description(folder) or {}).get("run") == identity:
            return load(folder, model=model if isinstance(model, type) else None, device=device)
        checkpoints = Checkpoints(start_run(folder, identity, resume=resume))
        return run(prepared, folder, identity, checkpoints, progress)


def _run(
    prepared: Prepared,
    folder: Path | None,
    identity: dict[str, Any] | None,
    checkpoints: Checkpoints,
    progress: bool | None,
) -> Model:
    start, job = time.perf_counter(), prepared.job(progress, checkpoints)
    with ctrl_c_noted() as was_pressed:
        try:
            with halting_when(was_pressed):
                fitted = prepared.request.method.fit(job)
        except Halted:
            if not job.learned:
                raise KeyboardInterrupt from None
            hasty = prepared.using(_FACTS_IN_HASTE).without_text()
            fitted = _salvaged(replace(hasty.job(False), learned=job.learned), hasty.request.name)
            model = finished_model(hasty, fitted, start, interrupted=True)
            if folder:
                # A model that was finished is never replaced by one that is not.
                folder = folder if finished_description(folder) is None else folder / _INTERRUPTED
                model.save(folder)
            raise Interrupted(model, folder) from None
        del job
        model = _saved(finished_model(prepared, fitted, start, identity), folder)
        if was_pressed():
            raise Interrupted(model, folder)
        return model


def _run_with_crew(
    crew: Crew,
    prepared: Prepared,
    folder: Path | None,
    identity: dict[str, Any] | None,
    checkpoints: Checkpoints,
    progress: bool | None,
) -> Model:
    """At Ctrl-C the launcher ends every process, so only the checkpoints are left."""
    start, job = time.perf_counter(), replace(prepared.job(progress, checkpoints), crew=crew)
    return _saved(
        finished_model(prepared, prepared.request.method.fit(job), start, identity), folder
    )


def _saved(model: Model, folder: Path | None) -> Model:
    if folder:
        model.save(folder)
        end_runs(folder)
    return model


def _salvaged(job: Job, name: str) -> Fitted:
    return mix_learned(job) if name in METHODS else embedding_alone(job, *job.learned[0])
