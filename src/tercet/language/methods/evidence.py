"""The default model with text: a frozen backbone's vectors feed a retriever and the reranker."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from tercet.data.texts import Texts
from tercet.graphs.nearest import nearest
from tercet.language.checkpoint import Checkpoint
from tercet.language.frozen import FrozenEncoder
from tercet.language.projection import named
from tercet.links.chances.assessor import Assessor
from tercet.links.methods.evidence import fit_evidence
from tercet.links.methods.job import Fitted, Job
from tercet.links.text.index import TextIndex
from tercet.links.text.model import PEERS, Placer, TextModel, among_peers
from tercet.links.text.retriever import TextRetriever
from tercet.training.checkpoints import State
from tercet.training.devices import require_memory
from tercet.training.layers import with_relations

_TOKENS = 128
# The vectors as stored and as used, the retriever's three tables, and the words.
_BYTES_AN_ENTITY = 32_000


@dataclass(frozen=True)
class FrozenModel(TextModel):
    """The backbone is not saved. It is found by name, and only when there is new text to read."""

    retriever: TextRetriever
    backbone: str
    fingerprint: str
    max_tokens: int

    @property
    def texts(self) -> Texts:  # type: ignore[override]
        return self.retriever.index.texts

    def reading(self, texts: Texts) -> Self:
        old, changed = self.retriever.index, texts.changed_since(self.texts)
        vectors = pad(old.vectors, (0, 0, 0, len(texts.names) - len(self.texts.names)))
        if changed:
            encoder = _encoder(self.backbone, self.fingerprint, self.max_tokens, vectors.device)
            vectors[:, changed] = _encode(encoder, texts.take(changed), None)
        weights = with_relations(self.retriever.weights, 2 * len(texts.relations))
        return replace(
            self, retriever=TextRetriever(TextIndex(texts, vectors, old.centre), weights)
        )

    def placer(self, entities: Tensor, has_facts: Tensor) -> Placer:
        units, settled = self.retriever.index.units[0], has_facts.nonzero()[:, 0]
        return among_peers(settled[nearest(units[entities], units[settled], PEERS)[1]])

    def attach(self, assessor: Assessor) -> Assessor:
        rerank = assessor.rerank
        assert rerank is not None
        retrieval = replace(rerank.retrieval, text=self.retriever)
        return replace(assessor, rerank=rerank.using(retrieval, rerank.gaps))

    def state(self) -> State:
        index, weights = self.retriever.index, self.retriever.weights
        tensors = {f"retriever.{name}": values for name, values in weights.items()}
        notes = {name: getattr(self, name) for name in ("backbone", "fingerprint", "max_tokens")}
        return State(tensors | {"vectors": index.vectors, "centre": index.centre}, notes)

    @classmethod
    def restored(cls, state: State, texts: Texts) -> Self:
        index = TextIndex(texts, state.tensors["vectors"], state.tensors["centre"])
        return cls(TextRetriever(index, named(state.tensors, "retriever.")), **state.notes)


@lru_cache(1)
def _encoder(name: str, fingerprint: str, max_tokens: int, device: torch.device) -> FrozenEncoder:
    return FrozenEncoder(Checkpoint.find(name, fingerprint), max_tokens, device)


def _encode(encoder: FrozenEncoder, texts: Texts, progress: bool | None) -> Tensor:
    return encoder.encode([*texts.whole, *texts.names], progress).view(2, len(texts.names), -1)


def fit_evidence_with_text(job: Job) -> Fitted:
    assert job.text is not None
    texts, most = job.text.texts, job.text.max_tokens or _TOKENS
    require_memory(_BYTES_AN_ENTITY * len(texts.names), job.device, "Leave out --descriptions")
    checkpoint = Checkpoint.find(job.text.backbone)
    vectors = _encode(FrozenEncoder(checkpoint, most, job.device), texts, job.progress)
    index = TextIndex(texts, vectors, vectors.mean(1, keepdim=True, dtype=torch.float32))
    fitted = fit_evidence(replace(job, extras=job.extras._replace(text=index)))
    assert fitted.assessor.rerank is not None
    retriever = fitted.assessor.rerank.retrieval.text
    assert retriever is not None
    fitted.record["text"] = {"backbone": checkpoint.name}
    return fitted._replace(
        text=FrozenModel(retriever, checkpoint.name, checkpoint.fingerprint, most)
    )
