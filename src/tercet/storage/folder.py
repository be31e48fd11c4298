"""Reading and writing a model folder. docs/model-folder.md describes the format.

Data files are named after their content and the manifest lists them, so renaming the manifest
into place is the single step that replaces one model by another.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from tercet.errors import ModelFolderError
from tercet.storage import large

FORMAT = "tercet-model"
VERSION = 7
MANIFEST = "tercet.json"
CHECKPOINTS = ".checkpoints"
RUN_LOCK = ".tercet.run"
STUDY = "tuning.sqlite3"
_WORK_FILES = (CHECKPOINTS, RUN_LOCK, large.CHECKED, STUDY, f"{STUDY}-journal")

_LOCK = ".tercet.lock"
_PARTIAL = ".tercet.partial"
_DATA_FILE = re.compile(r"[a-z]+-[0-9a-f]{16}\.(safetensors|parquet)")

Arrays = Mapping[str, np.ndarray[Any, Any]]


@dataclass(frozen=True)
class Contents:
    """JSON values, named groups of arrays, and named tables.

    `companions` are text files of fixed names, for other programs. Tercet never reads them. They
    are made from the name of each part's file.
    """

    description: Mapping[str, Any]
    arrays: Mapping[str, Arrays]
    tables: Mapping[str, pa.Table]
    version: int = VERSION
    companions: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda files: {}


def check_destination(folder: Path) -> None:
    """Refuse, before any work is spent, a place that `write_folder` would refuse."""
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise ModelFolderError(f"{existing} is a file. Give a folder for the model.")
        if not os.access(existing, os.W_OK):
            raise ModelFolderError(f"{existing} cannot be written to. Give another folder.")
        if existing != folder or all(
            _is_ours(path) or path.name in _WORK_FILES for path in folder.iterdir()
        ):
            return
    except OSError as fault:
        raise ModelFolderError(f"{folder} cannot hold the model: {fault}") from None
    if _manifest_or_none(folder) is None:
        raise ModelFolderError(
            f"{folder} holds other files and is not a Tercet model, so it will not be replaced. "
            "Give a new or empty folder."
        )


def check_companions(folder: Path, names: Iterable[str]) -> None:
    """Refuse to write over a file of the user's."""
    for name in sorted(set(names) - set(_companions(folder))):
        if (folder / name).exists():
            raise ModelFolderError(
                f"{folder / name} is not Tercet's, and this model needs that name. Move it, or "
                "give another folder."
            )


def write_folder(folder: Path, contents: Contents) -> None:
    """Replace the model in `folder`, or leave it whole. Files that are not ours stay."""
    from filelock import FileLock  # It imports asyncio, which a prediction need not wait for.

    check_destination(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK):
            try:
                _write_files(folder, contents)
            finally:
                _remove_unlisted(folder)
    except (OSError, SafetensorError) as fault:
        raise ModelFolderError(f"The model could not be saved in {folder}: {fault}") from None


def read_folder(folder: Path) -> Contents:
    manifest = read_manifest(folder)
    try:
        return _read_files(folder, manifest)
    except ModelFolderError:
        # A save may have replaced the model while it was being read.
        if (newer := read_manifest(folder)) == manifest:
            raise
        return _read_files(folder, newer)


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = _manifest_or_none(folder)
    if manifest is None:
        if (folder / MANIFEST).exists():
            raise damaged(folder, f"{MANIFEST} cannot be read")
        if (folder / CHECKPOINTS).exists():
            raise ModelFolderError(
                f"{folder} holds a run that has not finished. If it was stopped, give its train "
                "command again, with --resume."
            )
        state = f"has no {MANIFEST}, so it is not a model" if folder.exists() else "does not exist"
        raise ModelFolderError(f"{folder} {state}. Make one with: tercet train DATA -o {folder}")
    if manifest.get("version") not in range(1, VERSION + 1):
        raise ModelFolderError(
            f"{folder} has format version {manifest.get('version')}, and this Tercet reads "
            f"up to version {VERSION}. Upgrade Tercet."
        )
    is_signed = manifest["version"] >= 3 or "checksum" in manifest
    if is_signed and manifest.get("checksum") != _checksum(manifest):
        raise damaged(folder, f"{MANIFEST} does not match its checksum")
    return manifest


