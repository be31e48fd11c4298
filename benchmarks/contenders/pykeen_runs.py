"""PyKEEN doing the benchmark's work."""

import statistics
import time

import numpy as np
import torch
from pykeen import models
from pykeen.evaluation import RankBasedEvaluator
from pykeen.predict import predict_target
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory

from benchmarks.contenders.scoring import tested_mrr
from benchmarks.workload import BATCH_SIZE, MODELS, Numbered, extrapolate, reals_per_entity

__all__ = ["MODELS", "curve", "own_epoch", "prediction", "ranking"]


def as_factory(facts: np.ndarray, data: Numbered) -> CoreTriplesFactory:
    return CoreTriplesFactory(torch.from_numpy(facts), data.entities, data.relations)


def build(name: str, data: Numbered) -> models.Model:
    dim = reals_per_entity(name)
    kind, options = {
        "transe": (models.TransE, {"embedding_dim": dim, "scoring_fct_norm": 2}),
        "transe-l1": (models.TransE, {"embedding_dim": dim, "scoring_fct_norm": 1}),
        "transh": (models.TransH, {"embedding_dim": dim}),
        "transr": (models.TransR, {"embedding_dim": dim, "relation_dim": dim}),
        "transd": (models.TransD, {"embedding_dim": dim // 2, "relation_dim": dim // 2}),
        "rescal": (models.RESCAL, {"embedding_dim": dim}),
        "kg2e": (models.KG2E, {"embedding_dim": dim // 2}),
        "distmult": (models.DistMult, {"embedding_dim": dim}),
        "complex": (models.ComplEx, {"embedding_dim": dim // 2}),
        "rotate": (models.RotatE, {"embedding_dim": dim // 2}),
    }[name]
    factory = as_factory(data.train, data)
    model = kind(triples_factory=factory, loss="marginranking", random_seed=0, **options)
    # Several models bring a penalty by default, and Tercet computes none here.
    for table in (*model.entity_representations, *model.relation_representations):
        table.regularizer = None
    model.weight_regularizers = torch.nn.ModuleList()
    return model


def own_epoch(data: Numbered, name: str, negatives: int) -> dict[str, float]:
    model = build(name, data)
    facts = np.random.default_rng(0).permutation(data.train)

    def run(count: int) -> None:
        factory = as_factory(facts[:count], data)
        SLCWATrainingLoop(
            model=model,
            triples_factory=factory,
            optimizer=torch.optim.Adagrad(model.parameters(), lr=0.1, fused=True),
            negative_sampler_kwargs={"num_negs_per_pos": negatives},
            automatic_memory_optimization=False,
        ).train(factory, num_epochs=1, batch_size=BATCH_SIZE, use_tqdm=False, pin_memory=False)

    return extrapolate(run, BATCH_SIZE, len(facts))


def ranking(data: Numbered, name: str, batch_size: int) -> dict[str, float]:
    model = build(name, data)
    filters = [torch.from_numpy(split) for split in (data.train, data.valid, data.test)]

    def run(count: int) -> None:
        RankBasedEvaluator().evaluate(
            model,
            filters[2][:count],
            batch_size=batch_size,
            additional_filter_triples=filters,
            use_tqdm=False,
        )

    return extrapolate(run, max(batch_size, 8), len(data.test))


def prediction(data: Numbered, reals: int) -> float:
    """The median seconds of `predict_target` for ComplEx, with no filter, names or cut."""
    factory = as_factory(data.train, data)
    model = models.ComplEx(triples_factory=factory, embedding_dim=reals // 2, random_seed=0)
    seconds = []
    for head, relation, _ in data.test[:: len(data.test) // 200].tolist():
        start = time.perf_counter()
        predict_target(model, head=head, relation=relation)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def curve(
    data: Numbered, negatives: int, rate: float, margin: float, stops: list[int]
) -> list[tuple[float, float]]:
    """Seconds and test MRR of TransE with the self-adversarial loss, after these epochs."""
    factory = as_factory(data.train, data)
    options = {"loss": "nssa", "loss_kwargs": {"margin": margin}, "random_seed": 0}
    model = models.TransE(triples_factory=factory, embedding_dim=128, scoring_fct_norm=1, **options)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adagrad(model.parameters(), lr=rate, fused=True),
        negative_sampler_kwargs={"num_negs_per_pos": negatives},
        automatic_memory_optimization=False,
    )
    points, spent = [], 0.0
    for epochs in stops:
        start = time.perf_counter()
        loop.train(
            factory,
            num_epochs=epochs,
            batch_size=BATCH_SIZE,
            continue_training=bool(points),
            use_tqdm=False,
            pin_memory=False,
        )
        spent += time.perf_counter() - start
        entities, shifts = (
            tables[0](indices=None).detach()
            for tables in (model.entity_representations, model.relation_representations)
        )
        points.append((spent, tested_mrr(data, "transe-l1", entities, {"shift": shifts})))
    return points
