"""A user's data made ready for a method, and the method's result made into a model."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from tercet.api.evaluation import evaluate_facts
from tercet.api.holdout import Parts, labelled_false, part_facts, weights_of
from tercet.api.knowledge import MOST_CHECKS, Knowledge
from tercet.api.model import Model
from tercet.api.request import Request
from tercet.api.rule_text import read_rules
from tercet.data.column import Marks
from tercet.data.graph import KnowledgeGraph, has_known_names
from tercet.data.reading import Reader, Source
from tercet.data.side import with_names, with_types
from tercet.errors import DataError
from tercet.links.fitting import STOPPING_FACTS
from tercet.links.memory import REMEDY, needed_bytes
from tercet.links.methods import DEFAULT_MODEL, METHODS
from tercet.links.methods.evidence import PLANS
from tercet.links.methods.job import Fitted, Job
from tercet.links.predictor import Predictor
from tercet.links.scorer import affordable
from tercet.training.checkpoints import Checkpoints
from tercet.training.devices import require_memory

_MOST_HELD_OUT = 12_000


@dataclass(frozen=True)
class Prepared:
    """`is_used` marks those of `parts.valid` that the method is given."""

    request: Request
    graph: KnowledgeGraph
    parts: Parts
    knowledge: Knowledge
    is_used: Marks
    rules: Sequence[tuple[int, Sequence[int]]] | None

    @classmethod
    def of(cls, data: Source, request: Request, device: torch.device) -> "Prepared":
        reader, files, plan = Reader(**request.reading), request.files, PLANS[request.effort]
        graph, encoding = reader.graph(data, splits=["valid"]), reader.dialect.encoding
        if not len(graph):
            raise DataError("The data holds no facts to train on.")
        names = graph.names
        if "names" in files:
            names = with_names(names, files["names"], encoding)
        types = (
            with_types(None, files["types"], graph.entities, encoding) if "types" in files else None
        )
        rules = read_rules(files["rules"], graph.relations) if "rules" in files else None

        is_default, has_paths = request.name == DEFAULT_MODEL, request.name in METHODS
        usual = min(plan.lessons, _MOST_HELD_OUT) if is_default else STOPPING_FACTS
        most, lessons = (affordable(n, len(graph.entities)) for n in (usual, plan.lessons))
        parts = part_facts(graph, request.holdout, most, request.seed, for_reranker=has_paths)
        ids = parts.train, parts.valid[has_known_names(parts.valid)]
        train, valid = (torch.from_numpy(facts).to(device) for facts in ids)
        knowledge = Knowledge(names, train, valid, graph.valid is None, types=types)
        if graph.weights is not None:
            weights = weights_of(np.concatenate(ids), names, graph, graph.valid)
            if weights is None or not weights[: len(train)].any():
                raise DataError("Every weight is zero. Pass --weight none to leave them out.")
            knowledge = replace(knowledge, weights=torch.from_numpy(weights).to(device))
        whole = cls(request, graph, parts, knowledge, np.ones(len(parts.valid), bool), rules)
        return whole.using(lessons) if has_paths else whole

    def using(self, most: int) -> "Prepared":
        """With at most so many of the validation facts."""
        draws = np.random.default_rng(self.request.seed).permutation(len(self.is_used))
        return replace(self, is_used=draws < most)

    def identity(self) -> dict[str, Any]:
        """Equal for two runs that would give the same model."""
        digest, knowledge = hashlib.sha256(repr(self.rules).encode()), self.knowledge
        types = knowledge.types
        for vocabulary in (*knowledge.names.by_column[:2], *([types.types] if types else [])):
            digest.update(repr(vocabulary.labels.to_pylist()).encode())
            digest.update(repr(vocabulary.names and vocabulary.names.to_pylist()).encode())
        weights = None if knowledge.weights is None else knowledge.weights.numpy(force=True)
        facts = self.parts.train, self.parts.valid, labelled_false(self.graph)
        for array in (*facts, weights, types.pairs if types else None):
            digest.update(
                b"|"
                if array is None
                else hashlib.sha256(np.ascontiguousarray(array).reshape(-1).data).digest()
            )
        return {"data": digest.hexdigest(), "version": version("tercet"), **self.request.choices}

    def job(
        self,
        progress: bool | None,
        checkpoints: Checkpoints | None = None,
        watch: Callable[[float], None] | None = None,
    ) -> Job:
        request, knowledge, valid = self.request, self.knowledge, self.parts.valid
        held = knowledge.placed(valid[self.is_used & has_known_names(valid)])
        asked = request.options, request.effort, self.rules
        helps = knowledge.extras(), checkpoints or Checkpoints(), watch
        return Job(knowledge.train, held, knowledge.shape, *asked, progress, *helps)

    def check(self) -> None:
        """Refuse options that do not fit together, and a job that does not fit in memory."""
        request, job = self.request, self.job(False)
        listed = 2 * len(job.held) * min(PLANS[job.effort].shortlist, job.shape.entities)
        candidates = listed if request.name == DEFAULT_MODEL else 0
        embeddings = request.method.embeddings(job)
        require_memory(needed_bytes(job.shape, embeddings, candidates), job.device, REMEDY)

    def validation(self, fitted: Fitted) -> dict[str, Any] | None:
        parts, knowledge = self.parts, self.knowledge
        is_shown, is_seen = self.is_used & parts.reported, has_known_names(parts.valid)
        if not is_shown.any():
            return None
        others = knowledge.placed(parts.valid[is_seen & ~is_shown])
        before, ranks = Knowledge(knowledge.names, knowledge.train, others), fitted.ranks
        if ranks is not None:
            ranks = ranks[:, torch.from_numpy(is_shown[self.is_used & is_seen])]
        scorer = fitted.assessor.scorer
        return evaluate_facts(scorer, before, parts.valid[is_shown], parts.dropped, ranks).to_dict()

    def model(self, fitted: Fitted, start: float, run: Any = None, **record: Any) -> Model:
        """`start` is when fitting began, and `record` adds to the record of the run."""
        request, knowledge, graph = self.request, self.knowledge, self.graph
        record["valid"] = record.get("valid") or self.validation(fitted)
        predictor = Predictor.of(fitted, knowledge.placed(labelled_false(graph)), request.seed)
        if knowledge.rejoined and len(knowledge.valid):
            predictor = predictor.over(knowledge.index(), request.seed)
        training = {
            "facts": len(knowledge.train),
            "rows_read": graph.rows_read,
            "dropped": dict(graph.dropped),
            "effort": request.effort,
            "weighted": knowledge.weights is not None,
            **fitted.record,
            **record,
            "calibration_error": predictor.calibration.error,
            "seconds": time.perf_counter() - start,
        }
        description = {
            "model": request.name,
            "options": request.recorded,
            "settings": asdict(fitted.assessor.embedding.settings),
            "training": training,
        }
        knowledge = replace(knowledge, checks=self._checks(fitted))
        return Model(predictor, knowledge, description | ({"run": run} if run else {}))

    def _checks(self, fitted: Fitted) -> torch.Tensor:
        """A sample of the reported facts that the reranker's first network did not fit."""
        facts = (fitted.folds[0].facts if fitted.folds else self.knowledge.valid).numpy(force=True)
        facts = facts[~self.graph.names.among(facts, self.parts.valid[~self.parts.reported])]
        return self.knowledge.placed(np.random.default_rng(0).permutation(facts)[:MOST_CHECKS])
