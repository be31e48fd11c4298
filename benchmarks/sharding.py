"""Training under torchrun, beside one process. docs/distributed.md has the results."""

import json
import os
import statistics

from benchmarks.commands import run_python, run_tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf, run_parts

GRAPH, MODEL = "fb15k-237", ("--model", "complex", "--effort", "quick")


def processes(shelf: Shelf) -> None:
    """With one thread in each process."""
    os.environ["OMP_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = "1"
    print_heading(GRAPH, ("Processes", "Test MRR", "Median epoch, s", "Rows in each"))
    for count in (1, 2):
        folder = shelf.store / f"sharded-{count}"
        launcher = ["-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={count}"]
        command = "train", shelf.data / GRAPH, "-o", folder, *MODEL, *ON_CPU
        record = json.loads(run_python(*launcher * (count > 1), "-m", "tercet", *command).output)
        test = json.loads(run_tercet("evaluate", folder, shelf.data / GRAPH, *ON_CPU).output)
        seconds = statistics.median(record["epoch_seconds"])
        print_row(count, f"{test['mrr']:.4f}", f"{seconds:.2f}", record.get("rows_per_process", ""))


if __name__ == "__main__":
    run_parts(__doc__, {"processes": processes})
