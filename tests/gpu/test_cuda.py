"""What only a card can show. `make gpu` runs these, and then the other tests with `--cuda`."""

import warnings

import pytest
import torch
from numpy.testing import assert_allclose

import tercet
from tercet.kernels import pairs
from tercet.kernels.terms import Term
from tercet.links import factorized, ranking
from tercet.links.answers import KnownAnswers
from tercet.links.models import MODELS
from tercet.training import replay
from tests.graphs import random_facts
from tests.kernels.test_twins import assert_same

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

FACTS = random_facts(400, entities=41, relations=3)
TEST = [fact for fact in random_facts(40, 41, 3, seed=1) if fact not in FACTS]
TYPES = {f"e{number}": f"kind{number % 4}" for number in range(41)}
WAYS = [
    *({"model": m, "sampling": s} for m in MODELS for s in ("shared", "own", "all")),
    {"model": "transh", "corrupt": "any", "loss": "margin", "reciprocal": False},
    {"model": "complex", "relation_loss": 1, "reciprocal": False},
    {"model": "rotate", "relation_loss": 1, "loss": "adversarial", "corrupt": "bernoulli"},
    {"model": "transe", "types": TYPES, "sampling": "shared"},
]


def train(epochs=2, batch_size=32, **options):
    sizes = {"dim": 24, "epochs": epochs, "batch_size": batch_size, "holdout": 0}
    return tercet.train(FACTS, device="cuda", **sizes, **options)


def waits_in(work):
    """Where the host waited for the card."""
    torch.cuda.set_sync_debug_mode("warn")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            work()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return [f"{one.filename}:{one.lineno}" for one in caught if "synchroniz" in str(one.message)]


@pytest.mark.parametrize("term", [Term.ABSOLUTE, Term.MODULUS, Term.LOG_SUM])
@pytest.mark.parametrize("sizes", [(1, 5, 2), (70, 131, 22), (256, 64, 96)])
def test_the_triton_kernels_equal_the_twin(term, sizes):
    torch.manual_seed(0)
    queries, candidates = (torch.rand(count, sizes[2]) + 0.05 for count in sizes[:2])
    candidates[0] = queries[0]
    assert_same(
        lambda q, c: pairs.pair_sums(term, q.cuda(), c.cuda(), None).cpu(),
        lambda q, c: pairs.pair_sums_twin(term, q, c, None),
        queries,
        candidates,
    )


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_replayed_steps_train_the_same_model_as_plain_ones(way, monkeypatch):
    replays, usual = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(usual(graph)))
    replayed = train(**way)
    assert len(replays) > 10
    monkeypatch.setattr(replay, "_STEPS_BEFORE_RECORDING", 10**9)
    assert_allclose(replayed.training["losses"], train(**way).training["losses"], rtol=1e-3)


@pytest.mark.parametrize("way", [*WAYS, {"model": "rgcn"}, {"model": "rgat"}], ids=str)
def test_more_steps_do_not_make_the_host_wait_more(way):
    train(1, **way)
    few, many = (waits_in(lambda n=size: train(1, n, **way)) for size in (32, 16))
    assert few
    assert sorted(many) == sorted(few)


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"rescal", "transr"}))
def test_more_blocks_of_ranking_do_not_make_the_host_wait_more(name, monkeypatch):
    model = train(1, model=name)
    facts = model._knowledge.train
    known = KnownAnswers(facts, len(model.entities))
    few = waits_in(lambda: ranking.rank_facts(model._embedding, facts, known))
    monkeypatch.setattr(ranking, "_BLOCK_QUERIES", (16, 16))
    assert waits_in(lambda: ranking.rank_facts(model._embedding, facts, known)) == few


@pytest.mark.parametrize("name", [*MODELS, "evidence"])
def test_a_model_from_the_card_answers_alike_on_the_cpu(name, tmp_path, monkeypatch):
    monkeypatch.setattr(factorized, "_GPU_TILE_SCORES", 1 << 10)
    (model := train(model=name)).save(tmp_path / "model")
    on_cpu = tercet.load(tmp_path / "model", device="cpu")
    assert_allclose(model.score(TEST)["score"], on_cpu.score(TEST)["score"], rtol=1e-3, atol=1e-5)
    assert model.evaluate(TEST).mrr == pytest.approx(on_cpu.evaluate(TEST).mrr, abs=0.01)
    assert list(model.predict("e1", "r1", top=3)["tail"]) == list(
        on_cpu.predict("e1", "r1", top=3)["tail"]
    )
