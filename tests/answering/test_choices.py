"""Each graph encoder has the test that tells its mechanism apart."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch

import tercet
from tercet.answering.choices import mhgrn
from tercet.answering.choices.encoder import WIDTH, Sources
from tercet.answering.choices.graph_reasoning import sentence_item, sorted_items
from tercet.answering.choices.grounding import Statement
from tercet.answering.choices.kagnet import KagNet, plausibility
from tercet.answering.choices.scene import Role, sums_by
from tercet.answering.choices.scorer import ENCODERS
from tercet.language.checkpoint import Checkpoint
from tercet.language.frozen import FrozenEncoder
from tercet.links.evidence.paths import facts_on
from tests.films import save_causal_model
from tests.texts import TOWNS, save_backbone

# The tiny backbone knows no person's name, so only evidence can tell where one lives.
HOMES = {f"p{n}": TOWNS[n * 7 % 5] for n in range(90)}
FACTS = [(person, "lives_in", town) for person, town in HOMES.items()] + [("moon", "orbits", "sun")]
QUESTIONS = [{"question": f"place {p}", "choices": TOWNS, "answer": t} for p, t in HOMES.items()]
WEB = [("baker", "r", "pilot"), ("pilot", "s", "paris"), ("baker", "s", "nurse")]
WEB += [("paris", "t", "nurse"), ("nurse", "r", "pilot"), ("baker", "t", "paris")]
ONE = np.array([0])


@pytest.fixture(scope="module")
def trained(backbone, tmp_path_factory):
    @cache
    def train(method):
        more = (
            {"generator": save_causal_model(tmp_path_factory.mktemp("g"), "GPT2")}
            if method == "pg"
            else {}
        )
        return tercet.train_choices(
            FACTS, QUESTIONS[:70], method, backbone=backbone, epochs=40, **more
        )

    return train


@pytest.fixture
def sources(backbone):
    graph = tercet.read(WEB)
    encoder = FrozenEncoder(Checkpoint.find(backbone), 32, torch.device("cpu"))
    torch.manual_seed(0)
    return Sources(graph.names, torch.from_numpy(graph.ids), encoder)


@pytest.mark.parametrize("method", ENCODERS)
def test_a_graph_encoder_finds_what_text_alone_cannot(trained, method, tmp_path):
    model = trained(method)
    accuracy = model.evaluate(QUESTIONS[70:])["accuracy"]
    assert accuracy < 0.5 if method == "text" else accuracy > 0.85
    model.save(tmp_path)
    answer, again = (
        one.ask("place p71", TOWNS, top=9) for one in (model, tercet.load_choices(tmp_path))
    )
    assert answer.to_dict() == again.to_dict()
    assert sum(row["probability"] for row in answer.evidence) == pytest.approx(1)
    paths = next(row["paths"] for row in answer.evidence if row["answer"] == HOMES["p71"])
    assert ([["p71", "lives_in", HOMES["p71"]]] in [p["facts"] for p in paths]) == (
        method != "text"
    )
    assert len(model.ask("nothing known", ["?", "unheard of"]).answers) == 2


def test_kagnet_attends_at_two_levels_and_reads_paths_in_order(sources):
    sources = replace(sources, frozen={"entities": torch.zeros(4, 2), "shifts": torch.zeros(3, 2)})
    encoder, statements = KagNet(sources, 32).eval(), torch.randn(2, WIDTH)
    asked = [Statement("baker pilot", "paris"), Statement("nurse", "baker")]
    scene = encoder.gather(asked, False)(np.arange(2))
    levels = encoder.levels(statements, scene)
    assert len(levels.path_weights) > len(levels.pair_weights) > 2
    for weights, groups in (
        (levels.path_weights, levels.pair_of_path),
        (levels.pair_weights, levels.pair_owners),
    ):
        assert torch.allclose(sums_by(weights, groups, int(groups.max()) + 1), torch.tensor(1.0))
    before, is_long = encoder(statements, scene), scene.path_steps[:, 1] >= 0
    scene.path_steps[is_long, :2] = scene.path_steps[is_long, :2].flip(1)
    assert not torch.allclose(encoder(statements, scene), before, atol=1e-4)


def test_kagnet_prunes_by_transe_and_a_pruned_path_has_no_effect(sources):
    frozen = {"entities": torch.randn(4, 3), "shifts": torch.randn(3, 3)}
    entities, shifts = frozen.values()
    asked = [Statement("baker", "paris")]
    grounding = sources.ground(asked, 3, False)
    paths = grounding.paths[grounding.paths[..., 0] >= 0]
    wanted = [
        np.prod(
            [
                (1 + float(torch.cosine_similarity(shifts[r], entities[t] - entities[h], 0))) / 2
                for h, r, t in facts_on(path)
            ]
        )
        for path in paths.tolist()
    ]
    assert plausibility(paths, **frozen) == pytest.approx(wanted, abs=1e-5)
    scene = KagNet(replace(sources, frozen=frozen), 32).gather(asked, False)(ONE)
    assert scene.paths.tolist() == paths[np.array(wanted) >= 0.12].tolist()
    assert 0 < len(scene.paths) < len(paths)


@torch.no_grad()
def test_mhgrn_equals_the_enumeration_of_walks(sources):
    encoder, statement = mhgrn.MHGRN(sources, 32).eval(), 3 * torch.randn(1, WIDTH)
    encoder.turns.normal_()
    scene = encoder.gather([Statement("baker", "paris")], False)(ONE)
    inputs, factors = (
        encoder.typed(encoder.concepts(scene), scene),
        encoder.factors(statement, scene),
    )
    edges, found = torch.stack(scene.edges, 1).tolist(), encoder.messages(inputs, factors, scene)
    assert len(edges) >= 10
    decoded = encoder.exhibits(statement, scene)
    for length in (1, 2, 3):
        sums, weights, best = torch.zeros_like(inputs), torch.zeros(len(inputs), 1), (0, None)
        for numbers in product(range(len(edges)), repeat=length):
            relations, starts, ends = zip(*(edges[n] for n in numbers), strict=True)
            if starts[1:] != ends[:-1]:
                continue
            weight = (
                factors.starts[starts[0]]
                * factors.steps[list(numbers)].prod()
                * factors.ends[ends[-1]]
            )
            weight = (
                weight * encoder.turns.sigmoid()[list(relations[:-1]), list(relations[1:])].prod()
            )
            message = inputs[starts[0]]
            for hop, relation in enumerate(relations):
                message = message @ encoder.matrices[hop, relation]
            sums[ends[-1]] += weight * message
            weights[ends[-1]] += weight
            if (scene.roles[starts[0]], scene.roles[ends[-1]]) == (Role.ASKED, Role.CHOSEN):
                path = [
                    n
                    for pair in zip(scene.entities[list(starts)], relations, strict=True)
                    for n in pair
                ]
                best = max(best, (float(weight), facts_on([*path, scene.entities[ends[-1]]])))
        assert torch.allclose(found[length - 1], sums / (mhgrn.DOUBT + weights), atol=1e-5)
        assert decoded[length - 1].weight == pytest.approx(best[0], rel=1e-4)
        assert sorted(decoded[length - 1].facts) == sorted(best[1])


def test_graph_reasoning_restores_a_shuffled_chain_and_ends_on_a_cycle():
    chain = ["heat causes vapour", "vapour makes cloud", "cloud brings rain", "rain fills lake"]
    for order in ([2, 0, 3, 1], [3, 2, 1, 0]):
        items = sorted_items([sentence_item(chain[n]) for n in order])
        assert [item.exhibit.text for item in items] == chain
    assert items[0].pieces == ("heat", "causes", "vapour")
    cycle = [*chain, "lake holds heat"]
    assert {item.exhibit.text for item in sorted_items(list(map(sentence_item, cycle)))} == set(
        cycle
    )


def test_a_fact_found_only_in_prose_decides_the_answer(backbone):
    """The sentence about a person is the only one that is found, and says kind or tall."""
    moods = {person: ["kind", "tall"][n % 2] for n, person in enumerate(HOMES)}
    questions = [
        {"question": p, "choices": ["yes", "paris"], "answer": "yes" if m == "kind" else "paris"}
        for p, m in moods.items()
    ]
    prose = [f"{person} is {mood}" for person, mood in moods.items()]
    options = {"backbone": backbone, "epochs": 100}
    model = tercet.train_choices(FACTS[-1:], questions[:70], text=prose, **options)
    assert model.evaluate(questions[70:])["accuracy"] > 0.85
    assert model.ask("p71", ["yes", "paris"]).evidence[0]["paths"][0]["text"] == "p71 is tall"
    without = tercet.train_choices(FACTS[-1:], questions[:70], "graph-reasoning", **options)
    assert without.evaluate(questions[70:])["accuracy"] == 0.5


def test_pg_writes_a_path_for_a_disconnected_pair_and_questions_leave_it_unchanged(trained):
    model = trained("pg")
    row = next(
        row for row in model.ask("moon", ["paris", "tokyo"], 9).evidence if row["answer"] == "paris"
    )
    generated = next(path for path in row["paths"] if path["kind"] == "generated")
    assert generated["text"].startswith("moon ")
    assert len(generated["text"]) > len("moon ")
    assert not any("moon" in fact for path in row["paths"] for fact in path["facts"])
    encoder = model._scorer.graph
    fresh = type(encoder).pretrained(encoder.sources, 0, False).frozen
    assert any(values.any() for name, values in fresh.items() if name.startswith("ups"))
    assert all(
        fresh[name].equal(values) for name, values in encoder.writer.adapter.state_dict().items()
    )


def test_xlnet_serves_as_the_text_encoder(tmp_path):
    import transformers

    save_backbone(tmp_path)
    config = transformers.XLNetConfig(vocab_size=40, d_model=32, n_layer=1, n_head=2, d_inner=32)
    transformers.XLNetModel(config).save_pretrained(tmp_path)
    model = tercet.train_choices(
        FACTS, QUESTIONS[:70], "graph-reasoning", backbone=tmp_path, epochs=2
    )
    assert len(model.ask("place p71", TOWNS).evidence[0]["paths"]) > 0


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"method": "mhgnr"}, "Did you mean 'mhgrn'"),
        ({"method": "kagnet", "text": ["a"]}, "text has no effect"),
        ({"generator": "gpt2"}, "generator has no effect"),
        ({"epochs": 0}, "epochs must"),
    ],
)
def test_options_are_checked(options, complaint):
    with pytest.raises(tercet.SettingError, match=complaint):
        tercet.train_choices(FACTS, QUESTIONS, **options)
