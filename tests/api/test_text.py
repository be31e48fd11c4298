import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from pandas.testing import assert_frame_equal
from torch.nn.functional import normalize
from torch.testing import assert_close

import tercet
from tercet.api.catalogue import NAMED_METHODS
from tercet.api.preparing import Prepared
from tercet.api.request import Request
from tercet.language.methods import TEXT_METHODS, gated, kg_bert
from tercet.language.methods.kepler import JointLoss
from tercet.links.scorer import Queries, all_scores
from tercet.training import checkpoints, loop
from tercet.training.halting import Halted
from tests.graphs import tsv
from tests.texts import TOWNS, TRADES, described_people, save_backbone

ROWS, DESCRIPTIONS = described_people(130)
# The last ten people have a description and no fact. Of the others, some lack one fact.
COLD, VALID = ROWS[240:], ROWS[:240:4]
TRAIN = [row for row in ROWS[:240] if row not in VALID]
OPTIONS = {
    "evidence": {"effort": "quick", "epochs": 12},
    "word2vec": {"dim": 16, "epochs": 10},
    "gated-bow": {"dim": 16, "epochs": 14, "learning_rate": 0.02},
    "gated-lstm": {"dim": 16, "epochs": 14, "learning_rate": 0.02},
    "gated-attention": {"dim": 16, "epochs": 14, "learning_rate": 0.02},
    "kg-bert": {"epochs": 100, "negatives": 3, "batch_size": 16, "learning_rate": 0.0025},
    "kepler": {"dim": 16, "epochs": 4, "effort": "quick"},
}
each_model = pytest.mark.parametrize("name", OPTIONS)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("people")
    (folder / "train.tsv").write_text(tsv(TRAIN))
    (folder / "valid.tsv").write_text(tsv([*VALID, *COLD[:2]]))
    return folder


@pytest.fixture(scope="module")
def train(data, backbone):
    def train_model(name, **more):
        reads = TEXT_METHODS.get(name, TEXT_METHODS["kepler"]).reads
        options = OPTIONS[name] | ({"backbone": backbone} if "backbone" in reads else {})
        return tercet.train(data, name, **{"descriptions": DESCRIPTIONS, **options, **more})

    return train_model


@pytest.fixture(scope="module")
def trained(train):
    return cache(train)


def test_every_text_model_is_tested():
    assert OPTIONS.keys() == {"evidence", *TEXT_METHODS}


@each_model
def test_text_tells_what_the_facts_cannot(trained, name):
    model = trained(name)
    result = model.evaluate(COLD[2:])
    assert (result.unseen, model.training["valid"]["unseen"]) == (0, 0)
    assert model.training["newcomers"] == 10
    assert result.by_side[0]["mrr"] > 0.7 > 0.55 > result.by_side[0]["baseline_mrr"]
    wrong = [(h, r, TOWNS[TOWNS.index(t) - 1]) for h, r, t in COLD if r == "lives_in"]
    assert model.classify(COLD[1::2], wrong).auc > 0.8


@each_model
def test_cold_start_is_what_update_would_give(trained, name):
    model, text = trained(name), "a quiet pilot in cairo"
    found = model.predict("Zoë 東", "works_as", description=text, top=3)
    assert set(found["head"]) == {"Zoë 東"}
    other = model.predict("Zoë 東", "works_as", description="a tall judge in perth", top=3)
    assert not found.equals(other)
    assert "Zoë 東" not in model.entities
    updated = model.update(descriptions={"Zoë 東": text, "p0": DESCRIPTIONS["p0"]})
    assert updated.training["updates"][-1]["new_entities"] == 1
    wanted = updated.predict("Zoë 東", "works_as", candidates=list(model.entities), top=3)
    assert_frame_equal(found, wanted)
    assert "Zoë" not in set(model.predict(relation="lives_in", tail="Zoë", description="")["head"])


