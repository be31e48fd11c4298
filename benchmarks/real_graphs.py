"""Measure reading, updating and types, part by part. Keep the machine idle."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.growth import inductive, update
from benchmarks.reading import formats, reading
from benchmarks.report import print_machine
from benchmarks.shelf import Shelf
from benchmarks.side import types

PARTS = {part.__name__: part for part in (reading, formats, update, inductive, types)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds one folder for each graph")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--keep", type=Path, help="keep the models here, and reuse those it has")
    options = parser.parse_args()
    print_machine("tercet", "torch", "pyarrow", "pykeen")
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.parts:
            PARTS[part](Shelf(options.data, options.keep or Path(scratch)))


if __name__ == "__main__":
    main()
