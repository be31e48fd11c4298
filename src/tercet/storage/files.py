"""Writing a file or a folder so that it appears whole, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tercet.errors import DataError


def free_path(name: str | os.PathLike[str], *, replace: bool = False) -> Path:
    """Refuse, before any work is spent, a place that holds something of the user's."""
    path = Path(name).expanduser()
    if path.is_dir() and any(path.iterdir()):
        raise DataError(f"{path} is a folder with files in it. Give a new or empty folder.")
    if path.exists() and not path.is_dir() and not replace:
        raise DataError(f"{path} exists already. Delete it, or give another name.")
    return path


@contextmanager
def written_whole(name: str | os.PathLike[str], *, replace: bool = False) -> Iterator[Path]:
    """Yields a scratch path to write to, which then takes the name."""
    path = free_path(name, replace=replace).absolute()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tercet-", dir=path.parent) as scratch:
            yield (draft := Path(scratch, path.name))
            if draft.is_dir() and path.is_dir():
                # The user's terminal may stand in that folder.
                for file in draft.iterdir():
                    shutil.move(file, path)
            else:
                draft.replace(path)
    except OSError as fault:
        raise DataError(f"{name} cannot be written: {fault}") from None