@each_model
def test_saved_models_score_as_they_rank(trained, name, tmp_path):
    model = trained(name)
    model.save(tmp_path)
    loaded = tercet.load(tmp_path)
    for asked in ({"head": "p125"}, {"head": "new", "description": "miner"}, {"tail": "judge"}):
        found = loaded.predict(relation="works_as", **asked)
        assert_frame_equal(found, model.predict(relation="works_as", **asked))
    scored = loaded.score(found[["head", "relation", "tail"]], "head")
    assert scored["score"].tolist() == pytest.approx(found["score"].tolist(), abs=1e-4)


@each_model
def test_update_takes_facts_and_retractions(trained, name, tmp_path):
    added = [("p125", "likes", "p1"), ("stranger", "lives_in", "cairo")]
    trained(name).update(added, retract_entities=["p126"]).save(tmp_path)
    model = tercet.load(tmp_path)
    heads = set(model.predict(relation="works_as", tail="judge", top=500)["head"])
    assert {"p127", "stranger"} <= heads
    assert "p126" not in heads
    assert np.isfinite(model.score([("p2", "likes", "stranger")])["score"]).all()
    before, after = (one.evaluate(COLD[14:]).by_side[0]["mrr"] for one in (trained(name), model))
    assert after == pytest.approx(before, abs=0.2)


@pytest.mark.parametrize("name", ["evidence", "gated-attention", "kg-bert", "kepler"])
@pytest.mark.usefixtures("briefly")
def test_a_resumed_run_gives_the_same_model(train, name, tmp_path, monkeypatch):
    brief = {"epochs": 2, "output": tmp_path}
    monkeypatch.setitem(NAMED_METHODS, "kg-bert", NAMED_METHODS["kg-bert"]._replace(most_held=5))
    monkeypatch.setattr(kg_bert, "_ENTITIES_RANKED_IN_FULL", 10)
    monkeypatch.setattr(kg_bert, "_SHORTLIST", 3)
    monkeypatch.setattr(checkpoints, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "_WORK_FOR_A_SAVE", 0)
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints.Stage, "offer", crashing(checkpoints.Stage.offer, name))
        with pytest.raises(ZeroDivisionError):
            train(name, **brief)
    restored, restore = [], loop.Course.restore
    monkeypatch.setattr(loop.Course, "restore", lambda *a: restored.append(restore(*a)))
    resumed = train(name, **brief, resume=True)
    assert restored
    assert_frame_equal(resumed.score(COLD), train(name, epochs=2).score(COLD))


def crashing(offer, name):
    """Between the two epochs of the stage that learns from text."""
    last = {"evidence": "3", "gated-attention": "2", "kg-bert": "3", "kepler": "2"}[name]

    def offer_and_crash(stage, *arguments, **options):
        offer(stage, *arguments, **options)
        if stage.folder and stage.folder.name == last:
            raise ZeroDivisionError

    return offer_and_crash


def test_newcomers_and_their_facts_never_reach_the_method(data, backbone):
    request = Request.of(None, {"descriptions": DESCRIPTIONS, "backbone": backbone})
    job = Prepared.of(data, request, torch.device("cpu")).job(False)
    assert job.shape.entities == len(job.text.texts.names) == 131
    assert len(job.held) == len(VALID)


def test_a_newcomers_triple_is_no_likelier_unasked_than_asked(trained):
    model = trained("evidence")
    bold = replace(model._predictor.calibration, unasked=(1.0, 30.0))
    model = tercet.Model(
        replace(model._predictor, calibration=bold), model._knowledge, model._description
    )
    triples = [(h, "lives_in", town) for h in (COLD[4][0], "p1") for town in TOWNS]
    unasked, *asked = (model.score(triples, side).probability for side in (None, "tail", "head"))
    assert unasked[:5].tolist() == pytest.approx(asked[0].clip(upper=asked[1])[:5].tolist())
    assert (unasked[5:] > 0.99).all()


