"""Models trained through the command line, each once, for the measurements to share."""

import argparse
import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tercet
from benchmarks.commands import run_tercet
from benchmarks.report import print_machine

ON_CPU = ("--device", "cpu", "--json")


class Run(NamedTuple):
    """`seconds` is the whole train command; `megabytes` the larger peak of it and of evaluate."""

    folder: Path
    training: dict[str, Any]
    test: dict[str, Any]
    seconds: float
    megabytes: float

    def load(self) -> tercet.Model:
        return tercet.load(self.folder, device="cpu")


class Shelf(NamedTuple):
    """`data` holds a folder of splits for each graph, and `store` the models trained on them."""

    data: Path
    store: Path

    def run(
        self,
        graph: str,
        model: str = "evidence",
        effort: str = "standard",
        seed: int = 0,
        text: Sequence[object] = (),
    ) -> Run:
        """`text` holds the options that give the model its names and descriptions."""
        folder = self.store / f"{graph}-{model}-{effort}-{seed}{'-text' * bool(text)}"
        record = folder / "run.json"
        if not record.exists():
            options = "--model", model, "--effort", effort, "--seed", seed, *text
            trained = run_tercet("train", self.data / graph, "-o", folder, *options, *ON_CPU)
            tested = run_tercet("evaluate", folder, self.data / graph, *ON_CPU)
            outputs = [json.loads(command.output) for command in (trained, tested)]
            peak = max(trained.megabytes, tested.megabytes)
            record.write_text(json.dumps([*outputs, trained.seconds, peak]))
        return Run(folder, *json.loads(record.read_text()))

    def split(self, graph: str, name: str) -> Path:
        return next((self.data / graph).glob(f"{name}.*"))

    def test_facts(self, graph: str, model: tercet.Model) -> list[tuple[str, str, str]]:
        """Those whose entities the model has, in a fixed random order."""
        facts = list(tercet.read(self.split(graph, "test")))
        entities = set(model.entities)
        shuffled = (facts[row] for row in np.random.default_rng(0).permutation(len(facts)))
        return [fact for fact in shuffled if {fact[0], fact[2]} <= entities]


def run_parts(about: str, parts: Mapping[str, Callable[[Shelf], None]], *packages: str) -> None:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("data", type=Path, help="a folder that holds one folder for each graph")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--keep", type=Path, help="keep the models here, and reuse those it has")
    options = parser.parse_args()
    print_machine("tercet", "torch", *packages)
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.parts:
            parts[part](Shelf(options.data, options.keep or Path(scratch)))
