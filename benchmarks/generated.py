"""A graph of any size, with skewed degrees and structure that can be learned.

Entities fall into groups. A relation leads from each group to one other, and favours that group's
first members. Every fourth relation is the inverse of the one before it, with half its facts.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_GROUP = 200


def generate(facts: int, entities: int, relations: int, seed: int = 0) -> np.ndarray:
    """[facts, 3] ids in a random order, a few of them repeats."""
    random, groups = np.random.default_rng(seed), entities // _GROUP
    heads = (entities * random.random(facts) ** 2).astype(np.int64)
    kinds = (relations * random.random(facts) ** 1.5).astype(np.int64)
    leads_to = (groups * random.random((relations, groups)) ** 2).astype(np.int64)
    places = (_GROUP * random.random(facts) ** 4).astype(np.int64)
    rows = np.stack([heads, kinds, places * groups + leads_to[kinds, heads % groups]], 1)
    for relation in range(3, relations, 4):
        inverse, forward = (np.flatnonzero(kinds == r) for r in (relation, relation - 1))
        chosen = forward[: min(len(inverse), len(forward))]
        rows[inverse[: len(chosen) // 2], ::2] = rows[chosen[: len(chosen) // 2], ::-2]
    return rows


def write_facts(rows: np.ndarray, path: Path) -> None:
    """As tab-separated labels of the length that Wikidata's and Freebase's have."""
    prefixes = ("entity/Q", "property/P", "entity/Q")
    columns = [
        pc.binary_join_element_wise(prefix, pa.array(ids).cast(pa.string()), "")
        for prefix, ids in zip(prefixes, rows.T, strict=True)
    ]
    options = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    csv.write_csv(pa.table(columns, names=["head", "relation", "tail"]), path, options)
