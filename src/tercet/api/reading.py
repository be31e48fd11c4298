"""Reading facts, without PyTorch."""

from typing import Unpack

from tercet.data.graph import KnowledgeGraph
from tercet.data.reading import SAMPLE_GRAPH, Reader, ReadingOptions, Source


def read(source: Source, **reading: Unpack[ReadingOptions]) -> KnowledgeGraph:
    """Read a file, a folder of splits, "dataset:NAME", a DataFrame, a graph or triples.

    `columns` gives the head, relation and tail columns, by header name or position from 1.
    docs/input.md has the formats, and the other options that settle what a file leaves open.
    """
    return Reader(**reading).graph(source)


def sample_graph() -> KnowledgeGraph:
    """The bundled graph of countries, cities, languages and currencies, from GeoNames."""
    return read(SAMPLE_GRAPH)
