"""What a graph network keeps in its folder. docs/model-folder.md lists it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch

from tercet.api.kinds import require_kind
from tercet.api.networks.encoding import Encoding
from tercet.data.nodes.scaling import Scaling
from tercet.data.vocabulary import Vocabulary
from tercet.graphs.networks import GraphNetwork, Network
from tercet.graphs.plans import DESIGNS, Plan, Sizes
from tercet.storage.folder import Contents, damaged, read_folder, write_folder
from tercet.training.checkpoints import as_arrays, as_tensors

_FLAGS = ("is_directed", "kinds", "has_structure")


@dataclass(frozen=True)
class Trained:
    """With a `threshold`, an item gets every class that is at least so likely."""

    name: str
    task: str
    plan: Plan
    sizes: Sizes
    network: Network | GraphNetwork
    encoding: Encoding
    training: dict[str, Any]
    classes: Vocabulary | None = None
    threshold: float | None = None


def write_network(folder: Path, trained: Trained) -> None:
    encoding = trained.encoding
    description = {
        "model": trained.name,
        "task": trained.task,
        "settings": asdict(trained.plan),
        "sizes": trained.sizes._asdict(),
        "encoding": {name: getattr(encoding, name) for name in _FLAGS},
        "threshold": trained.threshold,
        "training": trained.training,
    }
    parts = {"weights": trained.network.state_dict()}
    parts |= {} if encoding.vectors is None else {"vectors": {"node": encoding.vectors}}
    names = {"classes": trained.classes, "relations": encoding.relations, "nodes": encoding.nodes}
    tables = {part: pa.table({"label": v.labels}) for part, v in names.items() if v is not None}
    tables |= {"features": encoding.scaling.table} if encoding.scaling else {}
    write_folder(folder, Contents(description, as_arrays(parts), tables))


def read_network(folder: Path, device: torch.device) -> Trained:
    contents = read_folder(folder)
    require_kind(folder, description := contents.description, "network")

    def names(kind: str, part: str) -> Vocabulary | None:
        table = contents.tables.get(part)
        return None if table is None else Vocabulary(kind, table["label"].combine_chunks())

    try:
        name, task = description["model"], description["task"]
        plan, sizes = Plan(**description["settings"]), Sizes(**description["sizes"])
        parts = as_tensors(contents, device)
        kind = GraphNetwork if task == "graphs" else Network
        with torch.random.fork_rng(devices=[]):
            network = kind(DESIGNS["mlp" if "vectors" in parts else name], plan, sizes).to(device)
        network.load_state_dict(parts["weights"])
        encoding = Encoding(
            **description["encoding"],
            relations=names("relation", "relations"),
            scaling=None if "vectors" in parts else Scaling(contents.tables["features"]),
            nodes=names("node", "nodes"),
            vectors=parts.get("vectors", {}).get("node"),
        )
        about = description["training"], names("class", "classes"), description["threshold"]
        return Trained(name, task, plan, sizes, network, encoding, *about)
    except (KeyError, TypeError, RuntimeError) as fault:
        raise damaged(folder, f"its parts do not fit: {fault}") from None
