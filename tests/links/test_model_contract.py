"""What every model must do. A model that has no literal formula here fails."""

import functools
import pkgutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import tercet
from tercet.kernels import known, norms, pairs, products, ranks, rows, softmax, updates
from tercet.language.methods import TEXT_METHODS
from tercet.links import models
from tercet.links.methods import ENCODED, METHODS
from tercet.links.models import MODELS
from tests.graphs import random_facts, scramble, team_facts
from tests.links.formulas import FORMULAS, literal_score

FACTS = random_facts(90, entities=21, relations=3)
TEST = [fact for fact in random_facts(25, 21, 3, seed=1) if fact not in FACTS]

every_model = pytest.mark.parametrize("name", MODELS)
both_layouts = pytest.mark.parametrize("reciprocal", [False, True])


@functools.cache
def random_model(name, reciprocal):
    # 22 is no multiple of any tile or vector width.
    options = {"dim": 22, "epochs": 1, "holdout": 0, "reciprocal": reciprocal, "device": "cpu"}
    return scramble(tercet.train(FACTS, name, **options))


def literal(model, triple, side):
    parts = zip((model.entities, model.relations, model.entities), triple, strict=True)
    ids = [names.id_of(label) for names, label in parts]
    return literal_score(model.name, model._embedding, *ids, side)


def test_every_model_file_is_registered_and_has_a_formula():
    files = {module.name for module in pkgutil.iter_modules(models.__path__)}
    registered = {kind.__module__.rpartition(".")[2] for kind in MODELS.values()}
    assert files - {"recipes", "translation"} == registered
    others = {*METHODS, *ENCODED, *TEXT_METHODS}
    assert set(FORMULAS) == set(MODELS) == set(tercet.models()["name"]) - others


@every_model
@both_layouts
def test_scores_equal_the_literal_formula(name, reciprocal):
    model = random_model(name, reciprocal)
    expected = {side: [literal(model, fact, side) for fact in FACTS] for side in ("head", "tail")}
    for side, scores in expected.items():
        assert_allclose(model.score(FACTS, side)["score"], scores, rtol=1e-5, atol=1e-6)
    mean = np.mean(list(expected.values()), axis=0)
    assert_allclose(model.score(FACTS)["score"], mean, rtol=1e-5, atol=1e-6)


@every_model
@both_layouts
def test_single_batch_top_and_reloaded_scores_are_the_same(name, reciprocal, tmp_path):
    model = random_model(name, reciprocal)
    batch = model.score(FACTS)
    assert [model.score([fact])["score"][0] for fact in FACTS[:9]] == list(batch["score"][:9])
    model.save(tmp_path / "model")
    assert tercet.load(tmp_path / "model", device="cpu").score(FACTS).equals(batch)
    for query, side in [
        ({"head": "e1", "relation": "r1"}, "tail"),
        ({"tail": "e1", "relation": "r1"}, "head"),
        ({"head": "e1", "tail": "e2"}, None),
    ]:
        everything = model.predict(**query, top=100)
        assert model.score(everything.iloc[:, :3], side).equals(everything)
        assert everything["score"].is_monotonic_decreasing
        assert model.predict(**query, top=2).equals(everything[:2])


@every_model
@both_layouts
def test_metrics_equal_brute_force_over_the_literal_formula(name, reciprocal):
    model, known, ranks = random_model(name, reciprocal), {*FACTS, *TEST}, []
    for head, relation, tail in TEST:
        for side, rivals in [
            ("tail", [(head, relation, other) for other in model.entities]),
            ("head", [(other, relation, tail) for other in model.entities]),
        ]:
            target = literal(model, (head, relation, tail), side)
            ranks.append(1 + sum(literal(model, r, side) > target for r in set(rivals) - known))
    result, ranks = model.evaluate(TEST), np.array(ranks)
    assert result.mrr == pytest.approx((1 / ranks).mean())
    assert result.mean_rank == pytest.approx(ranks.mean())
    assert result.hits_at_3 == pytest.approx((ranks <= 3).mean())


