"""A model folder while a run is aimed at it: its lock, and the checkpoints of unfinished runs."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tercet.errors import ModelFolderError
from tercet.storage.folder import (
    CHECKPOINTS,
    MANIFEST,
    RUN_LOCK,
    Contents,
    check_destination,
    read_manifest,
    write_folder,
)

logger = logging.getLogger(__name__)

# What a run's result depends on: a digest of its data under "data", and its options.
Identity = Mapping[str, Any]


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Check the folder and keep other runs out. The lock goes when its process dies."""
    from filelock import FileLock, Timeout  # It imports asyncio, which is slow.

    check_destination(folder)
    was_there, lock = folder.exists(), FileLock(folder / RUN_LOCK, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise ModelFolderError(
            f"Another run is writing to {folder}. Wait for it, or give another folder."
        ) from None
    except OSError as fault:
        raise ModelFolderError(f"{folder} cannot be written to: {fault}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            if not was_there and [path.name for path in folder.iterdir()] == [RUN_LOCK]:
                shutil.rmtree(folder)
        lock.release()


def finished_description(folder: Path) -> Mapping[str, Any] | None:
    """That of the model in `folder`, unless there is none or its run was interrupted."""
    if not (folder / MANIFEST).exists():
        return None
    try:
        description: Mapping[str, Any] = read_manifest(folder).get("description", {})
    except ModelFolderError:
        return {}
    training = description.get("training", {})
    return None if training.get("interrupted") and not training.get("updates") else description


def start_run(folder: Path, identity: Identity, *, resume: bool) -> Path:
    """The place for this run's checkpoints. Those of other runs stay until one finishes."""
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    place, others = folder / CHECKPOINTS / digest, _unfinished(folder)
    if identity in others:
        logger.warning("Continuing the unfinished run in %s.", folder)
        return place
    if resume and (finished := finished_description(folder)) is not None:
        others.append(finished.get("run", {}))
    if resume and others:
        raise ModelFolderError(
            f"The run in {folder} cannot be resumed: {_difference(others[0], identity)}. "
            "Give it the same data and options, or leave out --resume to start again."
        )
    if resume:
        logger.warning("%s has no checkpoint, so the run starts from the beginning.", folder)
    elif others:
        logger.warning("%s has another unfinished run. It is kept until this one ends.", folder)
    write_folder(place / "run", Contents(identity, {}, {}))
    return place


def end_runs(folder: Path) -> None:
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)


def _unfinished(folder: Path) -> list[Identity]:
    found = []
    for place in sorted(folder.glob(f"{CHECKPOINTS}/*/run")):
        with suppress(ModelFolderError):
            found.append(read_manifest(place)["description"])
    return found


def _difference(old: Identity, new: Identity) -> str:
    changed = sorted(key for key in {*old, *new} - {"data"} if old.get(key) != new.get(key))
    if not changed or not old:
        return "the data has changed"
    return ", ".join(
        f"{key} was {old.get(key, 'not given')} and is now {new.get(key, 'not given')}"
        for key in changed
    )
