"""Measure reading, updating and types, part by part. Keep the machine idle."""

from benchmarks.growth import inductive, update
from benchmarks.reading import formats, reading
from benchmarks.shelf import run_parts
from benchmarks.side import types

PARTS = {part.__name__: part for part in (reading, formats, update, inductive, types)}


if __name__ == "__main__":
    run_parts(__doc__, PARTS, "pyarrow", "pykeen")
