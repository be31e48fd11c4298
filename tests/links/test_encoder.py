"""Graph networks in front of link models."""

import pytest
import torch
from torch.testing import assert_close

import tercet
from tercet.links import encoder as encoders
from tercet.links.defaults import resolve_settings
from tercet.links.models import MODELS
from tercet.links.objective import LinkObjective
from tercet.links.scorer import ask_both_sides
from tercet.links.shape import GraphShape
from tests.graphs import team_facts

ENCODERS = ("rgcn", "rgat")


def objective_on(facts, name, shape, **options):
    kind = MODELS["distmult"]
    settings = resolve_settings(kind, shape, {"encoder": name, "dim": 8, **options})
    objective = LinkObjective(
        kind.create(shape, 8, True, 0, torch.device("cpu")), facts, shape, settings
    )
    objective.encoder.layer.factors.data.fill_(1)
    return objective


@pytest.mark.parametrize("name", ENCODERS)
@pytest.mark.parametrize("options", [{}, {"corrupt": "any"}])
def test_a_batch_is_encoded_as_if_its_facts_were_not_there(name, options, monkeypatch):
    monkeypatch.setattr(encoders, "_EDGE_DROPOUT", 0)
    graph = tercet.read(team_facts())
    facts, shape = torch.from_numpy(graph.ids), GraphShape(len(graph), len(graph.entities), 4)
    objective, everyone = objective_on(facts, name, shape, **options), torch.arange(shape.entities)
    asked, hide = [], objective.encoder.prepare
    monkeypatch.setattr(
        objective.encoder, "prepare", lambda parts: hide(asked.extend(parts) or parts)
    )
    objective.loss(next(objective.batches()))
    queries, answers = ask_both_sides(facts)
    sides = torch.stack([*queries, answers], 1)
    used = torch.cat([torch.stack([*q, a], 1) for q, a in asked])
    is_used = (sides[:, None] == used).all(2).any(1).view(2, -1).any(0)
    assert is_used.sum() == 16
    without, whole = (objective_on(some, name, shape).encoder for some in (facts[~is_used], facts))
    without.prepare([]), whole.prepare([])
    assert_close(objective.encoder[everyone], without[everyone], atol=1e-8, rtol=1e-4)
    assert not torch.allclose(whole[everyone], without[everyone], atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_learns_behind_an_encoder(name):
    encoder = ENCODERS[list(MODELS).index(name) % 2]
    model = tercet.train(
        team_facts(),
        name,
        encoder=encoder,
        dim=16,
        epochs=15,
        learning_rate=0.05 if "transe" in name else None,
        batch_size=64,
        device="cpu",
    )
    assert model.training["valid"]["mrr"] > 0.5


@pytest.mark.parametrize("name", [*ENCODERS, "expressgnn"])
def test_the_encoder_matters_and_the_model_is_an_ordinary_one(name, tmp_path):
    options = {"dim": 16, "epochs": 8, "batch_size": 64, "device": "cpu"}
    options["types"] = {entity: entity[0] for fact in team_facts() for entity in fact[::2]}
    model, plain = (tercet.train(team_facts(), name, **options, encoder=e) for e in (None, "none"))
    assert model.settings["encoder"] == ("rgat" if name == "rgat" else "rgcn")
    assert not model.vectors().equals(plain.vectors())
    assert ("logic" in model.training) == (name == "expressgnn")
    model.save(tmp_path)
    loaded = tercet.load(tmp_path, device="cpu")
    assert loaded.score(team_facts()[:5]).equals(model.score(team_facts()[:5]))
    assert "new" in loaded.update([("new", "member_of", "team1")]).entities
