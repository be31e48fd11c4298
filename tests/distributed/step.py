"""Run by torchrun: each sharded step and ranking must equal those of one process."""

import sys

import torch

from tercet.links.answers import KnownAnswers
from tercet.links.defaults import resolve_settings
from tercet.links.models import MODELS
from tercet.links.negatives import Sampler
from tercet.links.objective import LinkObjective
from tercet.links.ranking import rank_facts, rank_in_shards
from tercet.links.shape import GraphShape
from tercet.training import shards
from tercet.training.optimiser import RowOptimiser
from tercet.training.team import ALONE, Team, joined, own_device

WAYS = [
    *((name, {"negatives": 9}) for name in MODELS),
    ("complex", {"negatives": 5, "relation_loss": 1, "optimiser": "row-adagrad"}),
    ("transe", {"corrupt": "any", "loss": "margin", "reciprocal": False, "optimiser": "sgd"}),
    ("distmult", {"sampling": "all"}),
]


def check(name, options, team, facts):
    kind, shape = MODELS[name], GraphShape(len(facts), 23, 3)
    # Of 41 facts in batches of 20, the last batch leaves all processes but one with nothing.
    settings = resolve_settings(kind, shape, {"dim": 8, "batch_size": 20, **options})
    teams = [Team(rank, team.size, team.idle) for rank in range(team.size)]
    shares = [list(Sampler(facts, shape, settings, team=one).epoch()) for one in teams]
    assert [bool(own[-1]) for own in shares] == [True] + [False] * (team.size - 1)
    together = [[part for own in step for part in own] for step in zip(*shares, strict=True)]
    models = []
    for one, batches in ((ALONE, together), (team, shares[team.rank])):
        models.append(model := kind.create(shape, 8, settings.reciprocal, 0, facts.device, one))
        objective, tables = LinkObjective(model, facts, shape, settings), model.tables()
        # Adagrad's first step is the gradient's sign, which rounding could flip.
        optimiser = RowOptimiser(settings.optimiser, tables, [0.01] * len(tables))
        for table, state in zip(tables, optimiser.states, strict=True):
            table.learning = True
            state.fill_(0.01)
        for batch in batches:
            objective.loss(batch).backward()
            optimiser.move(optimiser.next_pace())
    single, sharded = models
    start = kind.create(shape, 8, settings.reciprocal, 0, facts.device).entities.values
    assert not torch.allclose(single.entities.values, start, atol=1e-5)
    close = {"rtol": 1e-3, "atol": 1e-6, "msg": lambda text: f"{name} {options}: {text}"}
    torch.testing.assert_close(sharded.entities.values, team.own(single.entities.values), **close)
    for key, table in single.relations.items():
        torch.testing.assert_close(sharded.relations[key].values, table.values, **close)
    gathered = sharded.entities.gathered()
    torch.testing.assert_close(
        gathered, single.entities.values[: 0 if team.rank else None], **close
    )

    single.entities.values.copy_(torch.rand(23, 8, generator=torch.Generator().manual_seed(1)))
    single.entities.values[5:8] = single.entities.values[4]
    sharded.entities.values.copy_(team.own(single.entities.values))
    known = KnownAnswers(facts, shape.entities)
    ranks = rank_in_shards(sharded, facts, known)
    assert torch.equal(ranks, rank_facts(single, facts, known)), name
    assert (ranks % 1).any()


if __name__ == "__main__":
    device, shards._NUMBERS_GATHERED = own_device(torch.device(sys.argv[1])), 50
    drawn = torch.randperm(23 * 3 * 23, generator=torch.Generator().manual_seed(0))[:41].to(device)
    with joined(device) as team:
        for way in WAYS:
            check(*way, team, torch.stack([drawn // 69, drawn // 23 % 3, drawn % 23], 1))
        print("checked", len(WAYS))
