"""Reading and indexing generated files, beside PyKEEN."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.commands import run_python, run_tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import Shelf

MILLIONS = (1, 3, 10)
FACTS_AN_ENTITY, RELATIONS = 10, 200
# The clock starts after the imports.
TIMED = """import sys, time; {}
start = time.perf_counter(); read(sys.argv[1]); print(time.perf_counter() - start)"""
OURS = TIMED.format("from tercet import read")
THEIRS = TIMED.format("from pykeen.triples import TriplesFactory as F; read = F.from_path")
# In a process of its own, since a child's peak memory starts from its parent's.
WRITE = """import sys; from benchmarks.generated import generate, write_facts
write_facts(generate(*map(int, sys.argv[2:])), sys.argv[1])"""


def generated_file(folder: str, facts: int) -> Path:
    path = Path(folder, "facts.tsv")
    run_python("-c", WRITE, path, facts, facts // FACTS_AN_ENTITY, RELATIONS)
    return path


def reading(_: Shelf) -> None:
    columns = ("Rows", "Tercet, s", "MB", "PyKEEN, s", "MB", "Faster", "Memory", "`inspect`, s")
    print_heading("Reading a TSV file", columns)
    for millions in MILLIONS:
        with tempfile.TemporaryDirectory() as scratch:
            path = generated_file(scratch, millions * 10**6)
            ours, theirs = (run_python("-c", script, path) for script in (OURS, THEIRS))
            whole = run_tercet("inspect", path, "--json")
        print_row(
            f"{millions} million",
            *(f(run) for run in (ours, theirs) for f in (_seconds, lambda r: round(r.megabytes))),
            f"{float(theirs.output) / float(ours.output):.1f}x",
            f"{ours.megabytes / theirs.megabytes:.0%}",
            f"{whole.seconds:.1f}",
        )


def formats(_: Shelf) -> None:
    print_heading("Reading a million rows", ("File", "Seconds"))
    with tempfile.TemporaryDirectory() as scratch:
        names = ["head", "relation", "tail"]
        frame = pd.read_csv(generated_file(scratch, 10**6), sep="\t", names=names)
        triples = (
            "<x:" + frame["head"] + "> <x:" + frame["relation"] + "> <x:" + frame["tail"] + "> .\n"
        )
        writers = {
            ".csv": lambda path: frame.to_csv(path, index=False),
            ".csv.gz": lambda path: frame.to_csv(path, index=False),
            ".parquet": frame.to_parquet,
            ".jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
            ".nt": lambda path: path.write_text("".join(triples)),
        }
        for suffix, write in writers.items():
            write(path := Path(scratch, "facts" + suffix))
            print_row(f"`{suffix}`", _seconds(run_python("-c", OURS, path)))


def _seconds(run) -> str:
    return f"{float(run.output):.2f}"
