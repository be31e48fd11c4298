"""Entities on a plane, near those with like vectors."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tercet.api.knowledge import Knowledge
from tercet.kernels.adjacency import Array
from tercet.links.evidence.index import PathIndex
from tercet.links.factorized import Factorized

MOST_POINTS = 100_000
_LANDMARKS, _NEIGHBOURS, _BLOCK = 1500, 6, 4096
_MOST_GROUPS = 9


def entity_map(model: Factorized, knowledge: Knowledge, index: PathIndex) -> pd.DataFrame:
    """`label`, `name`, `x`, `y` from 0 to 1, and `group`, the best-connected entity first."""
    ids = knowledge.in_use[0].nonzero()[:, 0].numpy(force=True)
    ids = ids[np.argsort(-index.degrees[ids], kind="stable")[:MOST_POINTS]]
    vectors = model.positions(model.entities[knowledge.placed(ids)]).cpu()
    points = _laid_out(normalize(vectors - vectors.mean(0)))
    points -= (points.max(0) + points.min(0)) / 2
    x, y = (0.5 + points / max(2 * points.max(), 1e-9)).astype(float).round(4).T
    entities = knowledge.names.entities
    texts = {"label": entities.labels_of(ids), "name": entities.names_of(ids)}
    frame = pd.DataFrame({key: values.to_pandas() for key, values in texts.items()})
    return frame.assign(x=x, y=y, group=_groups(knowledge, index, ids))


def _laid_out(vectors: Tensor) -> Array:
    """t-SNE places a sample. Each other point goes among the sampled ones most like it."""
    from sklearn.manifold import TSNE

    if len(vectors) <= _NEIGHBOURS:
        angles = np.linspace(0, 2 * np.pi, len(vectors), endpoint=False)
        return np.stack([np.cos(angles), np.sin(angles)], 1)
    sample = torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))[:_LANDMARKS]
    landmarks, perplexity = vectors[sample], min(30, len(sample) / 4)
    layout = TSNE(perplexity=perplexity, max_iter=600, init="random", random_state=0)
    places, parts = torch.from_numpy(layout.fit_transform(landmarks.numpy())), []
    for block in vectors.split(_BLOCK):
        cosines, nearest = (block @ landmarks.T).topk(_NEIGHBOURS)
        # A neighbour in another cluster would pull the point into the void between them.
        gaps = (places[nearest] - places[nearest[:, :1]]).norm(dim=2) / places.std()
        parts.append(((10 * cosines - 10 * gaps).softmax(1)[..., None] * places[nearest]).sum(1))
    return torch.cat(parts).index_copy_(0, sample, places).numpy()


def _groups(knowledge: Knowledge, index: PathIndex, ids: Array) -> "pd.Categorical[str]":
    """Each one's commonest type. Without types, its place in a fact stands in."""
    if knowledge.types:
        (members, kinds), names = knowledge.types.pairs.T, knowledge.types.types.shown.to_pylist()
    else:
        members, kinds = index.run_starts, index.runs.relation
        relations = knowledge.names.relations.shown.to_pylist()
        names = [f"{end} of {name}" for name in relations for end in ("head", "tail")]
    # Being a tail says more: a genre is only ever one, and nearly anything has a country.
    order = np.lexsort((kinds, np.bincount(kinds)[kinds], kinds & (knowledge.types is None)))
    kind_of = np.full(index.entities, -1)
    kind_of[members[order]] = kinds[order]
    groups = pd.Series(np.array([*names, None], object)[kind_of[ids]])
    return pd.Categorical(
        groups.where(groups.isin(top := groups.value_counts().index[:_MOST_GROUPS])), top
    )
