"""Training embeddings in several processes.

The first runs the method as usual. For each embedding it sends the others an order with the facts,
all train it in shards, and the first gathers it.
"""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tercet.errors import SettingError
from tercet.links.answers import KnownAnswers
from tercet.links.extras import Extras, FactWeights
from tercet.links.factorized import Factorized
from tercet.links.fitting import Learner
from tercet.links.methods.job import Job, Record
from tercet.links.retrieval import Retriever
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape
from tercet.training.checkpoints import Stage, as_tensor, from_tensor
from tercet.training.shards import ShardedTable
from tercet.training.team import Team

# Of the training facts, the facts to stop on, and the weights.
_TYPES = (torch.long, torch.long, torch.double)


def lead(
    team: Team, job: Job, kind: type[Factorized], settings: Settings, stop: bool
) -> tuple[Retriever, Record]:
    if job.shape.entities < team.size:
        raise SettingError("There are more processes than entities. Start fewer.")
    folder, weights = job.checkpoints.next_stage().folder, job.extras.weights
    order = {
        "model": kind.__name__,
        "settings": asdict(settings),
        "shape": job.shape,
        "folder": folder and str(folder.absolute()),
    }
    held = job.held if stop else job.held[:0]
    data = [job.train, held, weights.of(job.train) if weights else torch.empty(0).double()]
    for values in (as_tensor(order), *data):
        team.from_first(values, values.dtype)
    return _fit(team, kind, order, data, job.progress)


def dismiss(team: Team) -> None:
    team.from_first(as_tensor(None), torch.uint8)


def follow(team: Team, kinds: Mapping[str, type[Factorized]], device: torch.device) -> None:
    """Until dismissed. `kinds` are by the name of their class."""
    while order := from_tensor(team.from_first(None, torch.uint8)):
        data = [team.from_first(None, dtype).to(device) for dtype in _TYPES]
        _fit(team, kinds[order["model"]], order, data, progress=False)


def _fit(
    team: Team,
    kind: type[Factorized],
    order: Mapping[str, Any],
    data: list[Tensor],
    progress: bool | None,
) -> tuple[Retriever, Record]:
    shape, settings = GraphShape(*order["shape"]), Settings(**order["settings"])
    train, held, weights = data[0].view(-1, 3), data[1].view(-1, 3), data[2]
    model = kind.create(shape, settings.dim, settings.reciprocal, settings.seed, train.device, team)
    extras = Extras(FactWeights(train, weights, shape) if len(weights) else None)
    learner = Learner(Retriever(model, settings), train, shape, extras)
    if len(held):
        learner.stop_on_mrr(held, KnownAnswers.for_ranking(held, shape.entities, train))
    learner.fit(progress, Stage(order["folder"] and Path(order["folder"]), team))
    table = model.entities
    assert isinstance(table, ShardedTable)
    record = learner.record | {"rows_per_process": team.each(len(table))}
    return Retriever(model.with_entities(table.gathered()), settings), record
