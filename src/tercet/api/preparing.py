"""A user's data made ready for a method."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from tercet.api.holdout import Parts, labelled_false, part_facts, weights_of
from tercet.api.knowledge import Knowledge
from tercet.api.request import Request
from tercet.api.rule_text import read_rules
from tercet.api.side_files import named_and_described, text_inputs
from tercet.data.column import Marks
from tercet.data.graph import KnowledgeGraph, Names, has_known_names
from tercet.data.reading import Reader, Source
from tercet.data.side import with_types
from tercet.data.texts import TextInputs
from tercet.data.vocabulary import Ids
from tercet.errors import DataError
from tercet.language.checkpoint import Checkpoint
from tercet.links.fitting import STOPPING_FACTS
from tercet.links.memory import REMEDY, needed_bytes
from tercet.links.methods import DEFAULT_MODEL, METHODS
from tercet.links.methods.evidence import PLANS
from tercet.links.methods.job import Job
from tercet.links.scorer import affordable
from tercet.training.checkpoints import Checkpoints
from tercet.training.devices import require_memory

logger = logging.getLogger(__name__)

_MOST_HELD_OUT = 12_000


@dataclass(frozen=True)
class Prepared:
    """`is_used` marks those of `parts.valid` that the method is given.

    `knowledge` may end in newcomers: entities with text and no training fact. The method never
    sees them or their validation facts, so it cannot learn to favour them.
    """

    request: Request
    graph: KnowledgeGraph
    parts: Parts
    knowledge: Knowledge
    is_used: Marks
    rules: Sequence[tuple[int, Sequence[int]]] | None
    text: TextInputs | None

    @classmethod
    def of(cls, data: Source, request: Request, device: torch.device) -> "Prepared":
        reader, files, plan = Reader(**request.reading), request.files, PLANS[request.effort]
        graph, encoding = reader.graph(data, splits=["valid"]), reader.dialect.encoding
        if not len(graph):
            raise DataError("The data holds no facts to train on.")
        names = named_and_described(graph.names, files, request.name, encoding)
        text = text_inputs(request, names, len(graph.entities), encoding)
        types = (
            with_types(None, files["types"], graph.entities, encoding) if "types" in files else None
        )
        rules = read_rules(files["rules"], graph.relations) if "rules" in files else None

        is_default, has_paths = request.name == DEFAULT_MODEL, request.name in METHODS
        usual = min(plan.lessons, _MOST_HELD_OUT) if is_default else STOPPING_FACTS
        most, lessons = (affordable(n, len(graph.entities)) for n in (usual, plan.lessons))
        if limit := request.method.most_held:
            most = lessons = limit
        parts = part_facts(
            graph, names, request.holdout, most, request.seed, for_reranker=has_paths
        )
        ids = np.concatenate([parts.train, parts.valid[has_known_names(parts.valid)]])
        parts = parts._replace(train=ids[: len(parts.train)])
        train, valid = torch.from_numpy(ids).to(device).tensor_split([len(parts.train)])
        knowledge = Knowledge(names, train, valid, graph.valid is None, types=types)
        if graph.weights is not None:
            weights = weights_of(ids, names, graph, graph.valid)
            if weights is None or not weights[: len(train)].any():
                raise DataError("Every weight is zero. Pass --weight none to leave them out.")
            knowledge = replace(knowledge, weights=torch.from_numpy(weights).to(device))
        # The same facts in another order, so that one copy of them serves for all.
        graph = replace(graph, ids=ids[: len(graph)], weights=None)
        whole = cls(request, graph, parts, knowledge, np.ones(len(parts.valid), bool), rules, text)
        if (is_vast := lessons < plan.lessons and not limit) and len(valid):
            message = "Each query scores %s entities, so validation uses a sample of %s facts."
            logger.warning(message, f"{len(graph.entities):,}", f"{min(len(valid), lessons):,}")
        return whole.using(lessons) if has_paths or limit or is_vast else whole

    @cached_property
    def trained(self) -> Knowledge:
        """Without the newcomers."""
        known, count = self.knowledge, len(self.graph.entities)
        if count == known.shape.entities:
            return known
        is_kept = (known.facts[:, ::2] < count).all(1)
        return replace(
            known,
            names=Names(known.names.entities.first(count), known.names.relations),
            valid=known.valid[is_kept[len(known.train) :]],
            weights=None if known.weights is None else known.weights[is_kept],
        )

    def without_text(self) -> "Prepared":
        valid = self.parts.valid.copy()
        valid[:, ::2][valid[:, ::2] >= len(self.graph.entities)] = -1
        return replace(self, parts=self.parts._replace(valid=valid), knowledge=self.trained)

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
        if self.text:
            digest.update(repr((knowledge.texts, self.text.corpus)).encode())
            if self.text.backbone:
                digest.update(Checkpoint.find(self.text.backbone).fingerprint.encode())
            if vectors := self.text.word_vectors:
                digest.update(repr(vectors.words.to_pylist()).encode() + vectors.values.tobytes())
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
        request, knowledge, used = self.request, self.trained, self.used
        held = knowledge.placed(used[(used[:, ::2] < knowledge.shape.entities).all(1)])
        asked = request.options, request.effort, self.rules
        helps = knowledge.extras(), checkpoints or Checkpoints(), watch
        return Job(knowledge.train, held, knowledge.shape, *asked, progress, *helps, text=self.text)

    @property
    def used(self) -> Ids:
        return np.asarray(self.parts.valid[self.is_used & has_known_names(self.parts.valid)])

    def check(self) -> None:
        """Refuse options that do not fit together, and a job that does not fit in memory."""
        request, job = self.request, self.job(False)
        listed = 2 * len(job.held) * min(PLANS[job.effort].shortlist, job.shape.entities)
        candidates = listed if request.name == DEFAULT_MODEL else 0
        embeddings = request.method.embeddings(job)
        require_memory(needed_bytes(job.shape, embeddings, candidates), job.device, REMEDY)
