"""The path retriever: paths between entities, routes to answers, steps and walks.

A path is a row of entity, directed relation, entity and so on, filled up with -1.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tercet.kernels import loops
from tercet.kernels.adjacency import Array
from tercet.links.evidence.index import PathIndex, spread

MOST_STEPS = 3
PATH_WIDTH = 2 * MOST_STEPS + 1

Fact = tuple[int, int, int]

# Nearly everything is three steps apart by way of a hub, which says nothing.
_WIDEST_MIDDLE = 200
_WIDEST_LEVEL, _ENTITIES_A_SEARCH = 2000, 300_000


class Route(NamedTuple):
    """Directed relations to follow. One that `avoids_start` never comes back to its start."""

    steps: tuple[int, ...]
    avoids_start: bool = True


def facts_on(path: Sequence[int]) -> list[Fact]:
    steps = zip(path[::2], path[1::2], path[2::2], strict=False)
    return [(b, r >> 1, a) if r & 1 else (a, r >> 1, b) for a, r, b in steps if r >= 0]


def paths_between(index: PathIndex, pairs: Array, length: int, most: int) -> Array:
    """[pairs, most, PATH_WIDTH] paths with no repeated entity, the shortest first.

    The search starts from the end with fewer facts, and continues each first step in one way at
    each length.
    """
    paths = np.full((len(pairs), most, PATH_WIDTH), -1, np.int32)
    ends = np.ascontiguousarray(pairs, np.int64)
    loops.routes.paths_between(index.arrays, ends, length, _WIDEST_MIDDLE, paths)
    return paths


def routes_to_answers(
    index: PathIndex, topics: Sequence[int], answers: Sequence[Sequence[int]], most: int
) -> tuple[Array, Array]:
    """For each topic, `most` routes that may return to it and as many that avoid it.

    These are [topics, 2 * most, 4]: three steps or -1, then `avoids_start`. With them come their
    fits: the F1 of a route's ends against the distinct answers, or 0 where there is no route.
    """
    routes = np.full((len(topics), 2, most, MOST_STEPS + 1), -1, np.int64)
    fits = np.zeros(routes.shape[:-1])
    offsets = np.cumsum([0, *map(len, answers)])
    flat = np.fromiter((entity for some in answers for entity in some), np.int64)
    asked = np.array(topics, np.int64), offsets, flat
    limits = max(_WIDEST_LEVEL, int(np.diff(offsets).max())), _ENTITIES_A_SEARCH
    loops.routes.routes_to_answers(index.arrays, *asked, *limits, routes, fits)
    return routes.reshape(len(topics), 2 * most, -1), fits.reshape(len(topics), -1)


def step(index: PathIndex, entities: Array, directed: int) -> tuple[Array, Array]:
    """Each edge that leaves the entities by a relation: its start's place, and its end."""
    rows, edges = spread(*index.edges_by(entities * index.width + directed))
    return rows, index.arrays.end[edges].astype(np.int64)


def random_paths(index: PathIndex, count: int, random: np.random.Generator) -> Array:
    """Of one to three steps, with no entity or relation twice. A walk ends where one would be."""
    graph, paths = index.arrays, np.full((count, PATH_WIDTH), -1)
    paths[:, 0] = graph.end[random.integers(len(graph.end), size=count)]
    rows, lengths = np.arange(count), random.integers(1, MOST_STEPS + 1, count)
    for place in range(0, 2 * MOST_STEPS, 2):
        here = paths[rows, place]
        edges = graph.first_edge[graph.first_run[here]] + random.integers(index.degrees[here])
        directed, ends = graph.relation[graph.way_back[edges]] ^ 1, graph.end[edges]
        is_new = (paths[rows, ::2] != ends[:, None]).all(1)
        is_new &= (paths[rows, 1::2] >> 1 != directed[:, None] >> 1).all(1)
        rows = rows[is_new]
        paths[rows, place + 1], paths[rows, place + 2] = directed[is_new], ends[is_new]
        rows = rows[2 * lengths[rows] > place + 2]
    return np.asarray(paths[paths[:, 1] >= 0])
