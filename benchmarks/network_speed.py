"""Time the graph layers and whole runs beside their peers. Keep the machine idle."""

from benchmarks.layers import layers
from benchmarks.shelf import run_parts
from benchmarks.whole_runs import cora, node2vec

PARTS = {part.__name__: part for part in (layers, cora, node2vec)}


if __name__ == "__main__":
    run_parts(__doc__, PARTS, "numba", "torch-geometric", "fastnode2vec", "pecanpy", "gensim")
