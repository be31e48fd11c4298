"""Time and memory of each command as the graph grows."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.commands import run_tercet
from benchmarks.generated import generate, write_facts
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf, run_parts

SIZES = {"0.2": 200_000, "2": 2_000_000, "20": 20_000_000}
FACTS_AN_ENTITY, RELATIONS, TESTED, ADDED = 10, 100, 500, 2000
MODELS = {"complex": ("--model", "complex", "--dim", 128, "--epochs", 1), "default": ()}


def files(shelf: Shelf, facts: int) -> tuple[Path, Path, Path]:
    """The graph, facts to test on, and facts to add."""
    paths = [shelf.store / f"scale-{facts}-{part}.tsv" for part in ("graph", "test", "new")]
    if not paths[-1].exists():
        rows = generate(facts + TESTED + ADDED, facts // FACTS_AN_ENTITY, RELATIONS)
        for part, path in zip(np.split(rows, [facts, facts + TESTED]), paths, strict=True):
            write_facts(part, path)
    return tuple(paths)


def commands(model: str, facts: int, shelf: Shelf) -> None:
    (graph, test, new), folder = files(shelf, facts), shelf.store / f"scale-{facts}-{model}"
    with graph.open() as lines:
        head, relation, tail = next(lines).split()

    def run(*arguments: object) -> dict:
        done = run_tercet(*arguments, *ON_CPU)
        print_row(arguments[0], f"{done.seconds:.1f}", round(done.megabytes))
        return json.loads(done.output)

    print_heading(f"{model}, {facts:,} facts", ("Command", "Seconds", "Peak MB"))
    trained = run("train", graph, "-o", folder, *MODELS[model])
    tested = run("evaluate", folder, test)
    run("predict", folder, "--head", head, "--relation", relation)
    run("explain", folder, head, relation, tail)
    run("discover", folder)
    run("update", folder, new, "-o", shelf.store / "scale-updated")
    print(
        f"\nAn epoch: {min(trained['epoch_seconds']):.1f} s. Test MRR: {tested['mrr']:.3f},",
        end=" ",
    )
    print(f"counting {tested['baseline_mrr']:.3f}. {trained['settings']}")


if __name__ == "__main__":
    run_parts(
        __doc__,
        {
            f"{model}-{name}": partial(commands, model, n)
            for model in MODELS
            for name, n in SIZES.items()
        },
    )
