"""A graph as arrays that loops can walk, and the tables that those loops fill."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]

# Added to the cases of a rule or analogy, so that a few lucky ones give no high confidence.
DOUBT = 3.0


class Adjacency(NamedTuple):
    """Both readings of each fact as edges, sorted by start, directed relation and end.

    A run is the edges that share a start and a relation. `first_run` is indexed by entity,
    `relation` and `first_edge` by run, `end` and `way_back` by edge. `way_back` is the run that
    holds the same fact read from its other end.
    """

    first_run: Array
    relation: Array
    first_edge: Array
    end: Array
    way_back: Array
    directed_relations: int


class Reach(NamedTuple):
    """How far a walk goes. Of each length it lists about `paths` paths and extends `width`."""

    length: int
    width: int
    paths: int


class RuleTable(NamedTuple):
    """Rules by sorted key, `path code * directed relations + directed relation`.

    A path's code has a digit, `directed relation + 1`, for each step. Of the entity pairs that
    the path joins, `pairs` counts all, `cases` those whose start has the relation at all, and
    `support` those that the relation joins too.
    """

    keys: Array
    support: Array
    cases: Array
    pairs: Array


class PathClue(IntEnum):
    """What the paths from an anchor say of a candidate. The last three have four lengths each."""

    BEST = 0
    SECOND = 1
    THIRD = 2
    BEST_OF_PAIRS = 3
    BEST_SUPPORT = 4
    SUM = 5
    SUM_BY_PATH = 6
    SUM_BY_FLOW = 7
    SUM_SHARED = 8
    BEST_OF_LENGTH = 9
    COUNT_OF_LENGTH = 13
    FLOW_OF_LENGTH = 17


class AnalogyClue(IntEnum):
    """What entities like one end of a triple say of it. There is one set for each end."""

    BEST = 0
    SECOND = 1
    SUM = 2
    SQUARES = 3
    COUNT = 4
    BEST_BY_SAME_RELATION = 5
    SUM_BY_SAME_RELATION = 6
    SUM_BY_RARITY = 7


PATH_CLUES = 21
ANALOGY_CLUES = 8