def _read_files(folder: Path, manifest: Mapping[str, Any]) -> Contents:
    arrays, tables = {}, {}
    try:
        for name in manifest["files"]:
            part, path = name.partition("-")[0], folder / name
            if not _DATA_FILE.fullmatch(name) or not _is_intact(part, path):
                raise damaged(folder, f"{name} does not match its checksum")
            if path.suffix == ".parquet":
                tables[part] = parquet.ParquetFile(path).read(use_threads=False)
            else:
                arrays[part] = large.mapped(path) if large.is_large(path) else load_file(path)
        return Contents(manifest["description"], arrays, tables, manifest["version"])
    except OSError as fault:
        raise damaged(folder, str(fault)) from None
    except (KeyError, TypeError, AttributeError, ValueError, SafetensorError) as fault:
        raise damaged(folder, repr(fault)) from None


def _is_intact(part: str, path: Path) -> bool:
    if large.was_checked(path):
        return True
    if is_intact := path.name == _content_name(part, path, path.suffix):
        large.note_checked(path)
    return is_intact


def damaged(folder: Path, reason: str) -> ModelFolderError:
    return ModelFolderError(f"{folder} is damaged: {reason}. Restore a copy or train again.")


def _write_files(folder: Path, contents: Contents) -> None:
    writers: list[tuple[str, str, Callable[[Path], object]]] = []
    for part, arrays in contents.arrays.items():
        writers.append((part, ".safetensors", partial(save_file, dict(arrays))))
    for part, table in contents.tables.items():
        writers.append((part, ".parquet", partial(parquet.write_table, table)))
    scratch, files = folder / _PARTIAL, []
    for part, suffix, write in writers:
        scratch.touch()
        mode = scratch.stat().st_mode
        write(scratch)
        scratch.chmod(mode)  # safetensors makes its files private, whatever the umask.
        files.append(_content_name(part, scratch, suffix))
        _move_durably(scratch, folder / files[-1])
        large.note_checked(folder / files[-1])
    companions = contents.companions({name.partition("-")[0]: name for name in files})
    check_companions(folder, companions)
    stale = set(_companions(folder)) - set(companions)
    manifest = {"format": FORMAT, "version": VERSION, "files": files}
    manifest |= {"companions": list(companions)} if companions else {}
    manifest = json.loads(json.dumps(manifest | {"description": contents.description}))
    text = json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=1, allow_nan=False)
    scratch.write_text(text, "utf-8")
    _move_durably(scratch, folder / MANIFEST)
    for name, text in companions.items():
        scratch.write_text(text, "utf-8")
        _move_durably(scratch, folder / name)
    for path in folder.iterdir():
        if path.name in stale:
            path.unlink()


def _companions(folder: Path) -> list[str]:
    return list((_manifest_or_none(folder) or {}).get("companions", []))


def _checksum(manifest: Mapping[str, Any]) -> str:
    others = {key: value for key, value in manifest.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(others, sort_keys=True).encode()).hexdigest()


def _move_durably(source: Path, target: Path) -> None:
    with source.open("rb+") as file:
        os.fsync(file.fileno())
    source.replace(target)


def _content_name(part: str, path: Path, suffix: str) -> str:
    with path.open("rb") as file:
        return f"{part}-{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}{suffix}"


def _manifest_or_none(folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, RecursionError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if isinstance(manifest, dict) and manifest.get("format") == FORMAT:
            return manifest
    return None


def _is_ours(path: Path) -> bool:
    """Whether a save, perhaps an interrupted one, left this file."""
    return path.name in (_LOCK, _PARTIAL) or bool(_DATA_FILE.fullmatch(path.name))


def _remove_unlisted(folder: Path) -> None:
    listed = (_manifest_or_none(folder) or {}).get("files", [])
    for path in folder.iterdir():
        if _is_ours(path) and path.name not in (_LOCK, *listed):
            # Windows keeps a file that is mapped. The next save removes it.
            with suppress(PermissionError):
                path.unlink()
