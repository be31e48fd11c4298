"""Losses, penalties and sampling against their definitions."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax

import tercet
from tercet.links.defaults import resolve_settings
from tercet.links.models import MODELS
from tercet.links.negatives import OwnBatch, RelationBatch, SharedBatch
from tercet.links.objective import LinkObjective
from tercet.links.shape import GraphShape
from tercet.training.optimiser import RowOptimiser
from tests.graphs import random_facts, scramble
from tests.links.formulas import as_complex, literal_score

FACTS = random_facts(60, entities=12, relations=3)


def prepare(name="complex", rows=FACTS, **options):
    options = {"dim": 6, "penalty": "none", "relation_loss": 0, "batch_size": 1000} | options
    model = scramble(tercet.train(rows, name, epochs=1, holdout=0, device="cpu", **options))
    facts = model._knowledge.train
    shape = GraphShape(len(facts), len(model.entities), len(model.relations))
    settings = resolve_settings(MODELS[name], shape, options)
    return model._embedding, LinkObjective(model._embedding, facts, shape, settings), facts


def as_fact(anchor, directed, answer):
    anchor, directed, answer = int(anchor), int(directed), int(answer)
    if directed % 2:
        return answer, directed // 2, anchor, "head"
    return anchor, directed // 2, answer, "tail"


def contests(batch):
    """Each true fact of a batch with all its drawn negatives, and which of them are skipped."""
    for part in batch:
        for i, skipped in enumerate(part.skipped.tolist()):
            if isinstance(part, RelationBatch):
                ask = [(part.anchors[i], r, part.targets[i]) for r in part.relations[i]]
            else:
                own = isinstance(part, OwnBatch)
                answers = part.candidates[i] if own else [part.targets[i], *part.negatives]
                ask = [(part.queries.anchors[i], part.queries.relations[i], a) for a in answers]
            true, *negatives = (as_fact(*triple) for triple in ask)
            yield true, negatives, np.array(skipped)


LOSSES = {
    "margin": lambda p, n, count: np.maximum(0, 0.7 - p + n).sum() / count,
    "logistic": lambda p, n, count: (
        np.log1p(np.exp(-p - 0.7)) + np.log1p(np.exp(n + 0.7)).sum() / count
    ),
    "adversarial": lambda p, n, count: (
        np.log1p(np.exp(-p - 0.7)) + (softmax(0.5 * n) @ np.log1p(np.exp(n + 0.7)) if len(n) else 0)
    ),
    "softmax": lambda p, n, count: logsumexp([p, *n]) - p,
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    "sampling",
    [
        {"sampling": "own", "negatives": 1},
        {"sampling": "own", "negatives": 5, "corrupt": "any"},
        {"sampling": "all"},
    ],
)
def test_loss_equals_its_definition(loss, sampling):
    extra = {} if loss == "softmax" else {"margin": 0.7}
    extra |= {"temperature": 0.5} if loss == "adversarial" else {}
    scorer, objective, _ = prepare(loss=loss, scale=1.5, **sampling, **extra)
    batch, expected = next(objective.batches()), 0
    for true, negatives, skipped in contests(batch):
        scores = 1.5 * np.array([literal_score("complex", scorer, *f) for f in [true, *negatives]])
        expected += LOSSES[loss](scores[0], scores[1:][~skipped], len(negatives))
    assert float(objective.loss(batch)) == pytest.approx(expected, rel=1e-5)


def test_sampled_softmax_approaches_the_softmax_over_all_entities():
    skewed = FACTS + [("e0", "r0", f"x{number}") for number in range(20)]
    losses = []
    for options in ({"sampling": "all"}, {"sampling": "shared", "negatives": 40_000}):
        _, objective, _ = prepare(rows=skewed, skip_known=True, learning_rate=1e-9, **options)
        losses.append(float(objective.loss(next(objective.batches()))))
    assert losses[1] == pytest.approx(losses[0], rel=0.005)


@pytest.mark.parametrize("sampling", ["own", "shared"])
@pytest.mark.parametrize("penalty", ["n3", "l2", "dura"])
def test_penalty_equals_its_definition(penalty, sampling):
    options = {"sampling": sampling, "reciprocal": True, "learning_rate": 1e-12}
    _, plain, _ = prepare(**options)
    scorer, penalised, _ = prepare(penalty=penalty, penalty_weight=0.3, **options)
    batch, expected = next(plain.batches()), 0
    for (head, relation, tail, side), _, _ in contests(batch):
        ends = (head, tail) if side == "tail" else (tail, head)
        anchor, target = (as_complex(scorer.entities.values[end].numpy()) for end in ends)
        factor = as_complex(
            scorer.relations["factor"].values[2 * relation + (side == "head")].numpy()
        )
        vectors = [anchor * factor, target] if penalty == "dura" else [anchor, factor, target]
        expected += 0.3 * (np.abs(vectors) ** (3 if penalty == "n3" else 2)).sum()
    assert float(penalised.loss(batch) - plain.loss(batch)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["complex", "distmult"])
def test_relation_loss_is_a_softmax_over_every_directed_relation(name):
    options = {"reciprocal": True, "learning_rate": 1e-12}
    _, plain, _ = prepare(name, **options)
    scorer, objective, _ = prepare(name, relation_loss=0.5, **options)
    batch, expected = next(plain.batches()), 0
    (part,) = batch
    for anchor, directed, target in zip(*part.queries, part.targets, strict=True):
        scores = [literal_score(name, scorer, *as_fact(anchor, r, target)) for r in range(6)]
        expected += 0.5 * (logsumexp(scores) - scores[directed])
    assert float(objective.loss(batch) - plain.loss(batch)) == pytest.approx(expected, rel=1e-4)


def test_one_step_is_algorithm_1():
    """Margin loss over one corrupted fact each, a gradient step, then the constraint."""
    options = {"sampling": "own", "negatives": 1, "loss": "margin", "margin": 1.0, "scale": 1.0}
    scorer, objective, _ = prepare("transe", reciprocal=False, corrupt="any", **options)
    entities, shifts = (table.values.double().requires_grad_() for table in scorer.tables())

    def score(head, relation, tail, _side):
        return -(entities[head] + shifts[relation] - entities[tail]).norm()

    batch = next(objective.batches())
    pairs = [(true, rivals[0]) for true, rivals, skipped in contests(batch) if not skipped[0]]
    sum((1 - score(*true) + score(*false)).relu() for true, false in pairs).backward()
    for table in scorer.tables():
        table.learning = True
    objective.loss(batch).backward()
    RowOptimiser("sgd", scorer.tables(), [0.01, 0.01]).move(1)

    moved = torch.nn.functional.normalize(entities - 0.01 * entities.grad)
    torch.testing.assert_close(scorer.entities.values, moved.float())
    torch.testing.assert_close(
        scorer.relations["shift"].values, (shifts - 0.01 * shifts.grad).float()
    )


@pytest.mark.parametrize("sampling", ["shared", "own", "all"])
@pytest.mark.parametrize("run_length", [1, 7])
def test_an_epoch_uses_each_fact_once_and_skips_exactly_the_known(sampling, run_length):
    options = {"corrupt": "any"} if sampling == "own" else {}
    _, objective, facts = prepare(
        loss="margin",
        sampling=sampling,
        skip_known=True,
        batch_size=16,
        run_length=run_length,
        **options,
    )
    known, used = set(map(tuple, facts.tolist())), Counter()
    for batch in objective.batches():
        for true, negatives, skipped in contests(batch):
            used[true[:3]] += 1
            assert list(skipped) == [negative[:3] in known for negative in negatives]
    assert used == dict.fromkeys(known, 1 if sampling == "own" else 2)


@pytest.mark.parametrize(
    ("corrupt", "shares"),
    [
        ("uniform", (0.5, 0, 0.5)),
        ("bernoulli", (0.9, 0, 0.1)),  # Nine tails for each head, and one head for each tail.
        ("head", (1, 0, 0)),
        ("tail", (0, 0, 1)),
        ("relation", (0, 1, 0)),
        ("any", (1 / 3, 1 / 3, 1 / 3)),
    ],
)
def test_corruption_picks_each_slot_at_its_rate(corrupt, shares):
    rows = [(f"h{n // 9}", f"r{n // 9 % 2}", f"t{n}") for n in range(2700)]
    _, objective, _ = prepare(rows=rows, sampling="own", negatives=1, corrupt=corrupt)
    changed = [
        np.not_equal(true[:3], negatives[0][:3]) * (1, 2, 1)  # Half the drawn relations are true.
        for batch in objective.batches()
        for true, negatives, _ in contests(batch)
    ]
    assert np.mean(changed, axis=0) == pytest.approx(shares, abs=0.05)


def test_negatives_are_shared_by_default_and_as_many_as_asked():
    _, objective, _ = prepare(negatives=7)
    (part,) = next(objective.batches())
    assert isinstance(part, SharedBatch)
    assert part.negatives.shape == (7,)
