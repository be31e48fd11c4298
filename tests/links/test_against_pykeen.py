"""Our metrics against PyKEEN's evaluator, with our weights in PyKEEN's own models."""

import pytest
import torch

import tercet
from tests.graphs import random_facts, scramble

DIM = 12


def peer_weights(name, scorer):
    """PyKEEN's class, its options, and the values of its entity and relation tables."""
    entities = scorer.entities.values
    tables = {key: table.values for key, table in scorer.relations.items()}
    whole, half = {"embedding_dim": DIM}, {"embedding_dim": DIM // 2}
    match name:
        case "transe" | "transe-l1":
            norm = {"scoring_fct_norm": 1 if name == "transe-l1" else 2}
            return "TransE", whole | norm, [entities], [tables["shift"]]
        case "distmult":
            return "DistMult", whole, [entities], [tables["factor"]]
        case "complex":
            return "ComplEx", half, [entities], [tables["factor"]]
        case "rescal":
            return "RESCAL", whole, [entities], [tables["matrix"]]
        case "transr":
            options = whole | {"relation_dim": DIM, "scoring_fct_norm": 2}
            return "TransR", options, [entities], [tables["shift"], tables["matrix"]]
        case "transd":
            return "TransD", half, entities.chunk(2, 1), [tables["shift"], tables["direction"]]
        case "kg2e":
            return "KG2E", half, entities.chunk(2, 1), [-tables["shift"], tables["variance"]]


@pytest.mark.parametrize(
    "name", ["transe", "transe-l1", "distmult", "complex", "rescal", "transr", "transd", "kg2e"]
)
def test_metrics_equal_pykeens(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    from pykeen import models
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.triples import CoreTriplesFactory

    train, test = tercet.read(random_facts(900, entities=60, relations=4)).split(0.15)
    ours = scramble(tercet.train(train, name, dim=DIM, epochs=1, reciprocal=False, device="cpu"))
    known = torch.from_numpy(train.ids)
    kind, options, entities, relations = peer_weights(name, ours._embedding)
    factory = CoreTriplesFactory(known, len(train.entities), len(train.relations))
    peer = getattr(models, kind)(triples_factory=factory, random_seed=0, **options)
    tables = [*peer.entity_representations, *peer.relation_representations]
    for table, values in zip(tables, [*entities, *relations], strict=True):
        table._embeddings.weight.data.copy_(values.flatten(1))

    theirs = RankBasedEvaluator().evaluate(
        peer,
        torch.from_numpy(test.ids_under(train.names)),
        additional_filter_triples=[known],
        batch_size=32,
        use_tqdm=False,
    )
    result = ours.evaluate(test)
    for side, row in [("both", result), *((row["side"], row) for row in result.by_side)]:
        for metric in ("mrr", "hits_at_1", "hits_at_3", "hits_at_10", "mean_rank"):
            expected = theirs.get_metric(f"{side}.realistic.{metric}")
            assert row[metric] == pytest.approx(expected, rel=1e-6), (side, metric)
