"""Files that are too large to read, or to check, at every load."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

CHECKED = ".tercet.checked"
LARGE_BYTES = 1 << 26


def is_large(path: Path) -> bool:
    return path.stat().st_size >= LARGE_BYTES


def mapped(path: Path) -> dict[str, np.ndarray[Any, Any]]:
    """Only safetensors' reader for PyTorch maps the file. Writes to the arrays never reach it."""
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name).numpy() for name in file.keys()}  # noqa: SIM118


def was_checked(path: Path) -> bool:
    """Whether it matched its checksum, and has not been written to or replaced since."""
    return is_large(path) and _stamp(path) in _stamps(path.parent)


def note_checked(path: Path) -> None:
    if is_large(path):
        kept = [stamp for stamp in _stamps(path.parent) if (path.parent / stamp[0]).exists()]
        with suppress(OSError):
            (path.parent / CHECKED).write_text(json.dumps([*kept, _stamp(path)]))


def _stamp(path: Path) -> list[Any]:
    status = path.stat()
    return [path.name, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]


def _stamps(folder: Path) -> list[list[Any]]:
    with suppress(OSError, ValueError):
        return list(json.loads((folder / CHECKED).read_bytes()))
    return []
