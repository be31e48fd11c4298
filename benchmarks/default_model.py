"""Measure the default model and the path methods, part by part. Keep the machine idle."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.ablation import ablation
from benchmarks.commands import run_tercet
from benchmarks.curve import curve
from benchmarks.faithfulness import faithfulness
from benchmarks.generated import generate, write_facts
from benchmarks.judging import audit, classification, relations, suggestions
from benchmarks.measure import in_own_process
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf, run_parts

GRAPHS = ("fb15k-237", "wn18rr", "codex-s", "codex-m", "umls", "kinship")
SEEDS = {"quick": (0,), "standard": (0, 1, 2), "high": (0,)}
PATH_METHODS = ("transe", "ptranse", "ptranse-mul", "ptranse-rnn", "plogicnet")
WARM_QUERIES = 300
LARGE_GRAPH, LARGE_TEST = (2_000_000, 400_000, 40), 2_000


def efforts(shelf: Shelf) -> None:
    columns = ("Graph", "Effort", "MRR", "Hits@1", "Hits@10", "Train, s", "Rank, s", "Peak MB")
    print_heading("The default model on the test set", columns)
    for graph in GRAPHS:
        for effort, seeds in SEEDS.items():
            runs = [shelf.run(graph, effort=effort, seed=seed) for seed in seeds]
            mrr, *hits, ranking = (
                [run.test[name] for run in runs]
                for name in ("mrr", "hits_at_1", "hits_at_10", "seconds")
            )
            spread = f" ± {statistics.stdev(mrr):.4f}" if len(runs) > 1 else ""
            print_row(
                graph,
                effort,
                f"{statistics.mean(mrr):.4f}{spread}",
                *(f"{statistics.mean(shares):.3f}" for shares in hits),
                round(statistics.mean(run.seconds for run in runs)),
                f"{statistics.mean(ranking):.1f}",
                round(max(run.megabytes for run in runs)),
            )


def path_methods(shelf: Shelf) -> None:
    print_heading(
        "Path and logic methods on WN18RR", ("Model", "MRR", "Hits@1", "Hits@10", "Train, s")
    )
    for model in PATH_METHODS:
        run = shelf.run("wn18rr", model)
        figures = (f"{run.test[name]:.3f}" for name in ("mrr", "hits_at_1", "hits_at_10"))
        print_row(model, *figures, round(run.seconds))


def latency(shelf: Shelf) -> None:
    print_heading("A warm top-10 query on FB15k-237, ms", ("Call", "Median", "95th percentile"))
    model = shelf.run("fb15k-237").load()
    facts = shelf.test_facts("fb15k-237", model)[:WARM_QUERIES]
    for explain in (False, True):
        times = []
        for head, relation, _ in [facts[-1], *facts]:
            start = time.perf_counter()
            model.predict(head, relation, explain=explain)
            times.append(1000 * (time.perf_counter() - start))
        cuts = statistics.quantiles(times[1:], n=20)
        print_row(f"`predict(explain={explain})`", f"{cuts[9]:.1f}", f"{cuts[18]:.1f}")
    sizes = sorted({model.settings["dim"], 256})
    theirs = in_own_process(shelf.data / "fb15k-237", "pykeen", "prediction", *([n] for n in sizes))
    for reals, seconds in zip(sizes, theirs, strict=True):
        print_row(f"PyKEEN `predict_target`, ComplEx of {reals} reals", f"{1000 * seconds:.1f}", "")


def commands(shelf: Shelf) -> None:
    print_heading("Whole commands on the FB15k-237 model", ("Command", "Seconds", "Peak MB"))
    run = shelf.run("fb15k-237")
    head, relation, tail = shelf.test_facts("fb15k-237", run.load())[0]
    calls = {
        "predict --explain": ("--head", head, "--relation", relation, "--explain"),
        "explain": (head, relation, tail),
        "discover": (),
        "discover --relation": ("--relation", relation),
        "audit": (),
    }
    for name, arguments in calls.items():
        done = run_tercet(name.split()[0], run.folder, *arguments, *ON_CPU)
        print_row(f"`{name}`", f"{done.seconds:.1f}", round(done.megabytes))


def large(shelf: Shelf) -> None:
    print_heading(
        "A generated graph", ("Facts", "Entities", "MRR", "Counting", "Train, s", "Peak MB")
    )
    with tempfile.TemporaryDirectory() as scratch:
        facts = np.random.default_rng(0).permutation(np.unique(generate(*LARGE_GRAPH), axis=0))
        (folder := Path(scratch, "generated")).mkdir()
        write_facts(facts[:LARGE_TEST], folder / "test.tsv")
        write_facts(facts[LARGE_TEST:], folder / "train.tsv")
        run = Shelf(Path(scratch), shelf.store).run("generated")
    sizes = (f"{size:,}" for size in (len(facts) - LARGE_TEST, len(run.load().entities)))
    figures = (f"{run.test[name]:.3f}" for name in ("mrr", "baseline_mrr"))
    print_row(*sizes, *figures, round(run.seconds), round(run.megabytes))


PARTS = {
    part.__name__: part
    for part in (
        efforts,
        ablation,
        curve,
        latency,
        commands,
        suggestions,
        classification,
        relations,
        audit,
        faithfulness,
        path_methods,
        large,
    )
}


if __name__ == "__main__":
    run_parts(__doc__, PARTS, "numba", "pykeen", "torchbiggraph")
