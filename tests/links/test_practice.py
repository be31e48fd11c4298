"""The extra lessons that hidden training facts give, and the sampling of candidates in a fit."""

import numpy as np
import pytest
import torch

import tercet
from tercet.links.evidence.teaching import draw_slots
from tercet.links.methods import practice
from tercet.links.methods.evidence import fit_evidence
from tercet.links.methods.job import Job
from tercet.links.shape import GraphShape
from tests.graphs import family_facts


def rows(facts):
    return set(map(tuple, facts.tolist()))


def test_hidden_facts_resemble_the_held_out_ones_and_leave_every_name():
    random = np.random.default_rng(0)
    lone = np.unique(random.integers([0, 0, 300], [300, 3, 900], (3000, 3)), axis=0)
    mirrored = lone[lone[:, 1] == 0][::2, ::-1]
    train = torch.from_numpy(np.concatenate([lone, mirrored]))
    held = torch.from_numpy(lone[lone[:, 1] == 0][1::2, ::-1][:50].copy())
    is_hidden = practice.choose_hidden(train, held, seed=0)
    hidden, pairs = train[is_hidden].tolist(), [frozenset(f[::2]) for f in train.tolist()]
    assert len(hidden) > 150
    assert all(r == 0 and pairs.count(frozenset((h, t))) > 1 for h, r, t in hidden)
    assert torch.equal(train[~is_hidden, ::2].unique(), train[:, ::2].unique())


def test_a_round_learns_from_neither_its_own_lessons_nor_the_held_out_facts(monkeypatch):
    graph = tercet.read(family_facts(30))
    ids = torch.from_numpy(graph.ids[np.random.default_rng(0).permutation(len(graph))])
    shape = GraphShape(len(ids) - 80, len(graph.entities), len(graph.relations))
    trials, learn = [], practice.fit_retriever

    def watch(job, *others, **options):
        trials.append(job)
        return learn(job, *others, **options)

    monkeypatch.setattr(practice, "fit_retriever", watch)
    fitted = fit_evidence(Job(ids[80:], ids[:80], shape, {"epochs": 2}))
    rounds = {frozenset(rows(trial.held)) for trial in trials}
    assert len(rounds) == 2
    assert fitted.record["evidence"]["practice_facts"] == sum(map(len, rounds))
    for trial in trials:
        assert rows(trial.train) == rows(ids[80:]) - rows(trial.held)
        assert not trial.index.holds(trial.held.numpy()).any()


@pytest.mark.parametrize("size", [8, 40])
def test_drawn_slots_keep_the_needed_and_estimate_a_sum_without_bias(size):
    values, random = torch.arange(30.0).square(), torch.Generator().manual_seed(0)
    is_needed = torch.isin(torch.arange(30), torch.tensor([0, 1, 17])).expand(4000, -1)
    slots, counts = draw_slots(is_needed, size, random)
    assert (is_needed.gather(1, slots).sum(1) == 3).all()
    assert (values[slots] * counts).sum(1).mean() / values.sum() == pytest.approx(1, abs=0.02)
