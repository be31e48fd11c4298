"""Entity resolution: the same entity in two graphs, or twice in one."""

import re
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tercet.data.graph import KnowledgeGraph
from tercet.data.pairs import read_pairs
from tercet.data.reading import Reader, Source
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError, SettingError
from tercet.graphs.alignment import Aligner, Matches
from tercet.graphs.duplicates import find_duplicates
from tercet.graphs.nearest import require_few_pairs
from tercet.kernels.graph import Graph
from tercet.training.devices import choose_device, require_memory
from tercet.training.options import checked_number, checked_share

_HOLDOUT, _FEWEST_PAIRS_TO_SPLIT = 0.1, 50
_SPELLING_DIM = 512
_BYTES_AN_ENTITY = 20_000


@dataclass(frozen=True, repr=False, eq=False)
class Alignment:
    """`matches` has `left`, `right` and `score`, the best first. `training` holds the figures."""

    matches: pd.DataFrame
    training: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Alignment: {len(self.matches):,} matches>"


def align(
    left: Source,
    right: Source | None = None,
    pairs: Any = None,
    *,
    test: Any = None,
    holdout: float | None = None,
    spelling: bool = False,
    seed: int = 0,
    device: str = "auto",
    **reading: Any,
) -> Alignment:
    """Match the entities of two graphs, given some `pairs`, or find the duplicates within one.

    A `holdout` share of the pairs, or the `test` pairs, measure the result. Only the facts count,
    unless `spelling` is set: then labels that are written alike do too.
    """
    start, reader, place = time.perf_counter(), Reader(**reading), choose_device(device)
    seed = checked_number("seed", seed)
    if right is None and (pairs, test, holdout) != (None, None, None):
        raise SettingError("pairs, test and holdout are for two graphs. Give the second one.")
    if right is not None and pairs is None:
        raise SettingError("Give some entities that are the same in both graphs, with --pairs.")
    holdout = None if holdout is None else checked_share("holdout", holdout)
    graphs = [reader.graph(source, ()) for source in (left, right) if source is not None]
    if not all(map(len, graphs)):
        raise DataError("The data holds no facts.")
    names = graphs[0].entities, graphs[-1].entities
    require_few_pairs(*map(len, names))
    require_memory(
        _BYTES_AN_ENTITY * sum(len(g.entities) for g in graphs), place, "Take a part of the graph"
    )
    graph, kinds = _joined(graphs, place)
    letters = _spelling([g.entities for g in graphs]).to(place) if spelling else None
    if right is None:
        found, scores = find_duplicates(graph, kinds, letters, seed)
        record: dict[str, Any] = {}
    else:
        encoding, shift = reader.dialect.encoding, np.array([0, len(names[0])])
        given = read_pairs(pairs, *names, encoding)[0] + shift
        tested, unseen = (given[:0], 0) if test is None else read_pairs(test, *names, encoding)
        aligner = Aligner(graph, kinds, len(names[0]), letters, seed)
        matches, record = _across(aligner, given, holdout, seed, place)
        fresh = tested[~np.isin(tested[:, 0], given[:, 0])] + shift
        record |= _figures(matches, fresh, "test", unseen) | {"overlap": len(tested) - len(fresh)}
        found = torch.stack([matches.lefts, matches.rights[:, 0] - len(names[0])], 1)
        scores = matches.shares[:, 0]
    scores, order = scores.sort(descending=True, stable=True)
    ends = (
        side.labels_of(ids).to_pandas()
        for side, ids in zip(names, found[order].numpy(force=True).T, strict=True)
    )
    frame = pd.DataFrame(
        dict(zip(("left", "right"), ends, strict=True))
        | {"score": scores.double().numpy(force=True)}
    )
    return Alignment(frame, record | {"seconds": time.perf_counter() - start})


def _joined(graphs: list[KnowledgeGraph], device: torch.device) -> tuple[Graph, int]:
    """Side by side, with no entity or relation in common, and the number of directed relations."""
    sizes = np.array([[len(g.entities), len(g.relations), len(g.entities)] for g in graphs])
    facts = np.concatenate(
        [g.ids + before for g, before in zip(graphs, sizes.cumsum(0) - sizes, strict=True)]
    )
    heads, relations, tails = torch.from_numpy(facts).to(device).unbind(1)
    ends, kinds = torch.stack([heads, tails]), torch.cat([2 * relations, 2 * relations + 1])
    graph = Graph.of(torch.cat([ends, ends.flip(0)], 1), int(sizes[:, 0].sum()), None, kinds)
    return graph, 2 * int(sizes[:, 1].sum())


def _across(
    aligner: Aligner, pairs: Ids, holdout: float | None, seed: int, device: torch.device
) -> tuple[Matches, dict[str, Any]]:
    share = _HOLDOUT * (len(pairs) >= _FEWEST_PAIRS_TO_SPLIT) if holdout is None else holdout
    pairs = np.random.default_rng(seed).permutation(pairs)
    held, known = np.split(pairs, [min(round(share * len(pairs)), len(pairs) - 1)])
    *_, matches = aligner.rounds(torch.from_numpy(known).to(device))
    record = {"pairs": len(known)} | _figures(matches, held, "held_out", 0)
    if len(held):
        everything, guessed = torch.from_numpy(pairs).to(device), matches.trusted()
        matches = aligner.match(everything, guessed[~torch.isin(guessed, everything).any(1)])
    return matches, record


def _figures(matches: Matches, pairs: Ids, name: str, unseen: int) -> dict[str, Any]:
    """Among all the entities that are in no given pair. An answer that is not listed is a miss."""
    if not (count := len(pairs) + unseen):
        return {}
    lefts, rights, shares = (part.numpy(force=True) for part in matches)
    pairs = pairs[np.isin(pairs[:, 0], lefts)]
    rows = np.searchsorted(lefts, pairs[:, 0])
    found, places = np.nonzero(rights[rows] == pairs[:, 1:])
    rivals, own = shares[rows[found]], shares[rows[found], places, None]
    ranks = (rivals > own).sum(1) + ((rivals == own).sum(1) + 1) / 2
    hits = {f"hits_at_{k}": float((ranks <= k).sum() / count) for k in (1, 10)}
    return {name: {"pairs": count, **hits, "mrr": float((1 / ranks).sum() / count)}}


def _spelling(vocabularies: list[Vocabulary]) -> Tensor:
    """Unit vectors of the hashed letter triples of each label, or of the end of an IRI."""
    from sklearn.feature_extraction.text import HashingVectorizer  # It takes a second to import.

    labels = [re.sub(r"^\w+://.*[/#](?=.)", "", label) for names in vocabularies for label in names]
    hasher = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=(3, 3),
        n_features=_SPELLING_DIM,
        strip_accents="unicode",
        dtype=np.float32,
    )
    return torch.from_numpy(
        hasher.transform([re.sub(r"[\W_]+", " ", label) for label in labels]).toarray()
    )
