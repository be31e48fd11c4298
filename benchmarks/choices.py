"""Multiple choice: CommonsenseQA and OpenBookQA. docs/question-benchmarks.md has the results."""

import gzip
import json
import os
import statistics
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.commands import run_tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf, run_parts

METHODS = ("text", "relation-network", "kagnet", "mhgrn", "graph-reasoning", "pg")
SEEDS = (0, 1, 2)
COLUMNS = ("Method", "Dev", "Test", "Test by seed", "First run, s", "Later runs, s", "Peak MB")


def in_house(shelf: Shelf) -> list[Path]:
    """Train, dev and test. The test set is what the in-house ids leave of the published train."""
    folder = shelf.data / "commonsenseqa"
    ids = set((folder / "inhouse_split_qids.txt").read_text().split())
    lines = gzip.decompress((folder / "train_rand_split.jsonl.gz").read_bytes()).splitlines(True)
    train, test = shelf.store / "csqa-train.jsonl", shelf.store / "csqa-test.jsonl"
    for path, is_train in ((train, True), (test, False)):
        path.write_bytes(b"".join(x for x in lines if (json.loads(x)["id"] in ids) == is_train))
    return [train, folder / "dev_rand_split.jsonl", test]


def measure(shelf: Shelf, name: str, files: Sequence[Path], method: str, *options: object) -> None:
    """A data set's methods share one cache. PG, the slowest, starts from an empty one."""
    (train, valid, test), runs = files, []
    os.environ["TERCET_CACHE"] = str(shelf.store / f"cache-{method if method == 'pg' else name}")
    for seed in SEEDS:
        folder = shelf.store / f"{name}-{method}-{seed}"
        if not (record := folder / "run.json").exists():
            asked = train, "-o", folder, "--valid", valid, "--method", method, "--seed", seed
            run = run_tercet(
                "qa", "train", shelf.data / "conceptnet-100k", *asked, *options, *ON_CPU
            )
            tested = json.loads(run_tercet("qa", "evaluate", folder, test, *ON_CPU).output)
            accuracies = json.loads(run.output)["valid_accuracy"], tested["accuracy"]
            record.write_text(json.dumps([*accuracies, run.seconds, run.megabytes]))
        runs.append(json.loads(record.read_text()))
    dev, tests, seconds, megabytes = zip(*runs, strict=True)
    means = (f"{statistics.mean(part):.3f}" for part in (dev, tests))
    by_seed = ", ".join(f"{accuracy:.3f}" for accuracy in tests)
    times = round(seconds[0]), round(statistics.mean(seconds[1:]))
    print_row(method, *means, by_seed, *times, round(max(megabytes)))


def commonsense(method: str, shelf: Shelf) -> None:
    print_heading("CommonsenseQA, in-house split", COLUMNS)
    measure(shelf, "csqa", in_house(shelf), method)


def openbook(method: str, shelf: Shelf) -> None:
    print_heading("OpenBookQA", COLUMNS)
    files = [shelf.split("openbookqa", split) for split in ("train", "dev", "test")]
    prose = ("--text", shelf.split("openbookqa", "openbook")) * (method == "graph-reasoning")
    measure(shelf, "obqa", files, method, *prose)


if __name__ == "__main__":
    parts = {f"csqa-{method}": partial(commonsense, method) for method in METHODS}
    parts |= {
        f"obqa-{m}": partial(openbook, m)
        for m in ("text", "relation-network", "kagnet", "graph-reasoning")
    }
    run_parts(__doc__, parts, "transformers")
