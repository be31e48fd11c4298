"""PyTorch-BigGraph training ComplEx with shared negatives."""

import logging
import re
import tempfile
from pathlib import Path

import numpy as np
import torch
from torchbiggraph.checkpoint_manager import CheckpointManager
from torchbiggraph.config import ConfigSchema, parse_config
from torchbiggraph.edgelist import EdgeList
from torchbiggraph.entitylist import EntityList
from torchbiggraph.graph_storages import EDGE_STORAGES, ENTITY_STORAGES, RELATION_TYPE_STORAGES
from torchbiggraph.train import train

from benchmarks.contenders.scoring import tested_mrr
from benchmarks.workload import BATCH_SIZE, Numbered, reals_per_entity

# Training sets this process's thread count to 1.
WORKERS = torch.get_num_threads()


class ComputeTimes(logging.Handler):
    """Collects the compute time that PyTorch-BigGraph logs for each pass over the edges."""

    def __init__(self) -> None:
        super().__init__()
        self.seconds: list[float] = []

    def emit(self, record: logging.LogRecord) -> None:
        if found := re.search(r"Processed \d+ edges in ([\d.]+) s", record.getMessage()):
            self.seconds.append(float(found[1]))


def store(data: Numbered, scratch: str) -> None:
    """Write the numbered graph in its format. Its own importer takes a minute for that."""
    entities = ENTITY_STORAGES.make_instance(f"{scratch}/entities")
    entities.prepare()
    entities.save_count("all", 0, data.entities)
    RELATION_TYPE_STORAGES.make_instance(f"{scratch}/entities").save_count(data.relations)
    edges = EDGE_STORAGES.make_instance(f"{scratch}/edges")
    edges.prepare()
    heads, relations, tails = torch.from_numpy(np.ascontiguousarray(data.train.T))
    with edges.save_edges_by_appending(0, 0) as appender:
        ends = EntityList.from_tensor(heads), EntityList.from_tensor(tails)
        appender.append_edges(EdgeList(*ends, relations))


def configure(
    scratch: str, in_batch: int, uniform: int, epochs: int, **tuned: float
) -> ConfigSchema:
    relation = {"name": "any", "lhs": "all", "rhs": "all", "operator": "complex_diagonal"}
    config = {
        "entity_path": str(Path(scratch, "entities")),
        "edge_paths": [str(Path(scratch, "edges"))],
        "checkpoint_path": str(Path(scratch, "model")),
        "entities": {"all": {"num_partitions": 1}},
        "relations": [relation],
        "dynamic_relations": True,
        "dimension": reals_per_entity("complex"),
        "global_emb": False,
        "comparator": "dot",
        "loss_fn": "softmax",
        "lr": 0.1,
        "num_epochs": epochs,
        "batch_size": BATCH_SIZE,
        "num_batch_negs": in_batch,
        "num_uniform_negs": uniform,
        "eval_fraction": 0.0,
        "hogwild_delay": 0.0,
        "workers": WORKERS,
    }
    return parse_config(config | tuned)


def timed_training(config: ConfigSchema) -> list[float]:
    """Each epoch's seconds, without start-up, loading or checkpoints. It resumes from the last."""
    clock, logger = ComputeTimes(), logging.getLogger("torchbiggraph")
    logger.addHandler(clock)
    logger.setLevel(logging.INFO)
    train(config)
    logger.removeHandler(clock)
    return clock.seconds


def shared_epoch(data: Numbered, in_batch: int, uniform: int) -> dict[str, float]:
    """The faster of two epochs."""
    with tempfile.TemporaryDirectory() as scratch:
        store(data, scratch)
        seconds = timed_training(configure(scratch, in_batch, uniform, 2))
    return {"seconds": min(seconds), "slice": 1.0}


def curve(data: Numbered, tuned: dict[str, float], stops: list[int]) -> list[tuple[float, float]]:
    """Seconds and test MRR after each of these numbers of epochs."""
    seconds, models = [], []
    with tempfile.TemporaryDirectory() as scratch:
        store(data, scratch)
        for epochs in stops:
            config = configure(scratch, 0, 256, epochs, **tuned)
            seconds.append(sum(timed_training(config)))
            models.append(_weights(CheckpointManager(config.checkpoint_path)))
    return [
        (float(spent), tested_mrr(data, "complex", *weights))
        for spent, weights in zip(np.cumsum(seconds), models, strict=True)
    ]


def _weights(checkpoint: CheckpointManager) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
    """In Tercet's layout: parts alternate, and so do the operators for tail and head queries."""
    entities, state = checkpoint.read("all", 0)[0].detach(), checkpoint.read_model()[0]
    factors = [
        torch.stack([state[f"{side}_operators.0.{part}"] for part in ("real", "imag")], 2)
        for side in ("lhs", "rhs")
    ]
    factor = torch.stack(factors, 1).reshape(-1, entities.shape[1])
    return torch.stack(entities.chunk(2, 1), 2).flatten(1), {"factor": factor}
