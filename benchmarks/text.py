"""Measure the models that read text, part by part. Keep the machine idle."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import tercet
from benchmarks.commands import run_python, run_tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Run, Shelf, run_parts

GATED = ("gated-bow", "gated-lstm", "gated-attention")
COLD_MODELS = ("evidence", "word2vec", "kepler")
HELD_OUT_SHARE = 0.1


def text_of(folder: Path, descriptions: bool = True) -> list[object]:
    options = [part for file in sorted(folder.glob("[er]*_names.*")) for part in ("--names", file)]
    files = folder.glob("entity_descriptions.*") if descriptions else ()
    return options + [part for file in files for part in ("--descriptions", file)]


@contextmanager
def empty_cache() -> Iterator[None]:
    """So that a time includes encoding."""
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, TERCET_CACHE=cache):
        yield


def _with_text(shelf: Shelf, graph: str, model: str = "evidence", effort: str = "standard") -> Run:
    with empty_cache():
        return shelf.run(graph, model, effort, text=text_of(shelf.data / graph))


def _print_run(run: Run, *labels: str) -> None:
    hits = (f"{run.test[name]:.3f}" for name in ("hits_at_1", "hits_at_10"))
    costs = round(run.seconds), round(run.test["seconds"]), round(run.megabytes)
    print_row(*labels, f"{run.test['mrr']:.4f}", *hits, *costs)


_RUN_COLUMNS = "MRR", "Hits@1", "Hits@10", "Train, s", "Rank, s", "Peak MB"


def wordnet(shelf: Shelf) -> None:
    print_heading("The default model with text, on WN18RR", ("Effort", *_RUN_COLUMNS))
    for effort in ("standard", "high"):
        _print_run(_with_text(shelf, "wn18rr", effort=effort), effort)


def others(shelf: Shelf) -> None:
    print_heading("The default model without and with text", ("Graph", "Text", *_RUN_COLUMNS))
    for graph in ("fb15k-237", "codex-s"):
        _print_run(shelf.run(graph), graph, "no")
        _print_run(_with_text(shelf, graph), graph, "yes")


def gated(shelf: Shelf) -> None:
    columns = "Model", "Mean rank", "Hits@10", "MRR", "Mean rank, seen", "Hits@10, seen", "Train, s"
    print_heading("Words and structure on WN18RR", columns)
    start = shelf.run("wn18rr", "transe")
    seen = shelf.test_facts("wn18rr", start.load())
    for model in ("transe", *GATED, "word2vec"):
        run = start if model == "transe" else _with_text(shelf, "wn18rr", model)
        whole, part = run.test, run.load().evaluate(seen)
        figures = f"{whole['mean_rank']:,.0f}", f"{whole['hits_at_10']:.3f}", f"{whole['mrr']:.3f}"
        part_figures = f"{part.mean_rank:,.0f}", f"{part.hits_at_10:.3f}"
        print_row(model, *figures, *part_figures, round(run.seconds))


def kg_bert_links(shelf: Shelf) -> None:
    print_heading("KG-BERT on UMLS", ("Task", "Mean rank", "Hits@1", "Hits@10", "Train, s"))
    run = shelf.run("umls", "kg-bert", text=text_of(shelf.data / "umls", descriptions=False))
    for task, figures in (("Links", run.test), ("Relations", run.test["relation_prediction"])):
        hits = (f"{figures[name]:.3f}" for name in ("hits_at_1", "hits_at_10"))
        print_row(task, f"{figures['mean_rank']:.2f}", *hits, round(run.seconds))


def kg_bert_triples(shelf: Shelf) -> None:
    print_heading("KG-BERT on WN11", ("Accuracy", "AUC", "Epochs", "Train, s", "Classify, s"))
    data, folder = shelf.data / "wn11", shelf.store / "wn11-kg-bert"
    trained = run_tercet("train", data, "-o", folder, "--model", "kg-bert", *text_of(data), *ON_CPU)
    judged = run_tercet("classify", folder, shelf.split("wn11", "test"), *ON_CPU)
    figures = (f"{json.loads(judged.output)[name]:.3f}" for name in ("accuracy", "auc"))
    epochs = json.loads(trained.output)["epochs"]
    print_row(*figures, epochs, round(trained.seconds), round(judged.seconds))


def hold_out_entities(source: Path, target: Path, seed: int = 0) -> tuple[pd.DataFrame, list[str]]:
    """Every fact of some entities, from whichever split, becomes a test fact."""
    graph, random = tercet.read(source), np.random.default_rng(seed)
    new = random.permutation(list(graph.entities))[: int(HELD_OUT_SHARE * len(graph.entities))]
    frames = {"train": graph, "valid": graph.valid, "test": graph.test}
    frames = {split: part.to_frame() for split, part in frames.items()}
    touched = {split: f[["head", "tail"]].isin(new).any(axis=1) for split, f in frames.items()}
    test = pd.concat([frames[split][rows] for split, rows in touched.items()])
    kept = {split: frames[split][~touched[split]] for split in ("train", "valid")}
    target.mkdir(parents=True, exist_ok=True)
    for split, frame in (kept | {"test": test}).items():
        frame.to_csv(target / f"{split}.tsv", sep="\t", header=False, index=False)
    return test, list(new)


def asked_by(model: tercet.Model, facts: pd.DataFrame, new: list[str]) -> np.ndarray:
    """The MRR and counting's, over the questions whose given entity is new."""
    rows = [
        model.evaluate(facts[facts[given].isin(new)]).by_side[side]
        for side, given in enumerate(("head", "tail"))
    ]
    figures = [[row["mrr"], row["baseline_mrr"]] for row in rows]
    return np.average(figures, 0, [row["facts"] for row in rows])


