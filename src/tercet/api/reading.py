"""Reading facts and describing them, without PyTorch."""

from typing import Any, Unpack

import numpy as np

from tercet.data.graph import KnowledgeGraph, has_known_names
from tercet.data.reading import SAMPLE_GRAPH, Reader, ReadingOptions, Source


def read(source: Source, **reading: Unpack[ReadingOptions]) -> KnowledgeGraph:
    """Read a delimited file, a folder of splits, a DataFrame or an iterable of triples.

    `columns` gives the head, relation and tail columns, by header name or position from 1.
    `header`, `separator` and `encoding` settle what the file leaves open.
    """
    return Reader(**reading).graph(source)


def inspect(source: Source, **reading: Unpack[ReadingOptions]) -> dict[str, Any]:
    """Count what `read` finds. For a folder the counts are of train; `splits` has the others."""
    graph = read(source, **reading)
    sizes = np.bincount(graph.ids[:, 1])
    splits = {
        name: _counts(split)
        | {"unseen": int((~has_known_names(split.ids_under(graph.names))).sum())}
        for name, split in (("valid", graph.valid), ("test", graph.test))
        if split is not None
    }
    return _counts(graph) | {
        "splits": splits,
        "facts_by_relation": {
            graph.relations[int(relation)]: int(sizes[relation])
            for relation in np.argsort(-sizes, kind="stable")
        },
    }


def sample_graph() -> KnowledgeGraph:
    """The bundled graph of countries, cities, languages and currencies, from GeoNames."""
    return read(SAMPLE_GRAPH)


def _counts(graph: KnowledgeGraph) -> dict[str, Any]:
    return {
        "facts": len(graph),
        "entities": len(graph.entities),
        "relations": len(graph.relations),
        "rows_read": graph.rows_read,
        "dropped": dict(graph.dropped),
    }
