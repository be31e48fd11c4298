"""Knowledge-aware language models and extraction. docs/language-benchmarks.md has the results."""

import gzip
import json
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import average_precision_score

import tercet
from benchmarks.commands import run_tercet
from benchmarks.questions import table
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf, run_parts
from tercet.api.language.graphs import background_of, with_vectors
from tercet.api.language.reading import sightings_in
from tercet.data.reading import Reader
from tercet.language.aware.corpus import Corpus
from tercet.language.aware.encoder import Encoder, Hooks, run_hooked
from tercet.language.aware.methods import METHODS
from tercet.language.aware.study import Step, Study
from tercet.language.backbone import Backbone
from tercet.language.checkpoint import MASKED_MODEL, SENTENCE_MODEL, Checkpoint

GRAPH, STEPS, PASSAGES = "codex-s", 60, 8
INJECTED = ("ernie-thu", "knowbert", "k-bert")
CITIZENSHIP = "P27"


def names(shelf: Shelf) -> list[Path]:
    return [shelf.split(GRAPH, f"{kind}_names") for kind in ("entity", "relation")]


def texts(shelf: Shelf) -> list[object]:
    given = [part for path in names(shelf) for part in ("--names", path)]
    return [
        "--graph",
        shelf.data / GRAPH,
        *given,
        "--descriptions",
        shelf.split(GRAPH, "entity_descriptions"),
    ]


def descriptions(shelf: Shelf) -> dict[str, str]:
    return dict(table(shelf.data / GRAPH, "entity_descriptions").to_numpy())


def vectors(shelf: Shelf) -> Path:
    return shelf.run(GRAPH, "complex").folder


def kept(path: Path, measure) -> object:
    """A measurement is made once."""
    if not path.exists():
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def cloze(methods: list[str], shelf: Shelf) -> None:
    def measure(method: str) -> list:
        folder, seconds = MASKED_MODEL, None
        if method in METHODS:
            folder, sizes = (
                shelf.store / f"lm-{method}",
                ("--steps", STEPS, "--batch-size", PASSAGES),
            )
            options = "--method", method, "--entities", vectors(shelf), *sizes, "-o", folder
            seconds = round(run_tercet("lm", "pretrain", *texts(shelf), *options, *ON_CPU).seconds)
        probed = run_tercet("lm", "probe", folder, shelf.data / GRAPH, *texts(shelf), *ON_CPU)
        return [json.loads(probed.output), seconds]

    columns = "Method", "MRR", "Hits@1", "MRR, stated", "MRR, not stated", "Pretraining, s"
    print_heading("Cloze on CoDEx-S's test facts", columns)
    for method in methods:
        found, seconds = kept(shelf.store / f"cloze-{method}.json", partial(measure, method))
        figures = found["mrr"], found["hits_at_1"], found["stated"]["mrr"], found["unstated"]["mrr"]
        print_row(method, *(f"{figure:.3f}" for figure in figures), seconds or "")
    print(
        f"\nStated: {found['stated']['facts']} of {found['facts']}. Counting: {found['baseline']}"
    )


def injection(shelf: Shelf, split: str = "test") -> None:
    """The sentence is a name alone, and the label that person's one citizenship in the graph."""
    facts, shown = (
        table(shelf.data / GRAPH, "train"),
        dict(table(shelf.data / GRAPH, "entity_names").to_numpy()),
    )
    people = facts[facts[1] == CITIZENSHIP].drop_duplicates(0, keep=False).sort_values(0)
    people = people[people[2].isin(people[2].value_counts().index[:10])].sample(
        frac=1, random_state=0
    )
    rows = pd.DataFrame({"mention": people[0].map(shown), "types": people[2]})
    rows["text"] = rows["mention"] + " was there."
    part = np.arange(len(rows)) % 5
    train, test = rows[part > 1], rows[part == (split == "test")]
    others = np.random.default_rng(0).permutation(people[0].tolist())
    shuffled = shown | {
        person: shown[other] for person, other in zip(people[0], others, strict=True)
    }

    def accuracy(method: str, labels: dict[str, str]) -> str:
        start = SENTENCE_MODEL
        if method in METHODS:
            given = {
                "names": [labels, names(shelf)[1]],
                "entities": vectors(shelf),
                "backbone": start,
            }
            start = tercet.pretrain_lm(train["text"], shelf.data / GRAPH, method, steps=0, **given)
        return f"{tercet.finetune_lm(train, start, valid=test).training['valid']['accuracy']:.3f}"

    print_heading(
        f"Citizenship of {len(test)} people, after {len(train)}",
        ("Method", "Accuracy", "Shuffled links"),
    )
    print_row("the commonest", f"{test['types'].value_counts(normalize=True).max():.3f}", "")
    print_row("backbone", accuracy("backbone", shown), "")
    for method in INJECTED:
        print_row(method, accuracy(method, shown), accuracy(method, shuffled))


