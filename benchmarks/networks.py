"""The accuracy of the graph networks with their defaults, as a mean of five seeds."""

import statistics
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

import tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import Shelf, run_parts
from benchmarks.whole_runs import table
from tercet.graphs.plans import DESIGNS
from tercet.graphs.shallow import SHALLOW

SEEDS = range(5)
CITATIONS = ("cora", "citeseer")


def spread(values: Iterable[float], scale: float = 100, digits: int = 1) -> str:
    values = [scale * value for value in values]
    return f"{statistics.fmean(values):.{digits}f} ± {statistics.stdev(values):.{digits}f}"


def seconds(runs: list[dict]) -> str:
    return f"{statistics.median(run['seconds'] for run in runs):.1f}"


def seeded(function: Callable, *arguments: object, **options: object) -> list[dict]:
    return [function(*arguments, seed=seed, device="cpu", **options).training for seed in SEEDS]


def citations(shelf: Shelf) -> None:
    print_heading("Test accuracy on the public splits", ("Model", "Cora", "Citeseer", "Cora, s"))
    cases = [
        (None, None),
        *((name, None) for name, design in DESIGNS.items() if not design.is_relational),
    ]
    cases += [
        ("gcn", "neighbours"),
        ("gcn", "fastgcn"),
        ("gcn", "control-variates"),
        ("sage", "neighbours"),
    ]
    for model, sampler in cases:
        runs = [
            seeded(tercet.classify_nodes, shelf.data / g, model, sampler=sampler) for g in CITATIONS
        ]
        name = ", ".join(filter(None, [model or "chosen on validation", sampler]))
        print_row(
            name, *(spread(run["test_accuracy"] for run in some) for some in runs), seconds(runs[0])
        )
    for method in ("sage", "gcn"):
        cells = [
            spread(_without_labels(shelf, g, method, seed) for seed in SEEDS) for g in CITATIONS
        ]
        print_row(f"{method}, unsupervised", *cells, "")


def _without_labels(shelf: Shelf, graph: str, method: str, seed: int) -> float:
    from sklearn.linear_model import LogisticRegression

    folder = shelf.data / graph
    vectors = tercet.embed_nodes(folder, method, seed=seed, device="cpu").vectors
    classes, split = (
        table(folder, name).astype(str).set_index(0)[1] for name in ("labels", "split")
    )
    train, test = (split.index[split == part] for part in ("train", "test"))
    return (
        LogisticRegression()
        .fit(vectors.loc[train], classes[train])
        .score(vectors.loc[test], classes[test])
    )


def tasks(shelf: Shelf) -> None:
    data = shelf.data
    print_heading("Other tasks", ("Data", "Measure", "Model", "Reached", "Seconds"))
    runs = seeded(tercet.classify_nodes, data / "blogcatalog", "node2vec", test_share=0.5)
    for measure in ("micro_f1_with_counts", "micro_f1"):
        figure = spread((run[f"test_{measure}"] for run in runs), 1, 3)
        print_row("blogcatalog", measure, "node2vec", figure, seconds(runs))
    for name, function in [
        ("aifb", tercet.classify_nodes),
        ("mutag", tercet.classify_graphs),
        ("proteins", tercet.classify_graphs),
    ]:
        runs = seeded(function, data / name)
        chosen = pd.Series(
            [row["model"] for run in runs for row in run.get("folds", [run])]
        ).value_counts()
        models = ", ".join(f"{model} {count}" for model, count in chosen.items())
        print_row(
            name, "accuracy", models, spread(run["test_accuracy"] for run in runs), seconds(runs)
        )


def alignment(shelf: Shelf) -> None:
    folder = shelf.data / "dbp15k-fr-en"
    files = (next(folder.glob(f"{name}.*")) for name in ("triples_fr", "triples_en", "links"))
    runs = seeded(tercet.align, *files, holdout=0.7)
    print_heading("DBP15K fr-en, from 30% of the links", ("Hits@1", "Hits@10", "MRR", "Seconds"))
    measures = "hits_at_1", "hits_at_10", "mrr"
    print_row(
        *(spread((run["held_out"][m] for run in runs), 1, 3) for m in measures), seconds(runs)
    )


def duplicates(shelf: Shelf) -> None:
    """A hundred entities get a twin. Each of their facts goes to the one, the other or both."""
    print_heading(
        "Planted duplicates",
        ("Graph", "Planted pairs in the first 100", "In the first 1,000", "Seconds"),
    )
    for name in ("codex-s", "fb15k-237", "wn18rr"):
        facts, random = tercet.read(shelf.split(name, "train")).to_frame(), np.random.default_rng(0)
        degrees = pd.concat([facts["head"], facts["tail"]]).value_counts().sort_index()
        twinned = random.choice(degrees.index[degrees >= 10], 100, replace=False)
        for end in ("head", "tail"):
            fates = random.choice(3, len(facts), p=[0.2, 0.2, 0.6]) * facts[end].isin(twinned)
            copies = facts[fates > 0].assign(**{end: lambda rows, end=end: rows[end] + " twin"})
            facts = pd.concat([facts[fates != 1], copies], ignore_index=True)
        found = tercet.align(facts, device="cpu")
        is_planted = found.matches["left"] + " twin" == found.matches["right"]
        print_row(name, is_planted[:100].sum(), is_planted[:1000].sum(), seconds([found.training]))


def edges(shelf: Shelf) -> None:
    graphs = "cora", "blogcatalog"
    print_heading("AUC on a tenth of the edges, one seed", ("Method", *graphs))
    for method in SHALLOW:
        runs = [
            tercet.embed_nodes(shelf.data / g, method, holdout=0.1, device="cpu").training
            for g in graphs
        ]
        print_row(method, *(f"{run['auc']:.3f}" for run in runs))
    print_row("degrees alone", *(f"{run['baseline_auc']:.3f}" for run in runs))


def encoders(shelf: Shelf) -> None:
    print_heading("Test MRR on CoDEx-S", ("Model", "Seeds", "MRR", "Seconds"))
    for model, seeds in (("rgcn", SEEDS), ("rgat", SEEDS), ("expressgnn", SEEDS[:2])):
        runs = [shelf.run("codex-s", model, seed=seed) for seed in seeds]
        figure = spread((run.test["mrr"] for run in runs), 1, 3)
        print_row(model, len(runs), figure, seconds([run.training for run in runs]))
    folder, settings = shelf.data / "codex-s", runs[0].training["settings"]
    alike = {name: settings[name] for name in ("learning_rate", "penalty_weight", "batch_size")}
    models = [tercet.train(folder, "complex", seed=s, device="cpu", **alike) for s in SEEDS[:2]]
    figure = spread((model.evaluate(folder).mrr for model in models), 1, 3)
    print_row("complex, same settings", len(models), figure, seconds([m.training for m in models]))


PARTS = {part.__name__: part for part in (citations, tasks, alignment, duplicates, edges, encoders)}


if __name__ == "__main__":
    run_parts(__doc__, PARTS, "numba")
