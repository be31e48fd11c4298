"""PTransE and pLogicNet."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize_scalar

import tercet
from tercet import DataError
from tercet.api.rule_text import path_rule_text, read_rules
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.joins import join_pairs
from tercet.links.evidence.rules import code_of
from tercet.links.methods.markov import BIAS, alternate, ground
from tercet.links.methods.ptranse import Composer, reliabilities
from tercet.links.shape import GraphShape
from tercet.training.tables import RowTable
from tests.graphs import facts


def indexed(rows):
    graph = tercet.read(rows)
    shape = GraphShape(len(graph), len(graph.entities), len(graph.relations))
    return graph, PathIndex(torch.from_numpy(graph.ids), shape)


@pytest.mark.parametrize("how", ["add", "multiply", "rnn"])
def test_compositions_equal_their_formulas(how):
    random = torch.Generator().manual_seed(0)
    shifts = torch.randn(4, 3, generator=random)
    composer = Composer(how, RowTable(shifts), length=3)
    for table in composer.tables:
        table.values.normal_(generator=random)
    join = {
        "add": torch.add,
        "multiply": torch.mul,
        "rnn": lambda path, step: torch.tanh(torch.cat([path, step]) @ composer.tables[0].values),
    }[how]
    codes = torch.tensor([code_of(steps, 4) for steps in ([0], [3, 0], [1, 2, 1])])
    wanted = [shifts[0], join(shifts[3], shifts[0]), join(join(shifts[1], shifts[2]), shifts[1])]
    torch.testing.assert_close(composer.compose(codes), torch.stack(wanted))


def test_reliability_is_the_share_of_the_resource_that_arrives():
    # By r then s, half of the unit reaches b and half of that reaches z. By t all of it does.
    graph, index = indexed(facts("a r b; a r c; b s z; b s y; a t z"))
    ends = (np.array([graph.entities.id_of(name)]) for name in "az")
    joins = join_pairs(index, 2, *ends)
    found = dict(zip(joins.code, reliabilities(joins, 1), strict=True))
    assert found == pytest.approx({code_of([4], 6): 0.8, code_of([0, 2], 6): 0.2})


def test_the_m_step_maximises_the_pseudo_likelihood_and_the_e_step_learns_its_labels():
    pairs = [(f"a{i}", "knows", f"b{i}") for i in range(40)]
    graph, index = indexed(pairs + [(tail, r, head) for head, r, tail in pairs[:30]])
    grounding = ground(index, np.array([code_of([1], 2) * 2]), 2, seed=0)
    hidden = graph.names.frame(grounding.triples[~grounding.is_fact]).itertuples(index=False)
    assert sorted(map(tuple, hidden)) == sorted((tail, r, head) for head, r, tail in pairs[30:])

    def loss(weight):
        chance = 1 / (1 + np.exp(-BIAS - weight))
        return -(60 + 10 * 0.2) * np.log(chance) - 10 * 0.8 * np.log(1 - chance) + weight**2 / 2

    taught = []

    def learn(accepted, asked):
        taught.append(len(accepted))
        return np.full(len(asked), 0.2)

    weights, _ = alternate(grounding, learn, rounds=2, most=100)
    assert weights == pytest.approx([minimize_scalar(loss, (0, 8)).x], abs=1e-3)
    assert taught == [0, 10, 10]


@pytest.fixture(scope="module")
def transe_mrr(family):
    return tercet.train(family.shown, "transe", dim=32, epochs=15).evaluate(family.hidden).mrr


@pytest.mark.parametrize("name", ["ptranse", "ptranse-mul", "ptranse-rnn", "plogicnet"])
def test_each_beats_transe_and_survives_saving(name, family, transe_mrr, tmp_path):
    model = tercet.train(family.shown, name, dim=32, epochs=15)
    assert model.evaluate(family.hidden).mrr > transe_mrr + 0.03
    model.save(tmp_path)
    assert tercet.load(tmp_path).score(family.hidden).equals(model.score(family.hidden))


def test_the_path_loss_draws_a_path_towards_its_relation(family):
    def gap(name):
        model = tercet.train(family.shown, name, dim=32, epochs=15)
        shifts = model._embedding.relations["shift"].values[::2]
        parent, grandparent = (model.relations.id_of(r) for r in ("parent_of", "grandparent_of"))
        gaps = (shifts[parent] * shifts[parent] - shifts).norm(dim=1)
        return gaps[grandparent] - gaps.mean()

    assert gap("ptranse-mul") < gap("transe")


def test_plogicnet_follows_the_users_rule_and_no_other(family, write):
    path = write("# Mine\n\ngrandparent_of(G, C) :- parent_of(P, C) & parent_of(G, P).\n", "rules")
    model = tercet.train(family.shown, "plogicnet", rules=path, dim=8, epochs=2)
    assert model.training["logic"]["rules"] == 1
    by_relation = {row["relation"]: row["mrr"] for row in model.evaluate(family.hidden).by_relation}
    assert by_relation["grandparent_of"] > 0.6 > by_relation["married"]


def test_rules_survive_the_trip_through_text(write):
    names = ["a(b), c", 'say "x" # <-', "part of", "/film/film/genre"]
    relations = tercet.read([("x", name, "y") for name in names]).relations
    rules = [(0, [3, 4, 7]), (2, [3]), (6, [1, 1])]
    text = "".join(f"{path_rule_text(*rule, relations)}  # a note\n" for rule in rules)
    assert read_rules(write(text), relations) == rules


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("knows(X, Y)", "line 2: This is not a rule"),
        ("knows(X, Y) <- knos(Y, X)", "line 2.*Did you mean 'knows'"),
        ("knows(X, Y) <- knows(X, A), knows(B, Y)", "line 2.*one path from X to Y"),
        ("knows(X, Y) <- knows(X, Y)", "its own conclusion"),
        ("", "holds no rules"),
    ],
)
def test_a_bad_rule_is_an_error(line, message, write):
    with pytest.raises(DataError, match=message):
        tercet.train(facts("a knows b"), "plogicnet", rules=write(f"# rules\n{line}\n"))
