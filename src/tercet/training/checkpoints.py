"""Saving a run's stages as it goes.

A run is deterministic, so a resumed one does the same stages in the same order. Each takes up
its last saved state, and whatever lies between the stages is done again.
"""

import json
import logging
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tercet.errors import ModelFolderError
from tercet.storage.folder import MANIFEST, Arrays, Contents, read_folder, write_folder

logger = logging.getLogger(__name__)

_LEAST_SECONDS = 1.0
# Saving takes at most about one part in so many of a run's time.
_WORK_FOR_A_SAVE = 40


class State(NamedTuple):
    """Tensors, and values that JSON can hold."""

    tensors: Mapping[str, Tensor]
    notes: Mapping[str, Any]


def as_tensor(value: Any) -> Tensor:
    """JSON as bytes, for what is too long for the notes."""
    return torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)


def from_tensor(data: Tensor) -> Any:
    return json.loads(data.numpy(force=True).tobytes())


def as_arrays(parts: Mapping[str, Mapping[str, Any]]) -> dict[str, Arrays]:
    """Named groups of tensors, as a folder keeps them."""
    return {
        part: {name: torch.as_tensor(t).contiguous().numpy(force=True) for name, t in own.items()}
        for part, own in parts.items()
    }


def as_tensors(contents: Contents, device: torch.device) -> dict[str, dict[str, Tensor]]:
    return {
        part: {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        for part, arrays in contents.arrays.items()
    }


class Stage:
    """With no `folder`, nothing is kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._started = self._saved = time.monotonic()
        self._wait = _LEAST_SECONDS

    def load(self) -> State | None:
        if self._folder is None or not (self._folder / MANIFEST).exists():
            return None
        try:
            contents = read_folder(self._folder)
        except ModelFolderError:
            logger.warning("A checkpoint is damaged, so its part of the run is done again.")
            return None
        tensors = {name: torch.from_numpy(a) for name, a in contents.arrays["state"].items()}
        return State(tensors, contents.description)

    def offer(self, state: Callable[[], State], *, is_last: bool = False) -> None:
        """Save the state, if the work since the last save is worth it."""
        start = time.monotonic()
        is_due = start - self._saved >= self._wait
        if self._folder is None or not (
            is_due or (is_last and start - self._started >= self._wait)
        ):
            return
        tensors, notes = state()
        try:
            write_folder(self._folder, Contents(notes, as_arrays({"state": tensors}), {}))
        except ModelFolderError as fault:
            logger.warning("Training goes on without a checkpoint. %s", fault)
        self._saved = time.monotonic()
        self._wait = max(_LEAST_SECONDS, _WORK_FOR_A_SAVE * (self._saved - start))


class Checkpoints:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._stages = folder, 0

    def next_stage(self) -> Stage:
        self._stages += 1
        return Stage(self._folder and self._folder / str(self._stages))
