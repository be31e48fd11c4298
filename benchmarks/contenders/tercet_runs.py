"""Tercet doing the benchmark's work, in full, through its public interface."""

import time

import numpy as np
import pandas as pd
import torch

import tercet
from benchmarks.workload import BATCH_SIZE, MODELS, Numbered, reals_per_entity
from examples.own_model import MuRE

__all__ = ["MODELS", "bare_product", "own_epoch", "ranking", "shared_epoch"]

# What the peers do too: no penalty, and no check that a negative is not a known fact.
PLAIN = {"penalty": "none", "relation_loss": 0, "skip_known": False, "batch_size": BATCH_SIZE}


def _train(name: str, facts: np.ndarray, **options: object) -> tercet.Model:
    model = MuRE if name == "own-model" else name
    options = PLAIN | {"dim": reals_per_entity(name), "holdout": 0, "device": "cpu"} | options
    return tercet.train(pd.DataFrame(facts), model, progress=False, **options)


def _directions(name: str) -> dict[str, bool]:
    """No reciprocals, as in the peers, except for the example model, which needs them."""
    return {"reciprocal": name == "own-model"}


def _epoch(name: str, data: Numbered, **options: object) -> dict[str, float]:
    """The faster of two epochs. The first one loads the compiled loops."""
    model = _train(name, data.train, epochs=2, **options)
    return {"seconds": min(model.training["epoch_seconds"]), "slice": 1.0}


def own_epoch(data: Numbered, name: str, negatives: int, device: str = "cpu") -> dict[str, float]:
    # A margin that no pair meets, so that every negative has a gradient to compute.
    algorithm_1 = {"sampling": "own", "loss": "margin", "margin": 1e6, **_directions(name)}
    return _epoch(
        name, data, negatives=negatives, optimiser="adagrad", device=device, **algorithm_1
    )


def shared_epoch(data: Numbered, name: str, negatives: int) -> dict[str, float]:
    return _epoch(name, data, negatives=negatives, optimiser="row-adagrad", reciprocal=True)


def ranking(data: Numbered, name: str, device: str = "cpu") -> dict[str, float]:
    known = np.concatenate([data.train, data.valid])
    brief = {"epochs": 1, "sampling": "own", "negatives": 1, "device": device}
    model = _train(name, known, **brief, **_directions(name))
    seconds = [model.evaluate(pd.DataFrame(data.test)).seconds for _ in range(2)]
    return {"seconds": min(seconds), "slice": 1.0}


def bare_product(data: Numbered, name: str, library: str, distinct: bool) -> dict[str, float]:
    """Queries times the entity table, in cache-sized tiles, with the scores thrown away."""
    halves = data.test[:, :2], data.test[:, 1:]
    count = sum(len(np.unique(half, axis=0) if distinct else half) for half in halves)
    dim = reals_per_entity(name)
    queries = torch.randn(count, dim).split(1024)
    columns = [tile.T.contiguous() for tile in torch.randn(data.entities, dim).split(1024)]
    if library == "numpy":
        queries, columns = ([tile.numpy() for tile in tiles] for tiles in (queries, columns))
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        for block in queries:
            for tile in columns:
                block @ tile
        seconds.append(time.perf_counter() - start)
    return {"seconds": min(seconds), "slice": 1.0}
