"""Updating a model against training it again, and carrying it over to a new graph."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.stats import hypergeom

import tercet
from benchmarks.commands import run_tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf
from tercet.links.ranking import rank_facts

HELD_OUT = 0.05
GRAIL = ("fb237_v1", "WN18RR_v1", "nell_v1")
RIVALS = 50


def write_parts(shelf: Shelf, folder: Path, seed: int = 0) -> pd.Series:
    """Folders `old` and `new`, and the entities that only `new` has."""
    graph = tercet.read(shelf.data / "fb15k-237")
    names = pd.Series(list(graph.entities)).sample(frac=HELD_OUT, random_state=seed)
    for split, part in (("train", graph), ("valid", graph.valid)):
        frame = part.to_frame()
        is_new = frame["head"].isin(names) | frame["tail"].isin(names)
        for name, rows in (("old", frame[~is_new]), ("new", frame[is_new])):
            (folder / name).mkdir(parents=True, exist_ok=True)
            rows.to_csv(folder / name / f"{split}.tsv", sep="\t", index=False)
    graph.test.to_frame().head(100).to_csv(folder / "old" / "test.tsv", sep="\t", index=False)
    return names


def update(shelf: Shelf) -> None:
    columns = ("Model", "Fitting, s", "Command, s", "MRR, new entities", "MRR, elsewhere")
    print_heading("Adding 5% of FB15k-237's entities", columns)
    with tempfile.TemporaryDirectory() as scratch:
        parts = Path(scratch)
        names = write_parts(shelf, parts)
        test = tercet.read(shelf.split("fb15k-237", "test"))
        is_new = test.to_frame()[["head", "tail"]].isin(set(names)).any(axis=1).to_numpy()
        for model in ("evidence", "transe"):
            old, whole = Shelf(parts, shelf.store).run("old", model), shelf.run("fb15k-237", model)
            done = run_tercet("update", old.folder, parts / "new", "-o", parts / "updated", *ON_CPU)
            rows = {
                "before": (old.folder, None, None),
                "updated": (parts / "updated", json.loads(done.output)["seconds"], done.seconds),
                "retrained": (whole.folder, whole.training["seconds"], whole.seconds),
            }
            for name, (folder, *times) in rows.items():
                gains = reciprocal_ranks(tercet.load(folder, device="cpu"), test)
                mrr = (f"{gains[rows].mean():.4f}" for rows in (is_new, ~is_new))
                print_row(f"{model}, {name}", *(f"{t:.1f}" if t else "" for t in times), *mrr)


def reciprocal_ranks(model: tercet.Model, test: tercet.KnowledgeGraph) -> np.ndarray:
    """Of each fact, as `evaluate` finds them: a part alone would not be filtered by the rest."""
    ids, gains = test.ids_under(model._knowledge.names), np.zeros(len(test))
    is_seen = (ids >= 0).all(1)
    facts = torch.from_numpy(ids[is_seen])
    ranks = rank_facts(model._predictor.assessor.scorer, facts, model._knowledge.answers(facts))
    gains[is_seen] = ranks.reciprocal().mean(0).numpy()
    return gains


def inductive(shelf: Shelf) -> None:
    columns = (
        "Graph",
        "MRR",
        "Hits@10",
        "Hits@10 among 50",
        "Update, s",
        "MRR, trained on it alone",
    )
    print_heading("GraIL's inductive splits", columns)
    grail = Shelf(shelf.data / "grail", shelf.store)
    for name in GRAIL:
        new = grail.data / f"{name}_ind"
        model = grail.run(name).load().update(new, new_graph=True)
        result, alone = model.evaluate(new), tercet.train(new, device="cpu").evaluate(new)
        figures = (f"{f:.3f}" for f in (result.mrr, result.hits_at_10, sampled_hits(model, new)))
        print_row(
            name, *figures, f"{model.training['updates'][-1]['seconds']:.1f}", f"{alone.mrr:.3f}"
        )


def sampled_hits(model: tercet.Model, folder: Path) -> float:
    """The expected Hits@10 against 50 random false answers. A tie counts against the model."""
    test, hits = set(tercet.read(folder).test), []
    for fact in test:
        for end, role in ((0, "head"), (2, "tail")):
            if not {*fact[::2]} <= {*model.entities} or fact[1] not in model.relations:
                hits.append(0)
                continue
            query = [None if n == end else part for n, part in enumerate(fact)]
            rows = model.predict(*query, top=len(model.entities))
            is_false = np.array(
                [triple not in test for triple in map(tuple, rows.to_numpy()[:, :3])]
            )
            score = rows["score"][rows[role] == fact[end]].max()
            above = (rows["score"][is_false] >= score).sum()
            hits.append(hypergeom.cdf(9, is_false.sum(), above, min(RIVALS, is_false.sum())))
    return float(np.mean(hits))