def test_validation_counts_newcomers_as_rivals_and_answers(trained):
    valid = trained("evidence").training["valid"]
    assert trained("evidence").training["evidence"]["fallback"] is None
    assert valid["facts"] == len(VALID) + 2
    assert valid["by_side"][0]["mrr"] > 0.9


def test_the_gate_joins_a_trained_transe_and_attended_text(train, data, monkeypatch):
    seen, prepare = [], gated.Gates.prepare

    def note(gates, asked):
        seen.append((gates, gates.structure.values.clone()))
        prepare(gates, asked)

    monkeypatch.setattr(gated.Gates, "prepare", note)
    model = train("gated-attention")
    gates, first = seen[0]
    start = tercet.train(data, "transe", **OPTIONS["gated-attention"])
    assert torch.equal(first, start._embedding.entities.values)
    assert gates.gates.values.std(0).min() > 0
    assert model.training["text"]["end"]["mrr"] > model.training["text"]["start"]["mrr"] + 0.1

    text, shifts = model._predictor.text, model._embedding.relations["shift"].values
    (states,) = text.states(torch.arange(131))
    described = [text.encoder.pool(states, relation) for relation in (0, 1)]
    assert not torch.allclose(*described, atol=1e-3)
    for relation in (0, 1):
        e = normalize(
            gates.shares * gates.structure.values + (1 - gates.shares) * described[relation]
        )
        queries = Queries(torch.arange(5), torch.full((5,), 2 * relation))
        found = all_scores(model._predictor.assessor.scorer, queries)[:, :131]
        assert_close(found, -torch.cdist(e[:5] + shifts[2 * relation], e), atol=2e-3, rtol=0)


def test_kg_bert_ranks_a_small_graph_by_its_logits_alone(trained):
    model = trained("kg-bert")
    reader, found = model._predictor.text, model.predict("p125", "works_as", top=200)
    ids = torch.from_numpy(np.stack([model._ids(*row) for row in found.iloc[:, :3].to_numpy()]))
    assert len(found) == len(model.entities)
    assert (reader.logits(ids).diff() <= 1e-4).all()
    tokens = [reader.backbone.tokenizer.id_to_token(t) for t in reader.inputs(ids.tolist())[0]]
    assert " ".join(tokens).split("[SEP]")[1:] == [
        " works as ",
        f" {found['tail'][0]} : a job ",
        "",
    ]
    result = model.evaluate(COLD)
    assert (result.reranked, result.retriever_recall) == (None, None)
    assert result.relation_prediction["hits_at_1"] == 1
    assert model.predict(head="p125", tail="paris")["relation"][0] == "lives_in"


def test_kg_bert_says_when_it_reranks(trained, tmp_path, monkeypatch):
    trained("kg-bert").save(tmp_path)
    monkeypatch.setattr(kg_bert, "_ENTITIES_RANKED_IN_FULL", 10)
    monkeypatch.setattr(kg_bert, "_SHORTLIST", 3)
    model = tercet.load(tmp_path)
    result = model.evaluate([*COLD[2:], ("nobody", "lives_in", "paris")])
    listed = sum(
        (t in set(model.predict(h, r, top=3)["tail"]))
        + (h in set(model.predict(relation=r, tail=t, top=3)["head"]))
        for h, r, t in COLD[2:]
    )
    assert (result.reranked, result.retriever_recall) == (3, listed / 38)
    assert f"best 3, which held {listed / 38:.1%}" in result.protocol


def test_kepler_has_no_weights_for_an_entity(trained):
    model = trained("kepler")
    kepler, assessor = model._predictor.text, model._predictor.assessor
    assert_close(model._embedding.entities.values, kepler.vectors(kepler.texts))
    words = kepler.backbone.network.get_input_embeddings().weight
    loss = JointLoss(kepler, assessor.embedding, assessor.index)
    facts = model._knowledge.train[:20]
    (slopes,) = torch.autograd.grad(loss.of_triples(facts[:, ::2].unique()), words)
    assert slopes[kepler.backbone.tokenizer.token_to_id(TRADES[0])].any()
    head = kepler.backbone.network.cls.predictions.transform.dense.weight
    assert torch.autograd.grad(loss(facts, np.random.default_rng(0)), head)[0].any()