def print_tuned(shelf: Shelf, name: str, train: Path, valid: Path, test: Path, figure: str) -> None:
    print_heading(name, (f"Dev {figure}", f"Test {figure}", "Training, s", "Peak MB", "Test, s"))
    folder = shelf.store / name
    run = run_tercet("lm", "finetune", train, "--valid", valid, "-o", folder, *ON_CPU)
    tested = json.loads(run_tercet("lm", "evaluate", folder, test, *ON_CPU).output)
    figures = (f"{one[figure]:.3f}" for one in (json.loads(run.output)["valid"], tested))
    print_row(*figures, round(run.seconds), round(run.megabytes), round(tested["seconds"]))


def open_entity(shelf: Shelf) -> None:
    files = (shelf.split("open-entity", split) for split in ("train", "dev", "test"))
    print_tuned(shelf, "open-entity", *files, "micro_f1")


def fewrel_files(shelf: Shelf) -> list[Path]:
    """Of each relation's 700 sentences, in the file's order: 300 train, 100 dev and 300 test."""
    published = json.loads(gzip.decompress(shelf.split("fewrel", "val_wiki").read_bytes()))
    paths = [shelf.store / f"fewrel-{split}.json" for split in ("train", "dev", "test")]
    for path, part in zip(paths, (slice(300), slice(300, 400), slice(400, None)), strict=True):
        path.write_text(json.dumps({relation: rows[part] for relation, rows in published.items()}))
    return paths


def fewrel(shelf: Shelf) -> None:
    print_tuned(shelf, "fewrel", *fewrel_files(shelf), "accuracy")


def extraction(shelf: Shelf, split: str = "test") -> None:
    """A fifth of the entities are dev and a fifth test. Half of the facts that they head are hidden
    from the link model, and their descriptions from the reader."""
    facts = pd.concat([table(shelf.data / GRAPH, part) for part in ("train", "valid", "test")])
    prose, random = descriptions(shelf), np.random.default_rng(0)
    fifth = dict(zip(sorted(prose), random.permutation(len(prose)) % 5, strict=True))
    is_hidden = (facts[0].map(fifth) < 2) & (random.random(len(facts)) < 0.5)
    model, reader, file = (
        shelf.store / name for name in ("extract-model", "extract-reader", "prose.csv")
    )
    if not model.exists():
        tercet.train(facts[~is_hidden].to_numpy().tolist(), names=names(shelf), device="cpu").save(
            model
        )
    if not (reader / "tercet.json").exists():
        pd.Series({e: text for e, text in prose.items() if fifth[e] > 1}).rename(
            "description"
        ).to_csv(file, index_label="id")
        run = run_tercet("lm", "reader", model, "--descriptions", file, "-o", reader, *ON_CPU)
        print(
            f"\ntercet lm reader: {run.seconds:.0f} s, {json.loads(run.output)['rows']} sentences"
        )
    held = {entity: text for entity, text in prose.items() if fifth[entity] == (split == "test")}
    pd.Series(held).rename("description").to_csv(file, index_label="id")
    run = run_tercet(
        "extract", model, "--descriptions", file, "--reader", reader, "--least", 0, *ON_CPU
    )
    found, graph = pd.DataFrame(json.loads(run.output)), background_of(model, Reader())
    labels = graph.names.entities
    together = {
        (labels[a], labels[b])
        for one in sightings_in(graph, None, held, Reader())
        for a, b in one.pairs
    }
    hidden = set(map(tuple, facts[is_hidden].to_numpy()))
    wanted = {fact for fact in hidden if fact[0] in held}
    named = {fact for fact in wanted if fact[::2] in together}
    print(f"\n{len(held)} descriptions in {run.seconds:.0f} s")
    print(f"{len(wanted)} hidden facts, of which {len(named)} have both ends in a sentence")
    found = found[found["head"].isin(held)]
    is_right = [tuple(row) in wanted for row in found[["head", "relation", "tail"]].to_numpy()]
    for column in ("text_score", "graph_score", "score"):
        print(
            f"Average precision by {column}: {average_precision_score(is_right, found[column]):.3f}"
        )
    print_heading(
        "Extraction", ("Score", "From", "Facts", "Precision", "Recall of named", "Recall of all")
    )
    for column, least in (("text_score", 0.5), ("score", 0.5), ("score", 0.8)):
        rows = found[found[column] >= least]
        own = set(map(tuple, rows[["head", "relation", "tail"]].to_numpy()))
        shares = (len(own & wanted) / len(whole) for whole in (own, named, wanted))
        print_row(column, least, len(own), *(f"{share:.3f}" for share in shares))


