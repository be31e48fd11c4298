"""Completion from word embeddings: ComplEx on a learned map of each entity's word vectors."""

from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from tercet.data.texts import Texts
from tercet.data.word_files import as_key
from tercet.language.lexicon import Lexicon
from tercet.language.projection import Projection, fit_projection
from tercet.links.methods.job import Embeddings, Fitted, Job, embedding_alone
from tercet.links.models.complex import ComplEx
from tercet.links.text.model import Placer, TextModel
from tercet.training.checkpoints import State

_WORDS, _UNITS = 256, 512


@dataclass(frozen=True)
class WordModel(TextModel):
    texts: Texts
    lexicon: Lexicon
    projection: Projection
    most: int

    fixes_vectors = True

    def reading(self, texts: Texts) -> Self:
        return replace(self, texts=texts)

    @torch.no_grad()
    def placer(self, entities: Tensor, has_facts: Tensor) -> Placer:
        inputs = entity_vectors(self.lexicon, self.texts.take(entities.tolist()), self.most)
        rows: Tensor = self.projection(inputs)
        return lambda table: rows

    def state(self) -> State:
        return State(self.lexicon.state() | self.projection.state(), {"max_tokens": self.most})

    @classmethod
    def restored(cls, state: State, texts: Texts) -> Self:
        parts = Lexicon.restored(state.tensors), Projection.restored(state.tensors)
        return cls(texts, *parts, state.notes["max_tokens"])


def entity_vectors(lexicon: Lexicon, texts: Texts, most: int) -> Tensor:
    """A vector for the name, beside one for the description. Each is a weighted mean of words.

    A name that the lexicon has whole gets that vector.
    """
    means = []
    for part in (texts.names, texts.descriptions):
        ids, offsets = lexicon.ids(part, most)
        weights = lexicon.weights[ids]
        sums = embedding_bag(
            ids, lexicon.vectors, offsets[:-1], mode="sum", per_sample_weights=weights
        )
        means.append(normalize(sums))
    for spellings in (texts.names, texts.labels):
        keys = pa.array([as_key(spelling) for spelling in spellings], pa.string())
        whole = torch.from_numpy(lexicon.words.ids_of(keys)).to(ids.device)
        means[0][whole >= 0] = lexicon.vectors[whole[whole >= 0]]
    return torch.cat(means, 1)


def planned_words(job: Job) -> Embeddings:
    recipe = {
        "dim": job.shape.dim(256),
        "epochs": job.shape.epochs(10),
        "optimiser": "adam",
        "learning_rate": 0.004,
        "relation_rate": 10.0,
        "relation_loss": 0.0,
        "penalty_weight": 0.02,
    }
    return [(ComplEx, job.settings(ComplEx, recipe))]


def fit_words(job: Job) -> Fitted:
    assert job.text is not None
    texts, most = job.text.texts, job.text.max_tokens or _WORDS
    lexicon = Lexicon.of(job.text, job.seed, job.device, job.progress)
    inputs = entity_vectors(lexicon, texts, most)
    projection, retriever, record = fit_projection(job, *planned_words(job)[0], inputs, _UNITS)
    record["text"] = {"words": len(lexicon.words), "without_words": int((~inputs.any(1)).sum())}
    fitted = embedding_alone(job, retriever, record)
    return fitted._replace(text=WordModel(texts, lexicon, projection, most))
