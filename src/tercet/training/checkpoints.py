"""Saving a run's stages as it goes.

A run is deterministic, so a resumed one does the same stages in the same order. Each takes up
its last saved state, and whatever lies between the stages is done again.
"""

import json
import logging
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tercet.errors import ModelFolderError
from tercet.storage.folder import MANIFEST, Arrays, Contents, read_folder, write_folder
from tercet.training.team import ALONE, Team

logger = logging.getLogger(__name__)

_LEAST_SECONDS = 1.0
# Saving takes at most about one part in so many of a run's time.
_WORK_FOR_A_SAVE = 40
# A team shards the first table of a course, and what goes with it.
_SHARDED = {"table.0", "moments.0", "best.0"}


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
    """With no `folder`, nothing is kept.

    Each process of the `team` saves its part, in NUMBER-RANK-of-SIZE. A team of any size takes up
    the latest number that has all of its parts.
    """

    def __init__(self, folder: Path | None = None, team: Team = ALONE) -> None:
        self.folder, self._team = folder, team
        self._started = self._saved = time.monotonic()
        self._wait = _LEAST_SECONDS

    def load(self) -> State | None:
        number, state = 0, None
        if saves := [one for one, parts in self._saves().items() if len(parts) == one[1]]:
            try:
                number, state = max(saves)[0], self._own_share(self._saves()[max(saves)])
            except ModelFolderError:
                logger.warning("A checkpoint is damaged, so its part of the run is done again.")
        if len(set(self._team.each(number))) == 1:
            return state
        logger.warning("Not every process can read the checkpoint, so its part is done again.")
        return None

    def offer(self, state: Callable[[], State], *, is_last: bool = False) -> None:
        """Save the state, if the work since the last save is worth it."""
        start, team = time.monotonic(), self._team
        is_due = start - (self._started if is_last else self._saved) >= self._wait
        if self.folder is None or not team.each(is_due)[0]:
            return
        earlier, (tensors, notes), is_written = self._saves(), state(), True
        number = max(team.each(max(earlier, default=[0])[0])) + 1
        try:
            part = self.folder / f"{number}-{team.rank}-of-{team.size}"
            write_folder(part, Contents(notes, as_arrays({"state": tensors}), {}))
        except ModelFolderError as fault:
            logger.warning("Training goes on without a checkpoint. %s", fault)
            is_written = False
        if all(team.each(is_written)):
            for part in chain.from_iterable(earlier.values()):
                shutil.rmtree(part, ignore_errors=True)
        self._saved = time.monotonic()
        self._wait = max(_LEAST_SECONDS, _WORK_FOR_A_SAVE * (self._saved - start))

    def _saves(self) -> dict[tuple[int, int], list[Path]]:
        """The parts of each number and size, by rank."""
        saves: dict[tuple[int, int], list[Path]] = {}
        parts = [] if self.folder is None else self.folder.glob(f"*-*-of-*/{MANIFEST}")
        found = ((list(map(int, re.findall(r"\d+", p.parent.name))), p.parent) for p in parts)
        for (number, _, size), part in sorted(found):
            saves.setdefault((number, size), []).append(part)
        return saves

    def _own_share(self, parts: Sequence[Path]) -> State:
        team, shares = self._team, defaultdict(list)
        for rank, part in enumerate(parts):
            contents = read_folder(part)
            tensors = {name: torch.from_numpy(a) for name, a in contents.arrays["state"].items()}
            for name in tensors.keys() & _SHARDED if len(parts) * team.size > 1 else ():
                ids = rank + len(parts) * torch.arange(len(tensors[name]))
                is_own = ids % team.size == team.rank
                shares[name].append((ids[is_own], tensors[name][is_own]))
        for name, pieces in shares.items():
            ids, rows = map(torch.cat, zip(*pieces, strict=True))
            tensors[name] = rows[ids.argsort()]
        return State(tensors, contents.description)


class Checkpoints:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._stages = folder, 0

    def next_stage(self) -> Stage:
        self._stages += 1
        return Stage(self._folder and self._folder / str(self._stages))
