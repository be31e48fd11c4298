"""How good the default model's probabilities and verdicts are on test facts."""

import json
import time
from collections import defaultdict

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import tercet
from benchmarks.commands import run_tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf
from tercet.metrics.calibration import calibration_error

QUERIES = 2000
DISCOVERED = 1000
PLANTED_SHARE = 0.02


def suggestions(shelf: Shelf) -> None:
    columns = ("Graph", "Rows", "Mean probability", "Share in the test set", "Calibration error")
    print_heading("Probabilities beside the test facts", columns)
    for graph in ("fb15k-237", "wn18rr", "codex-s"):
        model = shelf.run(graph).load()
        facts = shelf.test_facts(graph, model)
        asked = dict.fromkeys(q for h, r, t in facts for q in ((h, r, None), (None, r, t)))
        queries = list(asked)
        picked = np.random.default_rng(0).permutation(len(queries))[:QUERIES]
        answers = [model.predict(*queries[row]) for row in picked]
        lists = {
            "`predict`, top 10": pd.concat(answers),
            "`predict`, top 1": pd.concat(rows[:1] for rows in answers),
            f"`discover`, top {DISCOVERED:,}": model.discover(top=DISCOVERED),
        }
        for name, rows in lists.items():
            is_true = pd.MultiIndex.from_frame(rows[["head", "relation", "tail"]]).isin(facts)
            chances = rows["probability"].to_numpy()
            figures = chances.mean(), is_true.mean(), calibration_error(chances, is_true)
            print_row(graph, name, *(f"{figure:.3f}" for figure in figures))


def classification(shelf: Shelf) -> None:
    columns = ("Graph", "Thresholds from", "Accuracy", "F1", "AUC", "Calibration error", "Unseen")
    print_heading("True or false", columns)
    true, false, *fit = (
        shelf.split("codex-s", name)
        for name in ("test", "test_negatives", "valid", "valid_negatives")
    )
    cases = [
        ("codex-s", "its hard validation negatives", (true, "--negatives", false, "--fit", *fit)),
        ("codex-s", "corruptions", (true, "--negatives", false)),
        ("wn11", "its labelled valid file", (shelf.split("wn11", "test"),)),
        ("fb13", "its labelled valid file", (shelf.split("fb13", "test"),)),
    ]
    for graph, source, arguments in cases:
        done = run_tercet("classify", shelf.run(graph).folder, *arguments, *ON_CPU)
        result = json.loads(done.output)
        figures = (f"{result[n]:.3f}" for n in ("accuracy", "f1", "auc", "calibration_error"))
        print_row(graph, source, *figures, f"{result['unseen'] / result['triples']:.1%}")


def relations(shelf: Shelf) -> None:
    print_heading("Relation prediction on FB15k-237", ("Facts", "Hits@1", "Median ms a query"))
    model = shelf.run("fb15k-237").load()
    facts, between = shelf.test_facts("fb15k-237", model), defaultdict(set)
    for head, relation, tail in facts:
        between[head, tail].add(relation)
    hits, times = [], []
    for head, relation, tail in facts[:QUERIES]:
        others, start = between[head, tail] - {relation}, time.perf_counter()
        found = model.predict(head=head, tail=tail, top=len(others) + 1)["relation"]
        times.append(1000 * (time.perf_counter() - start))
        hits.append(next(name for name in found if name not in others) == relation)
    print_row(f"{len(hits):,}", f"{np.mean(hits):.3f}", round(np.median(times)))


def audit(shelf: Shelf) -> None:
    columns = ("Planted", "Judged", "AUC", "Planted among the first 100", "Seconds")
    print_heading("False facts planted in CoDEx-S", columns)
    splits = [set(tercet.read(shelf.split("codex-s", n))) for n in ("train", "valid", "test")]
    planted = plant(sorted(splits[0]), set.union(*splits), seed=0)
    model = tercet.train(sorted(splits[0] | planted), effort="quick", device="cpu", progress=False)
    start = time.perf_counter()
    rows = model.audit(top=None, progress=False)
    seconds = time.perf_counter() - start
    is_planted = pd.MultiIndex.from_frame(rows[["head", "relation", "tail"]]).isin(planted)
    area = roc_auc_score(is_planted, -rows["score"])
    counts = len(planted), f"{len(rows):,}"
    print_row(*counts, f"{area:.3f}", is_planted[:100].sum(), round(seconds))


def plant(facts: list[tuple], true: set[tuple], seed: int) -> set[tuple]:
    """Facts with one end swapped for another entity that has that role in that relation."""
    random, holders, planted = np.random.default_rng(seed), defaultdict(dict), set()
    for head, relation, tail in facts:
        holders[relation, 0][head] = holders[relation, 2][tail] = None
    while len(planted) < PLANTED_SHARE * len(facts):
        triple, end = list(facts[random.integers(len(facts))]), 2 * random.integers(2)
        triple[end] = str(random.choice(list(holders[triple[1], end])))
        if tuple(triple) not in true and triple[0] != triple[2]:
            planted.add(tuple(triple))
    return planted
