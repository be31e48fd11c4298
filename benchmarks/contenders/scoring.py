"""A peer's trained vectors, ranked by the same code as Tercet's own."""

import numpy as np
import torch

from benchmarks.workload import Numbered
from tercet.links.answers import KnownAnswers
from tercet.links.models import MODELS
from tercet.links.ranking import rank_facts


def tested_mrr(
    data: Numbered, name: str, entities: torch.Tensor, relations: dict[str, torch.Tensor]
) -> float:
    """Filtered, over the test facts whose names are in train."""
    is_reciprocal = len(next(iter(relations.values()))) > data.relations
    model = MODELS[name](entities, relations, is_reciprocal)
    known = torch.from_numpy(np.concatenate([data.train, data.valid, data.test]))
    ranks = rank_facts(model, torch.from_numpy(data.test), KnownAnswers(known, data.entities))
    return float(ranks.reciprocal().mean())
