"""Moving entity scores along a route's edges, with guesses where the graph has none."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tercet.kernels.adjacency import Array
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.paths import Route, step

# For rows of an entity and a directed relation: each one's guessed answers and their chances.
Guesser = Callable[[Array], Sequence[tuple[Array, Array]]]

_STARTS_GUESSED = 3


class Level(NamedTuple):
    """Distinct entities, each with its score and the place of its best source in the level before.

    `chances` is the probability of the path to each, below 1 once a step `is_guessed`.
    """

    entities: Array
    scores: Array
    chances: Array
    sources: Array
    is_guessed: bool = False


class Trail:
    """How far a route has been followed from some entities."""

    def __init__(self, starts: Sequence[int], route: Route) -> None:
        self.route, ones = route, np.ones(len(starts))
        self.levels = [Level(np.array(starts), ones, ones, np.zeros(len(starts), int))]

    @property
    def is_whole(self) -> bool:
        return len(self.levels) > len(self.route.steps)

    @property
    def next_step(self) -> int:
        return self.route.steps[len(self.levels) - 1]

    def follow(self, index: PathIndex) -> "Trail":
        """As far as the graph's facts go."""
        while not self.is_whole:
            if not self._extend(*step(index, self.levels[-1].entities, self.next_step)):
                break
        return self

    def path_to(self, place: int) -> list[int]:
        """To one of the last level's entities."""
        path: list[int] = []
        for level, directed in zip(self.levels[::-1], (*self.route.steps[::-1], -1), strict=True):
            path += [int(level.entities[place]), directed]
            place = level.sources[place]
        return path[-2::-1]

    def open_queries(self) -> tuple[Array, Array]:
        """The places of the best entities that the trail is stuck at, and their queries."""
        level = self.levels[-1]
        places = np.argsort(-level.scores, kind="stable")[:_STARTS_GUESSED]
        return places, np.stack([level.entities[places], np.full_like(places, self.next_step)], 1)

    def add_guesses(self, places: Array, guesses: Sequence[tuple[Array, Array]]) -> bool:
        ends, chances = map(np.concatenate, zip(*guesses, strict=True))
        return self._extend(places.repeat([len(some) for some, _ in guesses]), ends, chances)

    def _extend(self, rows: Array, ends: Array, guessed: Array | None = None) -> bool:
        level, chances = self.levels[-1], np.ones(len(rows)) if guessed is None else guessed
        if self.route.avoids_start:
            is_kept = (ends[:, None] != self.levels[0].entities).all(1)
            rows, ends, chances = rows[is_kept], ends[is_kept], chances[is_kept]
        if not len(ends):
            return False
        scores, chances = level.scores[rows] * chances, level.chances[rows] * chances
        order = np.lexsort((-chances, ends))
        firsts = np.flatnonzero(np.diff(ends[order], prepend=-1))
        sums, best = np.add.reduceat(scores[order], firsts), order[firsts]
        self.levels.append(Level(ends[best], sums, chances[best], rows[best], guessed is not None))
        return True


def finish_by_guessing(trails: Sequence[Trail], index: PathIndex, guess: Guesser) -> None:
    """All trails guess together, a step at a time, and each query is asked once."""
    while trails := [trail for trail in trails if not trail.is_whole]:
        places, queries = zip(*(trail.open_queries() for trail in trails), strict=True)
        distinct, numbers = np.unique(np.concatenate(queries), axis=0, return_inverse=True)
        guesses, order = guess(distinct), iter(numbers.ravel().tolist())
        trails = [
            trail.follow(index)
            for trail, own in zip(trails, places, strict=True)
            if trail.add_guesses(own, [guesses[next(order)] for _ in own])
        ]