@every_model
@both_layouts
@pytest.mark.parametrize("own", [False, True])
def test_training_scores_and_gradients_follow_the_literal_formula(name, reciprocal, own):
    scorer = random_model(name, reciprocal)._embedding
    random = torch.Generator().manual_seed(0)
    anchors, directed = torch.arange(12), torch.arange(12) % 6
    index = torch.randint(21, (12, 5), generator=random) if own else None
    candidates = index if own else torch.arange(21).expand(12, 21)
    weights = torch.randn(candidates.shape, generator=random)

    def literal_scores(model):
        def score(anchor, relation, other):
            if relation % 2:
                return literal_score(name, model, other, relation // 2, anchor, "head")
            return literal_score(name, model, anchor, relation // 2, other, "tail")

        rows = zip(anchors.tolist(), directed.tolist(), candidates.tolist(), strict=True)
        return np.array([[score(a, r, other) for other in others] for a, r, others in rows])

    def copy(change):
        entities, *relations = (change(table.values) for table in scorer.tables())
        return type(scorer)(
            entities, dict(zip(scorer.relations, relations, strict=True)), reciprocal
        )

    learner = copy(lambda values: values.clone().requires_grad_())
    device = learner.entities.values.device
    relations = learner.relations_of(directed.to(device))
    queries = learner.query(learner.entities[anchors.to(device)], relations)
    index = index.to(device) if own else None
    scores = learner.compare(queries, relations, learner.entities.whole(), index).cpu()
    assert_allclose(scores.detach(), literal_scores(scorer), rtol=1e-4, atol=1e-3)

    (scores * weights).sum().backward()
    for number, (key, table) in enumerate([("", learner.entities), *learner.relations.items()]):
        direction = torch.randn(table.values.shape, generator=random, dtype=torch.float64)
        if key == "normal":
            # The formula holds for unit normals only, so move along the sphere.
            normal = table.values.detach().cpu()
            direction -= (direction * normal).sum(1, keepdim=True) * normal
        ends = []
        for step in (1e-6, -1e-6):
            moved = copy(lambda values: values.double().cpu())
            moved.tables()[number].values += step * direction
            ends.append((literal_scores(moved) * weights.numpy()).sum())
        slope = float((table.values.grad.cpu() * direction).sum())
        assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=2e-3, abs=1e-2), key


@every_model
def test_defaults_learn_a_toy_graph_within_the_constraints(name):
    model = tercet.train(team_facts(), name, device="cpu")
    valid = model.training["valid"]
    assert valid["mrr"] > max(0.7, 2 * valid["baseline_mrr"])
    entities = model._embedding.entities.values.cpu()
    relations = {key: table.values.cpu() for key, table in model._embedding.relations.items()}

    def longest(vectors):
        return float(vectors.norm(dim=1).max())

    if name.startswith("transe"):
        assert_allclose(entities.norm(dim=1), 1, atol=1e-5)
    if name == "transh":
        assert_allclose(relations["normal"].norm(dim=1), 1, atol=1e-5)
    if name in ("transh", "transr"):
        assert longest(entities) <= 1 + 1e-5
    if name in ("transd", "kg2e"):
        assert longest(entities.chunk(2, 1)[0]) <= 1 + 1e-5
    if name in ("transr", "transd", "kg2e"):
        assert longest(relations["shift"]) <= 1 + 1e-5
    if name == "kg2e":
        for variances in (entities.chunk(2, 1)[1], relations["variance"]):
            assert 0.05 - 1e-6 <= variances.min() <= variances.max() <= 5


@every_model
def test_same_seed_gives_the_same_model_in_any_row_order(name):
    def weights(rows, seed):
        model = tercet.train(rows, name, dim=8, epochs=2, seed=seed, device="cpu")
        return torch.cat([table.values.flatten() for table in model._embedding.tables()])

    assert torch.equal(weights(FACTS, 3), weights(FACTS[::-1], 3))
    assert not torch.equal(weights(FACTS, 3), weights(FACTS, 4))


@every_model
def test_identical_candidates_share_the_mean_rank(name):
    rows = [(f"e{number}", "r", f"e{number}") for number in range(2101)]
    model = scramble(tercet.train(rows, name, dim=22, epochs=1, holdout=0, device="cpu"))
    model._embedding.entities.values[:] = model._embedding.entities.values[0].clone()
    for size in (1, 600):
        # One candidate of each query is filtered, and the other 2,100 tie.
        test = [(f"e{number}", "r", f"e{2100 - number}") for number in range(size)]
        assert model.evaluate(test).mean_rank == 1050.5


@every_model
@pytest.mark.parametrize("sampling", ["shared", "own"])
def test_the_twins_alone_train_the_same_model(name, sampling, monkeypatch):
    """They are the whole of the GPU path."""

    def run():
        options = {"dim": 8, "epochs": 2, "optimiser": "sgd", "learning_rate": 1e-3}
        model = tercet.train(FACTS, name, sampling=sampling, device="cpu", **options)
        return model.training["losses"], scramble(model).evaluate(TEST).mean_rank

    losses, mean_rank = run()
    for module in (known, norms, pairs, products, ranks, rows, softmax, updates):
        monkeypatch.setattr(module, "loop_applies", lambda tensor: False)
        monkeypatch.setattr(module, "loops", None)
    assert run() == (pytest.approx(losses, rel=1e-3), pytest.approx(mean_rank, rel=0.01))