def seconds_of(work, rounds: int = 5) -> float:
    times = []
    for number in range(rounds + 1):
        start = time.perf_counter()
        work(number)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def overhead(shelf: Shelf) -> None:
    """With the smaller backbone, beside which both costs are larger. Steps have 16 passages."""
    graph = with_vectors(
        background_of(shelf.data / GRAPH, Reader(), names(shelf)),
        tercet.load(vectors(shelf)),
        Reader(),
    )
    backbone = Backbone.load_with_head(Checkpoint.find(SENTENCE_MODEL), torch.device("cpu"))[0]
    corpus = Corpus(descriptions(shelf).values(), 320)
    firsts = np.random.default_rng(0).integers(len(corpus), size=(6, 16)).tolist()
    columns = (
        "Method",
        "Masking and linking, ms",
        "Forward and backward, ms",
        "Share",
        "Injection adds",
    )
    print_heading("The cost of a step", columns)
    for name, method in METHODS.items():
        encoder = Encoder(backbone, method.injection and method.injection(backbone, graph))
        study = Study(encoder, corpus, graph, 64)
        task, steps = (
            method.objective(study, method.masker),
            [Step(own, np.random.default_rng(0)) for own in firsts],
        )
        masking = seconds_of(lambda n, task=task, steps=steps: task.prepare(steps[n]))
        whole = seconds_of(lambda n, task=task, steps=steps: task(steps[n]).backward(), 3)
        added = f"{_added_by_injection(study, firsts[0]):.1%}" if method.injection else ""
        print_row(
            name, f"{1000 * masking:.1f}", round(1000 * whole), f"{masking / whole:.1%}", added
        )


def _added_by_injection(study: Study, firsts: list[int]) -> float:
    """Against the plain encoder on as many tokens. The two take turns."""
    passages = list(map(study.passage, firsts))
    ids, is_token = study.backbone.padded([passage.ids for passage in passages])
    grown = study.encoder.injection(ids, is_token, [passage.links for passage in passages]).ids
    plain = Hooks(grown, grown != study.backbone.marks.padding)
    ratios = [
        seconds_of(lambda _: study.encoder(passages).square().mean().backward(), 1)
        / seconds_of(lambda _: run_hooked(study.backbone, plain).square().mean().backward(), 1)
        for _ in range(5)
    ]
    return statistics.median(ratios) - 1


if __name__ == "__main__":
    parts = {f"cloze-{name}": partial(cloze, [name]) for name in ("backbone", *METHODS)}
    parts |= {
        part.__name__: part for part in (injection, open_entity, fewrel, extraction, overhead)
    }
    run_parts(__doc__, parts, "transformers")
