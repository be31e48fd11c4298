"""From what the user has typed to a file, or to the files of a folder of splits."""

import os
from pathlib import Path

from tercet.data.datasets import ARCHIVES, PREFIX, dataset_folder
from tercet.errors import DataError, suggestion

SPLIT_NAMES = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "val", "dev"),
    "test": ("test", "testing"),
}


def as_folder(source: object) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    if (path := Path(source).expanduser()).is_dir():
        return path
    is_named = str(source).startswith(PREFIX) and not path.exists()
    return dataset_folder(str(source).removeprefix(PREFIX)) if is_named else None


def existing_file(name: str | os.PathLike[str]) -> Path:
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.exists():
        raise DataError(f"{path} is not a regular file. Give the path of a file.")
    if str(name).lower() in ARCHIVES:
        raise DataError(f"{path} does not exist. To download that data set, write {PREFIX}{name}")
    neighbours = (other.name for other in path.parent.glob("*"))
    raise DataError(f"{path} does not exist.{suggestion(path.name, neighbours)}")


def find_split(folder: Path, split: str) -> Path | None:
    found = sorted(
        path
        for path in folder.iterdir()
        if path.name.partition(".")[0].casefold() in SPLIT_NAMES[split] and path.is_file()
    )
    if len(found) > 1:
        names = " and ".join(path.name for path in found)
        raise DataError(f"{folder} has several {split} files: {names}. Keep one of them there.")
    return found[0] if found else None


def required_split(folder: Path, split: str) -> Path:
    if (path := find_split(folder, split)) is None:
        raise DataError(
            f"{folder} has no {split} file, such as {split}.tsv or {split}.csv.gz. "
            "Give a folder of splits, or one file of facts."
        )
    return path
