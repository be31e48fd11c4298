"""A language model's run, with its checkpoints in the folder that it is aimed at."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from tercet.api.kinds import kind_of
from tercet.api.language.model import LanguageModel, load_lm
from tercet.api.language.saving import COMPANIONS, Parts
from tercet.data.reading import Reader, ReadingOptions
from tercet.errors import ModelFolderError, SettingError, unknown_option
from tercet.storage.folder import check_companions, check_destination
from tercet.storage.runs import claimed, end_runs, finished_description, start_run
from tercet.training.checkpoints import Checkpoints
from tercet.training.devices import choose_device
from tercet.training.options import checked_number

_NUMBERS = {"seed": int, "batch_size": int, "learning_rate": float}


class RunOptions(ReadingOptions, total=False):
    """With an `output` folder a run keeps checkpoints there and saves its model."""

    seed: int
    batch_size: int | None
    learning_rate: float | None
    output: str | os.PathLike[str] | None
    resume: bool
    device: str
    progress: bool | None


@dataclass(frozen=True)
class Run:
    """`choices` are the options that the result depends on."""

    choices: dict[str, Any]
    folder: Path | None
    resume: bool
    device: str
    progress: bool | None
    reader: Reader

    @classmethod
    def of(cls, options: Mapping[str, Any], **counts: int | None) -> "Run":
        """Every option is checked, before any work is spent."""
        for name in options.keys() - RunOptions.__annotations__.keys():
            raise unknown_option(name, [*RunOptions.__annotations__, *counts])
        given = (
            {"seed": 0} | {name: options.get(name) for name in _NUMBERS if name in options} | counts
        )
        choices = {
            n: checked_number(n, v, _NUMBERS.get(n, int))
            for n, v in given.items()
            if v is not None or n == "seed"
        }
        output, resume, device = (
            options.get("output"),
            options.get("resume", False),
            options.get("device", "auto"),
        )
        choose_device(device)
        if folder := None if output is None else Path(output).expanduser():
            check_destination(folder)
            check_companions(folder, COMPANIONS)
            if (old := finished_description(folder)) and kind_of(old) != "language":
                raise ModelFolderError(f"{folder} holds another kind of model. Give a new folder.")
        elif resume:
            raise SettingError("resume needs the run's folder. Give output too.")
        reading: Any = {n: v for n, v in options.items() if n in ReadingOptions.__annotations__}
        return cls(choices, folder, resume, device, options.get("progress"), Reader(**reading))

    def finish(self, data: Iterable[Any], work: Callable[[Checkpoints], Parts]) -> LanguageModel:
        """`data` is all else that the result depends on."""
        if (folder := self.folder) is None:
            return LanguageModel(work(Checkpoints()))
        identity = {"data": _digest(data), "version": version("tercet"), **self.choices}
        with claimed(folder):
            if self.resume and (finished_description(folder) or {}).get("run") == identity:
                return load_lm(folder, device=self.device)
            parts = work(Checkpoints(start_run(folder, identity, resume=self.resume)))
            model = LanguageModel(
                parts._replace(description={**parts.description, "run": identity})
            )
            model.save(folder)
            end_runs(folder)
        return model


def _digest(data: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for part in data:
        part = part.numpy(force=True) if isinstance(part, Tensor) else part
        own = (
            np.ascontiguousarray(part).tobytes()
            if isinstance(part, np.ndarray)
            else ascii(part).encode()
        )
        digest.update(hashlib.sha256(own).digest())
    return digest.hexdigest()
