"""Time Tercet and its peers on the same work, one after the other. Keep the machine idle."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.commands import run_python, run_tercet
from benchmarks.measure import in_own_process
from benchmarks.report import print_heading, print_machine, print_row
from benchmarks.workload import MODELS

PEERS = {
    "pykeen": MODELS,
    "torchkge": tuple(model for model in MODELS if model not in ("kg2e", "rotate")),
}
# Peers are fastest either on one fact at a time, which stays in cache, or on a large batch.
RANKING_BATCHES = {"pykeen": (2, 32), "torchkge": (1, 2, 32)}
# PyTorch-BigGraph's (in-batch, uniform) negatives. A small first number also means small chunks.
BIGGRAPH_SETTINGS = {100: [(64, 36), (0, 100)], 1024: [(64, 960), (512, 512), (0, 1024)]}
COLD_RUNS = 5


def shown(result: dict[str, float] | None) -> str:
    if result is None:
        return "none"
    seconds, share = result["seconds"], result["slice"]
    figure = (
        f"{seconds:.2f}"
        if seconds < 10
        else f"{seconds:.1f}"
        if seconds < 100
        else f"{seconds:.0f}"
    )
    return figure if share == 1 else f"{figure} ({share:.1%})"


def ratio(theirs: dict[str, float], ours: dict[str, float]) -> str:
    return f"{theirs['seconds'] / ours['seconds']:.1f}x"


def fastest(results: list[dict[str, float]]) -> dict[str, float]:
    return min(results, key=lambda result: result["seconds"])


def against_peers(folder: Path, models: list[str], function: str, title: str, *extra: int) -> None:
    print_heading(title, ("Model", "Tercet", "PyKEEN", "TorchKGE", "Against the faster"))
    ours = in_own_process(folder, "tercet", function, *([model, *extra] for model in models))
    theirs: dict[str, dict[str, list]] = {model: {} for model in models}
    for peer, known in PEERS.items():
        variants = [extra] if extra else [[batch] for batch in RANKING_BATCHES[peer]]
        calls = [[model, *variant] for model in models if model in known for variant in variants]
        for call, result in zip(calls, in_own_process(folder, peer, function, *calls), strict=True):
            theirs[call[0]].setdefault(peer, []).append(result)
    for model, result in zip(models, ours, strict=True):
        best = {peer: fastest(results) for peer, results in theirs[model].items()}
        gain = ratio(fastest(list(best.values())), result) if best else ""
        print_row(model, shown(result), *(shown(best.get(peer)) for peer in PEERS), gain)


def ranking(folder: Path, models: list[str]) -> None:
    against_peers(folder, models, "ranking", "Filtered ranking of the test set, seconds")


def products(folder: Path, _: list[str]) -> None:
    columns = ("Model", "Tercet's ranking", "Product, every query", "Product, distinct queries")
    print_heading("The bare matrix product, seconds", columns)
    for model in ("complex", "rescal"):
        (ours,) = in_own_process(folder, "tercet", "ranking", [model])
        cells = []
        for distinct in (False, True):
            calls = [[model, library, distinct] for library in ("torch", "numpy")]
            cells.append(shown(fastest(in_own_process(folder, "tercet", "bare_product", *calls))))
        print_row(model, shown(ours), *cells)


def own_64(folder: Path, models: list[str]) -> None:
    against_peers(folder, models, "own_epoch", "An epoch with 64 own negatives, seconds", 64)


def own_1(folder: Path, models: list[str]) -> None:
    against_peers(folder, models, "own_epoch", "An epoch with one own negative, seconds", 1)


def shared(folder: Path, _: list[str]) -> None:
    columns = ("Negatives", "Tercet", "PyTorch-BigGraph", "Its in-batch + uniform", "Against it")
    print_heading("A ComplEx epoch with shared negatives, seconds", columns)
    for negatives, settings in BIGGRAPH_SETTINGS.items():
        (ours,) = in_own_process(folder, "tercet", "shared_epoch", ["complex", negatives])
        for in_batch, uniform in settings:
            (theirs,) = in_own_process(folder, "biggraph", "shared_epoch", [in_batch, uniform])
            split = f"{in_batch} + {uniform}"
            print_row(negatives, shown(ours), shown(theirs), split, ratio(theirs, ours))


def start_up(folder: Path, _: list[str]) -> None:
    print_heading(f"Whole commands, median of {COLD_RUNS} runs", ("Command", "Seconds", "Peak MB"))
    with tempfile.TemporaryDirectory() as model:
        run_tercet("train", folder, "-o", model, "--model", "complex", "--epochs", 1, "--json")
        summary = json.loads(run_tercet("inspect", folder, "--json").output)
        relation = next(iter(summary["facts_by_relation"]))
        first_entity = "import sys, tercet; print(tercet.load(sys.argv[1]).entities[0], end='')"
        head = run_python("-c", first_entity, model).output
        tercet = "-m", "tercet"
        commands = {
            'python -c "import torch"': ("-c", "import torch"),
            "tercet --help": (*tercet, "--help"),
            "tercet inspect": (*tercet, "inspect", folder),
            "tercet predict": (*tercet, "predict", model, "--head", head, "--relation", relation),
            "tercet evaluate": (*tercet, "evaluate", model, folder),
        }
        rounds = [[run_python(*c) for c in commands.values()] for _ in range(COLD_RUNS)]
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds = statistics.median(run.seconds for run in runs)
        print_row(f"`{name}`", f"{seconds:.2f}", round(max(run.megabytes for run in runs)))


PARTS = {part.__name__: part for part in (ranking, products, own_64, own_1, shared, start_up)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a folder with train, valid and test files")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    models = [*MODELS, "own-model"]
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    options = parser.parse_args()
    if not options.graph.is_dir():
        parser.error(f"{options.graph} is not a folder. See docs/benchmarks.md for the data.")
    print_machine("tercet", "torch", "numba", "pykeen", "torchkge", "torchbiggraph")
    for part in options.parts:
        PARTS[part](options.graph, options.models)


if __name__ == "__main__":
    main()
