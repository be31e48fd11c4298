"""Open questions: MetaQA, PathQuestion and WC2014. docs/question-benchmarks.md has the results."""

import json
import re
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tercet
from benchmarks.commands import run_tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf, run_parts

HOPS = (1, 2, 3)
PATH_QUESTIONS = {"PQ-2H": "2H-kb", "PQ-3H": "3H-kb", "PQL-2H": "PQL2-KB", "PQL-3H": "PQL3-KB"}
TEST_SHARE = 0.2


def table(folder: Path, name: str) -> pd.DataFrame:
    path = next(folder.glob(f"{name}.*"))
    return pd.read_csv(path, sep="\t", header=None, quoting=3, dtype=str, keep_default_na=False)


def metaqa_files(shelf: Shelf, split: str) -> list[Path]:
    return [next((shelf.data / "metaqa" / f"{n}-hop").glob(f"qa_{split}.txt*")) for n in HOPS]


def metaqa_models(shelf: Shelf, share: float = 1) -> tuple[Path, Path]:
    """The default model of a random `share` of the facts, before and after the dev questions."""
    plain, taught = (shelf.store / f"metaqa-{share}{end}" for end in ("", "-taught"))
    if not plain.exists():
        facts = tercet.read(shelf.split("metaqa", "kb")).to_frame()
        # The whole graph needs no predictions.
        effort, kept = (
            "quick" if share == 1 else "standard",
            facts.sample(frac=share, random_state=0),
        )
        tercet.train(kept, effort=effort, device="cpu").save(plain)
    if not taught.exists():
        run = run_tercet("qa", "train", plain, *metaqa_files(shelf, "dev"), "-o", taught, *ON_CPU)
        print(f"\ntercet qa train: {run.seconds:.0f} s, {run.megabytes:.0f} MB, {run.output}")
    return plain, taught


def evaluated(folder: Path, questions: Path, *options: str) -> dict:
    return json.loads(run_tercet("qa", "evaluate", folder, questions, *options, *ON_CPU).output)


def metaqa(shelf: Shelf) -> None:
    (plain, taught), tests = metaqa_models(shelf), metaqa_files(shelf, "test")
    bare = [shelf.store / f"bare-{n}.tsv" for n in HOPS]
    for test, path in zip(tests, bare, strict=True):
        rows = table(test.parent, "qa_test")
        path.write_text("".join(f"{re.sub(r'[][]', '', q)}\t{a}\n" for q, a in rows.to_numpy()))
    print_heading("MetaQA test Hits@1 (F1), and seconds", ("", "1 hop", "2 hops", "3 hops", "s"))
    for title, folder, files, *options in (
        ("Trained", taught, tests),
        ("Trained, no brackets", taught, bare),
        ("Untrained", plain, tests),
        ("Untrained, no brackets", plain, bare),
        ("Untrained, spelling alone", plain, tests, "--meanings", "none"),
    ):
        runs = [evaluated(folder, file, *options) for file in files]
        figures = (f"{run['hits_at_1']:.3f} ({run['f1']:.3f})" for run in runs)
        print_row(title, *figures, round(sum(run["seconds"] for run in runs)))


def half_graph(shelf: Shelf) -> None:
    _, taught = metaqa_models(shelf, 0.5)
    print_heading(
        "Half of MetaQA's facts", ("Hops", "Graph alone", "With predictions", "Predicted")
    )
    for hops, test in zip(HOPS, metaqa_files(shelf, "test"), strict=True):
        alone, both = evaluated(taught, test, "--no-predict"), evaluated(taught, test)
        print_row(
            hops, *(f"{x:.3f}" for x in (alone["hits_at_1"], both["hits_at_1"], both["predicted"]))
        )


def other_sets(shelf: Shelf) -> None:
    """Paraphrases share a gold path, so the split is by path."""
    print_heading("Hits@1", ("Questions", "Test questions", "Untrained", "Trained"))
    sets = [("pathquestion", *pair) for pair in PATH_QUESTIONS.items()]
    for folder, name, graph in [*sets, ("wc2014", "WC-P2", "WC2014"), ("wc2014", "WC-C", "WC2014")]:
        rows, facts = (table(shelf.data / folder, part) for part in (name, graph))
        if folder == "wc2014":
            answers = rows[3].str.strip("/").str.replace("/", "|")
        else:
            answers = rows[1].map(_listed_answers)
        paths = np.random.default_rng(0).permutation(rows[2].unique().tolist())
        is_test = rows[2].isin(paths[: round(TEST_SHARE * len(paths))])
        pairs = pd.DataFrame({"question": rows[0], "answers": answers})
        model = tercet.train(facts.to_numpy().tolist(), effort="quick", device="cpu")
        models = model, model.learn_questions(pairs[~is_test])
        hits = (f"{one.evaluate_questions(pairs[is_test])['hits_at_1']:.3f}" for one in models)
        print_row(name, is_test.sum(), *hits)


def _listed_answers(cell: str) -> str:
    """Of `answer(first/second/)`, where a name may hold brackets too."""
    cuts = (n for n, mark in enumerate(cell) if mark == "(" and f"{cell[:n]}/" in cell[n:])
    return cell[next(cuts) + 1 : -2].replace("/", "|")


def latency(shelf: Shelf) -> None:
    print_heading("One question", ("Model", "Python, median ms", "Whole command, s"))
    questions = [
        q for test in metaqa_files(shelf, "test") for q in table(test.parent, "qa_test")[0][:100]
    ]
    for title, folder in zip(("Untrained", "Trained"), metaqa_models(shelf), strict=True):
        model, times = tercet.load(folder, device="cpu"), []
        for question in questions:
            start = time.perf_counter()
            model.ask(question)
            times.append(time.perf_counter() - start)
        command = min(run_tercet("ask", folder, questions[0], *ON_CPU).seconds for _ in range(3))
        print_row(title, f"{1000 * statistics.median(times):.1f}", f"{command:.1f}")


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (metaqa, half_graph, other_sets, latency)})
