"""Tercet beside PyKEEN on one CUDA card, on the work of `benchmarks.speed`, in full."""

import argparse
import time
from pathlib import Path

import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.training import SLCWATrainingLoop, TrainingCallback

from benchmarks.contenders import tercet_runs
from benchmarks.contenders.pykeen_runs import as_factory, build
from benchmarks.report import print_heading, print_machine, print_row
from benchmarks.workload import BATCH_SIZE, MODELS, Numbered, numbered_splits

# PyKEEN gets the best of these.
LOADERS, RANKING_BATCHES = (0, 4), (128, 1024)
USUAL = ("transe-l1", "distmult", "complex", "rotate", "rescal")


class Clock(TrainingCallback):
    def __init__(self) -> None:
        super().__init__()
        self.ends: list[float] = []

    def post_epoch(self, *_: object, **__: object) -> None:
        torch.cuda.synchronize()
        self.ends.append(time.perf_counter())


def pykeen_epoch(data: Numbered, name: str, negatives: int, workers: int) -> float:
    """The second epoch."""
    model, factory, clock = build(name, data).cuda(), as_factory(data.train, data), Clock()
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adagrad(model.parameters(), lr=0.1),
        negative_sampler_kwargs={"num_negs_per_pos": negatives},
        automatic_memory_optimization=False,
    )
    loop.train(factory, 2, BATCH_SIZE, use_tqdm=False, num_workers=workers, callbacks=clock)
    return clock.ends[1] - clock.ends[0]


def pykeen_ranking(data: Numbered, name: str, batch_size: int) -> float:
    model = build(name, data).cuda()
    filters = [torch.from_numpy(split) for split in (data.train, data.valid, data.test)]
    for count in (batch_size, len(data.test)):
        start = time.perf_counter()
        RankBasedEvaluator().evaluate(
            model, filters[2][:count], batch_size, additional_filter_triples=filters, use_tqdm=False
        )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a folder with train, valid and test files")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=USUAL)
    options = parser.parse_args()
    data = numbered_splits(options.graph)
    print_machine("tercet", "torch", "triton", "pykeen")
    print_heading(torch.cuda.get_device_name(), ("Model", "Work", "Tercet", "PyKEEN", "Against it"))
    for name in options.models:
        rows = {
            f"epoch, {count} own": (
                tercet_runs.own_epoch(data, name, count, "cuda")["seconds"],
                min(pykeen_epoch(data, name, count, workers) for workers in LOADERS),
            )
            for count in (1, 64)
        }
        rows["ranking"] = (
            tercet_runs.ranking(data, name, "cuda")["seconds"],
            min(pykeen_ranking(data, name, size) for size in RANKING_BATCHES),
        )
        for work, (ours, theirs) in rows.items():
            print_row(name, work, f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