def test_kepler_says_when_the_head_is_untrained(train, trained, tmp_path, caplog):
    model = train("kepler", backbone=save_backbone(tmp_path, "DistilBert"), epochs=1)
    assert "no trained masked-LM head" in caplog.text
    heads = [one.training["text"]["trained_head"] for one in (model, trained("kepler"))]
    assert heads == [False, True]


def test_the_default_model_needs_its_backbone_only_for_new_text(train, backbone, tmp_path):
    shutil.copytree(backbone, tmp_path / "b")
    train("evidence", backbone=tmp_path / "b", epochs=1, descriptions={"p0": "x"}).save(
        tmp_path / "m"
    )
    save_backbone(tmp_path / "b", seed=5)
    model = tercet.load(tmp_path / "m")
    assert len(model.predict("p0", "lives_in")) == 10
    with pytest.raises(tercet.SettingError, match="has changed since"):
        model.predict("new", "lives_in", description="a pilot")


def test_names_alone_are_text_for_a_text_model():
    model = tercet.train(TRAIN, "word2vec", names=DESCRIPTIONS, dim=8, epochs=1)
    assert "p125" in model.entities
    assert "p125" not in tercet.train(TRAIN, "transe", names=DESCRIPTIONS, epochs=1).entities


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"model": "transe", "descriptions": DESCRIPTIONS}, "Use it with evidence .*gated-bow"),
        ({"model": "word2vec", "backbone": "x"}, "backbone has no effect"),
        ({"max_tokens": 5}, "max_tokens has no effect"),
        ({"model": "kepler", "max_tokens": 0}, "max_tokens must be"),
        ({"model": "kg-bert", "dim": 8}, "dim has no effect with kg-bert"),
        ({"model": "gated-bow", "encoder": "rgcn"}, "encoder has no effect"),
        ({"model": "word2vec", "text": ["a"], "word_vectors": {"a": [1]}}, "it or word_vectors"),
    ],
)
def test_options_that_would_do_nothing_are_refused(options, complaint, backbone):
    options = options | ({"backbone": backbone} if options.get("model") == "kg-bert" else {})
    with pytest.raises(tercet.SettingError, match=complaint):
        tercet.train(TRAIN, **options)


def test_a_description_needs_one_new_entity_and_a_text_model(trained, team_model):
    model = trained("word2vec")
    for call, complaint in [
        (lambda: model.predict("p1", "lives_in", description="x"), "the model knows 'p1'"),
        (lambda: model.predict("a", tail="b", description="x"), "Only one of the two"),
        (lambda: model.predict("a", "lives_in"), "no entity 'a'.*--description"),
        (lambda: model.update(TRAIN, new_graph=True), "cannot move to a new graph"),
        (lambda: team_model.predict("a", "uses", description="x"), "does not read text"),
        (lambda: team_model.update(descriptions={"city0": "x"}), "does not read text"),
    ]:
        with pytest.raises(tercet.TercetError, match=complaint):
            call()


def test_ctrl_c_leaves_the_embedding_and_resume_the_rest(train, tmp_path, monkeypatch):
    def halt(*_):
        raise Halted

    monkeypatch.setattr(gated.Gates, "prepare", halt)
    with pytest.raises(tercet.Interrupted):
        train("gated-bow", epochs=1, output=tmp_path)
    model = tercet.load(tmp_path)
    assert (model.name, "p125" in model.entities) == ("transe", False)
    assert len(model.predict("p1", "works_as")) == 10
    monkeypatch.undo()
    assert "p125" in train("gated-bow", epochs=1, output=tmp_path, resume=True).entities