def cold_start(shelf: Shelf) -> None:
    columns = "Model", "MRR", "Counting", "MRR, asking", "Counting, asking", "Train, s"
    print_heading("A tenth of CoDEx-S's entities held out whole", columns)
    source, cold = shelf.data / "codex-s", Shelf(shelf.store, shelf.store)
    test, new = hold_out_entities(source, shelf.store / "cold")
    for model in COLD_MODELS:
        with empty_cache():
            run = cold.run("cold", model, text=text_of(source))
        figures = run.test["mrr"], run.test["baseline_mrr"], *asked_by(run.load(), test, new)
        print_row(model, *(f"{figure:.3f}" for figure in figures), round(run.seconds))


def encoding(shelf: Shelf) -> None:
    print_heading("Encoding WN18RR's descriptions", ("Encoder", "Seconds", "Mean cosine with peer"))
    encoders = "sentence-transformers", "tercet", "tercet"
    with empty_cache(), tempfile.TemporaryDirectory() as scratch:
        for encoder, again in zip(encoders, ("", "", ", again"), strict=True):
            output = Path(scratch, f"{encoder}.npy")
            done = run_python("-m", "benchmarks.encoding", encoder, shelf.data / "wn18rr", output)
            cosines = (np.load(output) * np.load(Path(scratch, f"{encoders[0]}.npy"))).sum(1)
            print_row(encoder + again, f"{float(done.output):.1f}", f"{cosines.mean():.4f}")


def latency(shelf: Shelf) -> None:
    print_heading("One question to the WN18RR model, s", ("Entity", "Command", "Python, warm"))
    run = _with_text(shelf, "wn18rr")
    model = run.load()
    head, relation, _ = shelf.test_facts("wn18rr", model)[0]
    for kind, name, text in (("known", head, None), ("new", "quokka", "a small wallaby")):
        options = (
            "--head",
            name,
            "--relation",
            relation,
            *(("--description", text) if text else ()),
        )
        with empty_cache():
            done, times = run_tercet("predict", run.folder, *options, *ON_CPU), []
            for number in range(6):
                start = time.perf_counter()
                model.predict(name, relation, description=text and f"{text} {number}")
                times.append(time.perf_counter() - start)
        print_row(kind, f"{done.seconds:.1f}", f"{np.median(times[1:]):.3f}")


PARTS = {
    part.__name__: part
    for part in (
        wordnet,
        others,
        gated,
        kg_bert_links,
        kg_bert_triples,
        cold_start,
        encoding,
        latency,
    )
}


if __name__ == "__main__":
    run_parts(__doc__, PARTS, "transformers", "sentence-transformers")
