"""The concepts in a question and in each choice, and the graph's paths between them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tercet.kernels.adjacency import Array
from tercet.language.linker import Linker
from tercet.links.evidence.index import PathIndex, spread
from tercet.links.evidence.paths import PATH_WIDTH, paths_between

_ASKED, _CHOSEN, _MEANINGS = 10, 4, 2
_PATHS_A_PAIR, _PATHS_A_STATEMENT = 3, 9
_NEAR, _NEIGHBOURS_COMPARED = 3, 300
_STATEMENTS_A_BLOCK = 4096

# The cosine of each statement's question, by its number, with a concept.
Likeness = Callable[[Array, Array], Array]


class Statement(NamedTuple):
    question: str
    choice: str


class Grounding(NamedTuple):
    """By statement, filled up with -1: its concepts, and paths that end in the `chosen` ones."""

    asked: Array
    chosen: Array
    paths: Array

    def take(self, rows: Array) -> "Grounding":
        return Grounding(*(part[rows] for part in self))

    def keeping(self, is_kept: Array) -> "Grounding":
        """`is_kept` has a mark for each slot of `paths`."""
        return self._replace(paths=np.where(is_kept[..., None], self.paths, -1))

    @property
    def concepts(self) -> Array:
        found = np.unique(np.concatenate([p.ravel() for p in (*self[:2], self.paths[..., ::2])]))
        return np.asarray(found[found >= 0])


def ground(
    statements: Sequence[Statement],
    linker: Linker,
    index: PathIndex,
    length: int,
    likeness: Likeness,
) -> Grounding:
    """Paths start at the question's concepts, and at the choice's neighbours most like it."""

    @cache
    def concepts(text: str, most: int) -> list[int]:
        """Those of longer names first."""
        mentions = sorted(linker.every(text), key=lambda one: one.start - one.stop)
        ranked = [m.entities[n] for n in range(_MEANINGS) for m in mentions if n < len(m.entities)]
        return [*dict.fromkeys(ranked), *[-1] * most][:most]

    asked = np.array([concepts(question, _ASKED) for question, _ in statements], np.int32)
    chosen = np.array([concepts(choice, _CHOSEN) for _, choice in statements], np.int32)
    blocks = [slice(n, n + _STATEMENTS_A_BLOCK) for n in range(0, len(asked), _STATEMENTS_A_BLOCK)]
    paths = [_best_paths(index, asked[block], chosen[block], length) for block in blocks]
    named, near = np.concatenate(paths), _nearest_facts(index, asked, chosen, likeness)
    return Grounding(asked, chosen, np.hstack([named, near]))


def _nearest_facts(index: PathIndex, asked: Array, chosen: Array, likeness: Likeness) -> Array:
    """Paths of one step, to the choice's first concepts from neighbours that are not named."""
    graph, (owners, slots) = index.arrays, (chosen[:, :_MEANINGS] >= 0).nonzero()
    ends = chosen[owners, slots]
    sizes = index.degrees[ends].clip(max=_NEIGHBOURS_COMPARED)
    rows, edges = spread(graph.first_edge[graph.first_run[ends]], sizes)
    owners, starts = owners[rows], graph.end[edges]
    is_new = (np.hstack([asked, chosen])[owners] != starts[:, None]).all(1)
    found = np.stack([starts, graph.relation[graph.way_back[edges]], ends[rows]], 1)[is_new]
    return _cheapest(
        found, owners[is_new], -likeness(owners[is_new], found[:, 0]), len(asked), _NEAR
    )


def _best_paths(index: PathIndex, asked: Array, chosen: Array, length: int) -> Array:
    """The shortest, and among those the ones through entities with fewest facts."""
    pairs = np.stack(np.broadcast_arrays(asked[:, :, None], chosen[:, None]), -1)
    is_pair = np.asarray((pairs >= 0).all(-1))
    found = paths_between(index, pairs[is_pair], length, _PATHS_A_PAIR)
    is_path = found[:, :, 0] >= 0
    owners, found = is_pair.nonzero()[0][is_path.nonzero()[0]], found[is_path]
    entities = found[:, ::2]
    costs = ((100 + np.log1p(index.degrees[entities])) * (entities >= 0)).sum(1)
    return _cheapest(found, owners, costs, len(asked), _PATHS_A_STATEMENT)


def _cheapest(found: Array, owners: Array, costs: Array, count: int, most: int) -> Array:
    order = np.lexsort((costs, owners))
    owners, found = owners[order], found[order]
    slots = np.arange(len(owners)) - np.searchsorted(owners, owners)
    paths, is_kept = np.full((count, most, PATH_WIDTH), -1, np.int32), slots < most
    paths[owners[is_kept], slots[is_kept], : found.shape[1]] = found[is_kept]
    return paths
