"""Continued pretraining by any of the methods."""

from collections import Counter
from typing import Any

import numpy as np
from torch import Tensor, nn

from tercet.language.aware.continual import schedule
from tercet.language.aware.methods import Method
from tercet.language.aware.steps import Steps
from tercet.language.aware.study import Step, Study

_STEPS_A_FIRST, _MOST_FIRST = 4, 500


class Curriculum(nn.Module):
    """The first task's embedding is zero, so the encoder serves it as it stands."""

    def __init__(self, study: Study, method: Method, count: int) -> None:
        super().__init__()
        tasks = method.tasks(study)
        self.encoder, self.names, self.tasks = (
            study.encoder,
            list(tasks),
            nn.ModuleList(tasks.values()),
        )
        self.embeddings = nn.Embedding(len(tasks), study.backbone.width, padding_idx=0)
        self.embeddings.weight.data *= 0.01
        self.plan = np.concatenate(schedule(len(tasks), count)).tolist()
        self.tables = [table for task in tasks.values() for table in task.tables()]

    def forward(self, number: int, firsts: list[int], random: np.random.Generator) -> Tensor:
        task = self.plan[number]
        extra = self.embeddings.weight[task] if task else None
        loss: Tensor = self.tasks[task](Step(firsts, random, extra))
        return loss


def pretrain(study: Study, method: Method, steps: Steps, count: int, rate: float) -> dict[str, Any]:
    """Changes the study's encoder, and gives the record of the run."""
    backbone, record = study.backbone, {}
    if method.first:
        task, early = method.first(study), min(-(-count // _STEPS_A_FIRST), _MOST_FIRST)
        history = steps.run(
            lambda _, firsts, random: task(Step(firsts, random)),
            early,
            task,
            backbone,
            rate,
            "linker, step",
        )
        record["linker_losses"] = history.losses
    course = Curriculum(study, method, count).to(backbone.device)
    history = steps.run(course, count, course, backbone, rate, tables=course.tables)
    tasks = Counter(course.names[task] for task in course.plan)
    return record | {
        "steps": count,
        "tasks": dict(tasks),
        "losses": history.losses,
        "step_seconds": float(np.median(history.epoch_seconds or [0])),
    }
