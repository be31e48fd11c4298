"""Training candidate classifiers, and choosing among them on validation items."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from tercet.api.networks.choices import Options, Task, network_plan, shallow_plan
from tercet.api.networks.edges import plain_graph
from tercet.api.networks.encoding import Encoding
from tercet.api.networks.saving import Trained
from tercet.data.column import Marks
from tercet.data.nodes.classes import Classes, hold_out
from tercet.data.nodes.graph import NodeGraph
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError
from tercet.graphs.plans import DESIGNS, Design
from tercet.graphs.recipes import Supply
from tercet.graphs.runners import Scene
from tercet.graphs.shallow import SHALLOW
from tercet.graphs.supervised import (
    Labelled,
    Learned,
    learn_again,
    learn_classes,
    probabilities,
    verdicts,
)
from tercet.metrics.labelling import labelling_metrics, likeliest

logger = logging.getLogger(__name__)

_VALID_SHARE = 0.2
_FEWEST_TO_VALIDATE = 4


class Entrant(NamedTuple):
    """`columns` are the classes that it knows, and `rows` the labelled items that it has fitted."""

    name: str
    encoding: Encoding
    scene: Scene
    learned: Learned
    columns: Ids
    rows: Marks
    is_multiple: bool
    record: dict[str, Any]


@dataclass(frozen=True)
class Contest:
    data: NodeGraph
    classes: Classes
    task: Task
    options: Options
    is_directed: bool
    has_indicators: bool
    device: torch.device
    progress: bool | None
    _vectors: dict[str, Encoding] = field(default_factory=dict)

    @property
    def seed(self) -> int:
        return int(self.options.get("seed", 0))

    def winner(self, methods: Sequence[str], train: Marks, valid: Marks) -> Entrant:
        """Without `valid` items, some of `train` serve, and only then is `valid` not the user's."""
        if not train.any():
            raise DataError("No labelled item is left to train on. Check the split.")
        if not valid.any():
            valid = np.zeros_like(train)
            valid[train] = hold_out(self.classes.marks[train], _VALID_SHARE, self.seed)
            if valid.sum() < _FEWEST_TO_VALIDATE:
                logger.warning(
                    "There are too few labels to validate on, so %s is not checked.", methods[0]
                )
                methods, valid = methods[:1], valid & False
        best, rows = None, []
        for name in methods:
            entrant = self._enter(name, train & ~valid, valid)
            rows.append({"model": name, "best_epoch": entrant.learned.best_epoch})
            rows[-1] |= self.figures(entrant, valid, "valid")
            best = entrant if best is None or entrant.learned.score > best.learned.score else best
        assert best is not None
        history = best.learned.history
        record = rows[list(methods).index(best.name)] | {
            "candidates": rows,
            "epochs": len(history.losses),
        }
        return best._replace(
            record=record | {"valid": int(valid.sum()), "epoch_seconds": history.epoch_seconds}
        )

    def refitted(self, entrant: Entrant, rows: Marks) -> Entrant:
        """On these items, of which Tercet had held some out."""
        if (rows == entrant.rows).all():
            return entrant
        encoding, scene = self._encoded(entrant.name, rows)
        columns = np.flatnonzero(self.classes.marks[rows].any(0))
        labelled = self._labelled(rows, columns, entrant.is_multiple)
        learned = learn_again(
            _design(entrant.name), entrant.learned, scene, labelled, self.progress
        )
        return entrant._replace(
            encoding=encoding, scene=scene, learned=learned, columns=columns, rows=rows
        )

    def figures(self, entrant: Entrant, rows: Marks, prefix: str) -> dict[str, float]:
        """A class that the entrant has never seen counts as a miss."""
        if not rows.any():
            return {}
        true, items = self.classes.marks[rows], torch.from_numpy(self.classes.items[rows])
        logits = entrant.learned.runner.outputs(items.to(self.device))
        chances = torch.zeros(true.shape)
        chances[:, entrant.columns] = probabilities(logits, entrant.is_multiple).cpu()
        threshold = entrant.learned.threshold if entrant.is_multiple else None
        found = labelling_metrics(verdicts(chances, threshold).numpy(), true)
        if entrant.is_multiple and prefix == "test":
            told = labelling_metrics(likeliest(chances.numpy(), true.sum(1)), true)
            found["micro_f1_with_counts"] = told["micro_f1"]
        if prefix == "test":
            commonest = self.classes.marks[entrant.rows].sum(0).argmax() == np.arange(true.shape[1])
            guessed = labelling_metrics(np.broadcast_to(commonest, true.shape), true)
            found |= {f"baseline_{name}": value for name, value in guessed.items()}
        return {f"{prefix}_{name}": value for name, value in found.items()}

    def trained(self, entrant: Entrant, record: dict[str, Any]) -> Trained:
        learned, names = (
            entrant.learned,
            Vocabulary("class", self.classes.names.labels_of(entrant.columns)),
        )
        network, sizes = learned.runner.network, entrant.scene.sizes(len(names))
        plan = shallow_plan(entrant.name, self.options) if entrant.name in SHALLOW else learned.plan
        record = (
            entrant.record | record | {"settings": asdict(plan), "multi_label": entrant.is_multiple}
        )
        threshold = learned.threshold if entrant.is_multiple else None
        return Trained(
            entrant.name,
            self.task,
            learned.plan,
            sizes,
            network,
            entrant.encoding,
            record,
            names,
            threshold,
        )

    def _enter(self, name: str, train: Marks, valid: Marks) -> Entrant:
        marks, (encoding, scene) = (
            self.classes.marks[train | valid],
            self._encoded(name, train | valid),
        )
        columns, is_multiple = np.flatnonzero(marks.any(0)), bool((marks.sum(1) > 1).any())
        parts = [
            self._labelled(rows, columns, is_multiple) if rows.any() else None
            for rows in (train, valid)
        ]
        assert parts[0] is not None
        plan = network_plan(
            name,
            self.options,
            self.task,
            Supply(int(train.sum()), scene.sizes(0).inputs * (encoding.kinds is not None)),
        )
        learned = learn_classes(_design(name), plan, scene, parts[0], parts[1], self.progress)
        return Entrant(name, encoding, scene, learned, columns, train, is_multiple, {})

    def _labelled(self, rows: Marks, columns: Ids, is_multiple: bool) -> Labelled:
        arrays = self.classes.items[rows], self.classes.marks[rows][:, columns]
        items, marks = (torch.from_numpy(array).to(self.device) for array in arrays)
        return Labelled(items, marks, is_multiple)

    def _encoded(self, name: str, rows: Marks) -> tuple[Encoding, Scene]:
        data = self.data
        if name in SHALLOW:
            if name not in self._vectors:
                graph = plain_graph(data, self.is_directed, outward=True).to(self.device)
                found = SHALLOW[name].fit(
                    graph, self.is_directed, shallow_plan(name, self.options), self.progress
                )
                vectors = normalize(found.vectors)
                vectors = normalize(vectors - vectors.mean(0)).cpu()
                self._vectors[name] = Encoding(self.is_directed, nodes=data.nodes, vectors=vectors)
            return self._vectors[name], self._vectors[name].scene(data, self.device)
        encoding, nodes = encoding_for(name, data, self.is_directed, self.has_indicators), None
        if data.graphs:
            encoding = replace(encoding, has_structure=name != "mlp" or not data.features)
            sets, members = data.graphs.pairs.T
            nodes = members[np.isin(sets, self.classes.items[rows])]
        return encoding.fitted(data, self.device, nodes)


def encoding_for(name: str, data: NodeGraph, is_directed: bool, has_indicators: bool) -> Encoding:
    relations = data.relations if DESIGNS[name].is_relational else None
    if data.features:
        return Encoding(is_directed, data.features.kinds, relations=relations)
    return Encoding(
        is_directed,
        None,
        True,
        relations,
        nodes=data.nodes if has_indicators and name != "mlp" else None,
    )


def _design(name: str) -> Design:
    return DESIGNS["mlp" if name in SHALLOW else name]
