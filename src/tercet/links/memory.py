"""What a run will need, estimated before it starts."""

import math

from tercet.links.factorized import Factorized
from tercet.links.methods.job import Embeddings
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape

REMEDY = "Lower --dim, --negatives or --batch-size, use --effort quick"

_FLOAT = 4
# The path index, the filters, and the copies that are made in building them.
_BYTES_A_FACT = 220
_BYTES_A_CANDIDATE = 130
# A graph encoder runs over every entity and fact at each step.
_ENCODER_TABLES, _ENCODER_NUMBERS_A_FACT = 6, 80
_WORKSPACE = 250_000_000
_MOMENTS = {"sgd": 0, "row-adagrad": 0, "adagrad": 1, "adam": 2}


def needed_bytes(shape: GraphShape, embeddings: Embeddings, candidates: int) -> int:
    """Beyond the graph as read. `candidates` is how many a reranker's lessons hold."""
    tables = [_table_bytes(kind, shape, settings) for kind, settings in embeddings]
    # While one is trained, it also has its optimiser's moments and a copy of its best weights.
    training = max(
        size * (_MOMENTS[settings.optimiser] + (not shape.is_huge(settings.dim)))
        + _step_bytes(shape, settings)
        for size, (_, settings) in zip(tables, embeddings, strict=True)
    )
    held = sum(tables) + _BYTES_A_FACT * shape.facts + _WORKSPACE
    return held + max(training, _BYTES_A_CANDIDATE * candidates)


def _table_bytes(kind: type[Factorized], shape: GraphShape, settings: Settings) -> int:
    # The real tables may be too large to make, so their growth is read from two small ones.
    probe = 16 * kind.dim_multiple
    small, double = (kind.new_relations(0, dim).values() for dim in (probe, 2 * probe))
    sizes = [(a.shape[1:].numel(), b.shape[1:].numel()) for a, b in zip(small, double, strict=True)]
    row = sum(
        first * (second / first) ** math.log2(settings.dim / probe) for first, second in sizes
    )
    rows = shape.relations * (1 + settings.reciprocal)
    return round(_FLOAT * (shape.entities * settings.dim + rows * row))


def _step_bytes(shape: GraphShape, settings: Settings) -> int:
    facts = min(settings.batch_size, shape.facts)
    rivals = shape.entities if settings.sampling == "all" else settings.negatives
    if settings.sampling == "own":
        rows, scores = min(facts * rivals, shape.entities), 6 * facts * rivals
    else:
        rows, scores = rivals, 3 * 2 * facts * rivals
    if settings.encoder != "none":
        rows, scores = (
            rows + _ENCODER_TABLES * shape.entities,
            scores + _ENCODER_NUMBERS_A_FACT * shape.facts,
        )
    return _FLOAT * (scores + (2 * rows + 8 * facts) * settings.dim)
