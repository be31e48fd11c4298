"""Pretraining, fine-tuning, the cloze probe and their folders."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

import tercet
from tercet.language.aware.methods import METHODS
from tercet.training import checkpoints, loop
from tests.graphs import tsv
from tests.townsfolk import (
    PEOPLE,
    TOWNS,
    TRADES,
    tails,
    townsfolk_facts,
    townsfolk_prose,
    townsfolk_vectors,
)

INJECTED = ["ernie-thu", "knowbert", "k-bert"]
TEXTS = ["Ada Moss lives in Lima.", "she likes green tea"]


@pytest.fixture(scope="module")
def pretrain(pieces):
    def run(method, steps, **more):
        options = {"entities": townsfolk_vectors(), "max_tokens": 24, "batch_size": 8} | more
        graph = options.pop("graph", townsfolk_facts())
        return tercet.pretrain_lm(
            townsfolk_prose(), graph, method, backbone=pieces, steps=steps, device="cpu", **options
        )

    return run


def typed(people):
    trades = tails("works_as")
    return pd.DataFrame(
        [(f"{p} is tall", p, trades[p]) for p in people], columns=["text", "mention", "types"]
    )


def related():
    rows = [
        (f"{p} {words} {TOWNS[n % 4]}.", p, TOWNS[n % 4], label)
        for n, p in enumerate(PEOPLE)
        for words, label in (("lives in", "lives_in"), ("once visited", "none"))
    ]
    return pd.DataFrame(rows, columns=["text", "head", "tail", "relation"])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_and_its_folder_gives_the_same_states(pretrain, method, tmp_path):
    model = pretrain(method, 40, output=tmp_path)
    losses = model.training["losses"]
    assert len(losses) == 40
    assert np.mean(losses[-8:]) < np.mean(losses[:4]) - 0.3
    loaded = tercet.load_lm(tmp_path, device="cpu")
    assert (loaded.name, loaded.training) == (method, model.training)
    assert np.array_equal(loaded.encode(TEXTS), model.encode(TEXTS))
    assert loaded.fill("Ada Moss lives in ___.").equals(model.fill("Ada Moss lives in [MASK]."))
    assert (tmp_path / "config.json").exists() == (method not in INJECTED[:2])
    if method not in INJECTED[:2]:
        _, report = transformers.AutoModelForMaskedLM.from_pretrained(
            tmp_path, output_loading_info=True
        )
        assert not report["missing_keys"]
        words = transformers.AutoTokenizer.from_pretrained(tmp_path)(
            TEXTS[1], add_special_tokens=False
        )
        states = transformers.AutoModel.from_pretrained(tmp_path)(
            torch.tensor([[0, *words.input_ids, 2]])
        )[0]
        assert states[0].mean(0).tolist() == pytest.approx(model.encode(TEXTS)[1], abs=1e-4)


@pytest.mark.parametrize("method", ["ernie2", "kepler", "knowbert"])
def test_a_resumed_run_ends_as_an_unbroken_one(pretrain, method, tmp_path, monkeypatch):
    wanted, calls = pretrain(method, 12), iter(range(10, -1, -1))
    monkeypatch.setattr(checkpoints, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "_WORK_FOR_A_SAVE", 0)
    with monkeypatch.context() as patch:
        patch.setattr(loop, "halt_if_asked", lambda: 1 / next(calls))
        with pytest.raises(ZeroDivisionError):
            pretrain(method, 12, output=tmp_path)
    with pytest.raises(tercet.ModelFolderError, match="steps was 12"):
        pretrain(method, 13, output=tmp_path, resume=True)
    steps = []
    monkeypatch.setattr(loop, "halt_if_asked", lambda: steps.append(0))
    found = pretrain(method, 12, output=tmp_path, resume=True)
    assert 0 < len(steps) <= 5
    assert found.training["losses"] == wanted.training["losses"]
    assert np.array_equal(found.encode(TEXTS), wanted.encode(TEXTS))


def test_companions_follow_the_model_and_spare_a_users_files(pretrain, team_model, tmp_path):
    pretrain("bert", 1, output=tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    newer = pretrain("spanbert", 2, output=tmp_path)
    again = tercet.pretrain_lm(TEXTS, backbone=str(tmp_path), steps=0, device="cpu")
    assert np.array_equal(again.encode(TEXTS), newer.encode(TEXTS))
    team_model.save(tmp_path)
    assert [path.name for path in tmp_path.glob("*.[jt][sx]*") if path.name != "tercet.json"] == [
        "notes.txt"
    ]
    with pytest.raises(tercet.ModelFolderError, match="another kind of model"):
        pretrain("bert", 1, output=tmp_path)
    (tmp_path / "config.json").write_text("mine")
    for write in (lambda: newer.save(tmp_path), lambda: pretrain("bert", 1, output=tmp_path)):
        with pytest.raises(tercet.ModelFolderError, match="json is not Tercet's"):
            write()
    assert tercet.load(tmp_path).name == "complex"


@pytest.mark.parametrize("method", INJECTED)
def test_injection_answers_from_the_graph_and_not_with_shuffled_links(pretrain, pieces, method):
    people = np.random.default_rng(0).permutation(PEOPLE).tolist()

    def accuracy(start):
        model = tercet.finetune_lm(
            typed(people[:80]), start, valid=typed(people[80:]), epochs=25, device="cpu"
        )
        return model.training["valid"]["accuracy"]

    assert accuracy(pretrain(method, 0)) > 0.8
    others = dict(zip(PEOPLE, people, strict=True))
    facts = [(others[head], *rest) for head, *rest in townsfolk_facts()]
    assert (
        accuracy(pretrain(method, 0, graph=facts, entities=townsfolk_vectors().rename(others)))
        < 0.5
    )


def test_vectors_come_from_any_model(pretrain, tmp_path):
    model = tercet.train(townsfolk_facts(), "rotate", dim=8, epochs=2, device="cpu")
    model.save(tmp_path / "model")
    model.export_vectors(tmp_path / "vectors.txt")
    walks = tercet.embed_nodes([fact[::2] for fact in townsfolk_facts()], dim=6, device="cpu")

    def vectors(**given):
        return pretrain("knowbert", 0, **given)._parts.encoder.injection.background.vectors

    wanted = vectors(entities=model)
    assert wanted.shape == (128, 8)
    for given in (
        {"entities": tmp_path / "model"},
        {"entities": tmp_path / "vectors.txt"},
        {"graph": model, "entities": None},
    ):
        assert vectors(**given).allclose(wanted)
    assert vectors(entities=walks).shape == (128, 6)
    assert vectors(entities=None).any(1).all()
    with pytest.raises(tercet.DataError, match="No entity of the graph has a vector"):
        vectors(entities=pd.DataFrame([[1.0]], ["stranger"]))


def test_a_test_file_is_never_opened(pretrain, write):
    folder = write(tsv(townsfolk_facts()), "graph/train.tsv").parent
    write(b"\xff\x00", "graph/test.tsv")
    assert (
        pretrain("glm", 2, graph=folder).training["losses"] == pretrain("glm", 2).training["losses"]
    )


def test_relations_are_learned_whatever_the_order_of_rows(pieces, tmp_path):
    rows, start = related(), tercet.load_lm(pieces, device="cpu")
    before = start.encode(TEXTS)
    model = tercet.finetune_lm(rows, start, epochs=4, device="cpu", output=tmp_path)
    assert model.training["valid"]["accuracy"] == 1
    assert np.array_equal(start.encode(TEXTS), before)
    found = tercet.load_lm(tmp_path, device="cpu").predict(rows.drop(columns="relation"))
    assert found[rows.columns].to_numpy().tolist() == rows.to_numpy().tolist()
    assert tercet.finetune_lm(rows[::-1], start, epochs=4, device="cpu").predict(rows).equals(found)
    figures = model.evaluate(rows.replace("none", "visited"))
    assert (figures["accuracy"], figures["unknown_labels"]) == (0.5, ["visited"])
    with pytest.raises(tercet.SettingError, match="gives the relation of a head and a tail"):
        model.predict(typed(PEOPLE))


def test_a_mention_may_have_several_types_or_none_in_a_long_text(pieces):
    padding = "she likes green tea , " * 12
    kinds = {"baker": "person|cook", "Lima": "place", "tea": ""}
    rows = pd.DataFrame(
        [
            (f"{padding * (n % 2)}{p} met a baker in Lima and tea", word, types)
            for n, p in enumerate(PEOPLE[:30])
            for word, types in kinds.items()
        ],
        columns=["text", "mention", "types"],
    )
    model = tercet.finetune_lm(rows, pieces, epochs=20, device="cpu")
    assert model.predict(rows)["types"].tolist() == ["cook|person", "place", ""] * 30


def test_the_probe_ranks_as_transformers_does_by_brute_force(pretrain, tmp_path):
    model, facts = pretrain("bert-wwm", 20, output=tmp_path), townsfolk_facts()
    network = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)

    def score(head, relation, tail):
        opening, wanted = (
            tokenizer.encode(text, add_special_tokens=False)
            for text in (f"{head} {relation.replace('_', ' ')}", tail)
        )
        ids = [0, *opening, *[tokenizer.mask_token_id] * len(wanted), tokenizer.vocab["."], 2]
        logs = network(torch.tensor([ids])).logits[0, 1 + len(opening) :].log_softmax(1)
        return logs[range(len(wanted)), wanted].mean().item()

    other = next(town for town in TOWNS if town != facts[1][2])
    asked, known = facts[:20], [*facts[20:], (PEOPLE[0], "lives_in", other)]
    ranks = np.array(
        [
            sum(
                score(h, r, rival) >= score(h, r, t)
                for rival in (TRADES if r == "works_as" else TOWNS)
                if (h, r, rival) not in known
            )
            for h, r, t in asked
        ]
    )
    found = model.probe(asked, graph=known, descriptions={PEOPLE[0]: f"Of {facts[1][2]}."})
    assert found["mrr"] == pytest.approx(np.mean(1 / ranks))
    assert (found["stated"]["facts"], found["stated"]["mrr"]) == (1, 1 / ranks[1])
    assert (found["unstated"]["facts"], found["overlap"]) == (19, 0)
    same = {"works_as": "[X] works as [Y].", "lives_in": "[x] lives in [y]."}
    assert model.probe(asked, graph=known, templates=same)["mrr"] == found["mrr"]
    reworded = model.probe(asked, graph=known, templates=dict.fromkeys(same, "[Y] , [X] is tall"))
    assert reworded["mrr"] != found["mrr"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "kbert"}, "Did you mean 'k-bert'"),
        ({"method": "glm"}, "glm needs a graph"),
        ({"names": {"a": "b"}}, "Give --graph too"),
        ({"pairs": []}, "Only ernie2"),
        ({"steps": -1}, "steps must be"),
        ({"max_tokens": 3}, "at least 8"),
        ({"resume": True}, "Give output too"),
        ({"step": 3}, "Did you mean 'steps'"),
        ({"text": None}, "no text to learn from"),
    ],
)
def test_wrong_options_are_named(pieces, options, message):
    with pytest.raises(tercet.SettingError, match=message):
        tercet.pretrain_lm(**{"text": TEXTS, "backbone": pieces} | options)


@pytest.mark.parametrize("method", METHODS)
def test_a_scrap_of_text_that_names_nothing_trains(pieces, method, caplog):
    options = {"backbone": pieces, "entities": townsfolk_vectors(), "steps": 10, "device": "cpu"}
    model = tercet.pretrain_lm(["tea", "\x00"], townsfolk_facts(), method, batch_size=1, **options)
    assert json.dumps(model.training, allow_nan=False)
    assert ("names none of the graph's entities" in caplog.text) == METHODS[method].links
