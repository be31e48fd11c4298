"""Which file of a folder, or which attribute of an object, holds what."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from tercet.data.formats.objects import as_array
from tercet.data.places import SPLIT_NAMES, as_folder, find_split
from tercet.errors import DataError

Sources = dict[str, Any]

LABEL_ROLES = ("labels", *(f"{split}_labels" for split in SPLIT_NAMES))

_NAMES = {
    "edges": ("edges", "edgelist", "graph", "facts", "triples"),
    "features": ("features", "nodefeatures", "attributes"),
    "nodes": ("nodes",),
    "labels": ("labels", "classes", "nodelabels", "graphlabels"),
    "split": ("split", "splits"),
    "graphs": ("graphs", "members"),
    **{
        f"{split}_labels": tuple(f"{word}labels" for word in words)
        for split, words in SPLIT_NAMES.items()
    },
}
_NOT_DATA = ("readme", "license", "licence", "")


def sources_of(data: Any, given: Sources) -> Sources:
    """By role. What is `given` outranks what `data` holds."""
    folder = as_folder(data)
    found = _in_object(data) if folder is None else _in_folder(folder)
    given = {role: source for role, source in given.items() if source is not None}
    if "labels" in given:
        found = {role: source for role, source in found.items() if role not in LABEL_ROLES}
    return found | given


def _in_folder(folder: Path) -> Sources:
    found: Sources = {}
    spare = []
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        stem = re.sub(r"[\W_]", "", path.name.partition(".")[0].casefold())
        role = next((role for role, names in _NAMES.items() if stem in names), None)
        if role in found:
            raise DataError(
                f"{folder} has both {found[role].name} and {path.name}. Keep one there."
            )
        if role:
            found[role] = path
        elif stem not in _NOT_DATA:
            spare.append(path)
    if "edges" not in found:
        found["edges"] = find_split(folder, "train") or (spare[0] if len(spare) == 1 else None)
    if found["edges"] is None:
        if any(folder.glob("*_A.txt*")):
            raise DataError(f"{folder} holds many graphs, in the TU format. Use tercet graphs.")
        raise DataError(f"{folder} has no edges file, such as edges.tsv or facts.csv.gz.")
    return found


def _in_object(data: Any) -> Sources:
    found: Sources = {"edges": data}
    if hasattr(data, "is_multigraph"):
        found["nodes"] = list(data.nodes)
    elif hasattr(data, "edge_stores") and not hasattr(data, "edge_items"):
        found["nodes"] = list(range(data.num_nodes))
        found |= {
            role: data[key] for role, key in (("features", "x"), ("labels", "y")) if key in data
        }
        masks = {
            part: as_array(data[key])
            for part in ("train", "val", "test")
            if (key := f"{part}_mask") in data
        }
        if masks and all(mask.ndim == 1 for mask in masks.values()):
            found["split"] = [
                (node, part) for part, mask in masks.items() for node in np.flatnonzero(mask)
            ]
    return found
