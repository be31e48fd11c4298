"""What tells each way of masking, and each loss, from the others."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tercet.data.sentences import TextPair
from tercet.language.aware.continual import (
    ORDERS,
    Capitalisation,
    Distance,
    LabelledPairs,
    Recurrence,
    Reordering,
    schedule,
)
from tercet.language.aware.corpus import Corpus
from tercet.language.aware.fusion import Fusion
from tercet.language.aware.maskers import GraphGuided, PhrasesAndNames, span_lengths
from tercet.language.aware.methods import METHODS
from tercet.language.aware.pretraining import Curriculum
from tercet.language.aware.steps import Steps
from tercet.language.aware.study import Step
from tercet.language.masking import IGNORED, loss_at_chosen, mask_tokens
from tercet.training.checkpoints import Checkpoints
from tests.townsfolk import PEOPLE, save_piece_backbone, tails, townsfolk_facts, townsfolk_prose


def step(count=400, seed=0):
    return Step([4 * (n % 120) for n in range(count)], np.random.default_rng(seed))


def task_of(name, study):
    return METHODS[name].tasks(study)["masking"]


def chosen_shares(passages, labels, units_of):
    """The share of its tokens that is chosen, for each unit of several tokens."""
    return {
        float((own[unit.start : unit.stop] != IGNORED).float().mean())
        for passage, own in zip(passages, labels, strict=True)
        for unit in units_of(passage)
        if len(unit) > 1
    }


def test_bert_cuts_words_and_whole_word_masking_cuts_only_names(study):
    own = study()
    passages, _, labels, _ = task_of("bert", own).prepare(step())
    assert 0.5 in chosen_shares(passages, labels, lambda passage: passage.words)
    passages, _, labels, _ = task_of("bert-wwm", own).prepare(step())
    assert chosen_shares(passages, labels, lambda passage: passage.words) == {0, 1}
    assert 0.5 in chosen_shares(passages, labels, lambda passage: [range(1, 3)])


@pytest.mark.parametrize("name", ["bert", "bert-wwm", "ernie-baidu", "spanbert", "glm"])
def test_every_masker_keeps_berts_budget_and_corruption(study, name):
    own = study()
    passages, _, labels, shown = task_of(name, own).prepare(step(1500))
    is_chosen, marks = labels != IGNORED, own.backbone.marks
    words = sum(len(word) for passage in passages for word in passage.words)
    assert is_chosen.sum() / words == pytest.approx(0.15, abs=0.01)
    assert (shown[is_chosen] == marks.mask).float().mean() == pytest.approx(0.8, abs=0.03)
    assert (shown == labels)[is_chosen].float().mean() == pytest.approx(0.1, abs=0.03)
    assert not {marks.start, marks.stop, marks.padding} & set(labels.flatten().tolist())


@pytest.mark.parametrize("family", ["Bert", "DistilBert", "Roberta"])
def test_the_head_at_chosen_tokens_gives_transformers_loss(study, tmp_path, family):
    own = study(folder=save_piece_backbone(tmp_path, family))
    passages = [own.passage(first) for first in range(8)]
    ids, is_token, labels = mask_tokens(
        own.backbone, [p.ids for p in passages], np.random.default_rng(0)
    )
    wanted = own.backbone.network(input_ids=ids, attention_mask=is_token, labels=labels).loss
    found = loss_at_chosen(own.backbone, own.encoder(passages, ids), labels)
    assert found.item() == pytest.approx(wanted.item(), rel=1e-5)


def test_half_of_berts_pairs_follow_on(study):
    own = study()
    passages = task_of("bert", own).prepare(step(120))[0]
    assert np.mean([passage.label for passage in passages]) == pytest.approx(0.5, abs=0.12)
    for passage, line in zip(passages, townsfolk_prose(), strict=True):
        tokens = [token for token in passage.ids[1:] if token != own.backbone.marks.stop]
        assert (tokens == own.backbone.split([line], len(tokens))[0]) == passage.label
        assert passage.ids[passage.second - 1] == own.backbone.marks.stop


def test_baidu_takes_a_name_whole_whatever_the_edges(study):
    passages, _, labels, _ = task_of("ernie-baidu", study()).prepare(step())
    assert chosen_shares(passages, labels, lambda p: [link.tokens for link in p.links]) <= {0, 1}
    facts = townsfolk_facts()
    rewired = [(head, relation, facts[-n][2]) for n, (head, relation, _) in enumerate(facts)]
    assert task_of("ernie-baidu", study(facts=rewired)).prepare(step())[2].equal(labels)


def chosen_texts(masker, passage):
    random = np.random.default_rng(0)
    return Counter(passage.text_of(unit) for _ in range(300) for unit in masker(passage, random))


def test_baidu_masks_chinese_phrases_and_names_whole(study):
    lines = [f"{a}冰雪{b}" for a in "我们很美大在" for b in "有人多的是会"] + [
        *"我们很美大在有人多的是会省"
    ] * 9
    own = study(
        lines=["哈尔滨是黑龙江的省会。我们喜欢冰雪。", *lines], facts=[("哈尔滨", "省会", "黑龙江")]
    )
    counts = chosen_texts(PhrasesAndNames(own), own.passage(0))
    assert {text for text, _ in counts.most_common(3)} == {"哈尔滨", "黑龙江", "冰雪"}
    assert not set("哈尔滨黑龙江冰雪") & set(counts)


def test_spans_have_a_mean_length_of_3_8_and_one_fate(study):
    lengths = span_lengths(np.random.default_rng(0), 50_000)
    assert (np.mean(lengths), max(lengths)) == (pytest.approx(3.8, abs=0.04), 10)
    own = study()
    _, units, _, shown = task_of("spanbert", own).prepare(step())
    masks = [
        (shown[row, u.start : u.stop] == own.backbone.marks.mask)
        for row, some in enumerate(units)
        for u in some
    ]
    assert np.mean([0 < mask.sum() < len(mask) for mask in masks]) < 0.02


def test_the_boundary_head_sees_nothing_inside_a_span(study):
    task = task_of("spanbert", study())
    torch.nn.init.normal_(task.head[-1].weight)
    reading = task.read(step(60))
    (slopes,) = torch.autograd.grad(task.more_loss(reading, None), reading.states)
    outside = {
        (row, n)
        for row, spans in enumerate(reading.units)
        for s in spans
        for n in (s.start - 1, s.stop)
    }
    assert set(map(tuple, slopes.any(2).nonzero().tolist())) == outside
    assert not slopes[reading.labels != IGNORED].any()


def test_glm_prefers_concepts_within_three_hops_and_not_too_common(study):
    line = "Ada met Ben and Cleo in Oslo , and she quietly likes a green tea ."
    chain = [
        ("Ada", "r", "x"),
        ("y", "r", "x"),
        ("y", "r", "Ben"),
        ("Cleo", "r", "z"),
        ("Oslo", "r", "w"),
    ]

    def lead(facts, more=()):
        own = study(lines=[f"{line} So .", *more], facts=facts)
        counts = chosen_texts(GraphGuided(own), own.passage(0))
        return counts["Ada"] / counts["Cleo"]

    assert lead(chain) > 1.25
    assert lead([*chain[:1], ("y", "r", "v"), ("v", "r", "x"), *chain[2:]]) == pytest.approx(
        1, abs=0.2
    )
    assert lead([chain[0], *chain[2:]]) == pytest.approx(1, abs=0.2)
    assert lead(chain, ["Ada is tall ."] * 20) == pytest.approx(1, abs=0.2)


def test_glms_distractors_are_siblings_through_the_sentence(study):
    own, towns = study(), tails("lives_in")
    task, entities, random = task_of("glm", own), own.graph.names.entities, np.random.default_rng(0)
    person, town = entities.id_of(PEOPLE[0]), entities.id_of(towns[PEOPLE[0]])
    drawn = [entities[task.distractor(person, {person, town}, random)] for _ in range(400)]
    assert PEOPLE[0] not in drawn
    assert np.mean([towns.get(name) == towns[PEOPLE[0]] for name in drawn]) == pytest.approx(
        0.85, abs=0.06
    )
    assert task.more_loss(task.read(step(30)), random).item() == 1


def test_keplers_triple_loss_reaches_the_words_and_has_no_entity_table(study):
    own = study()
    task = task_of("kepler", own)
    words = own.backbone.network.get_input_embeddings().weight
    loss = task.more_loss(task.read(step(16)), np.random.default_rng(0))
    assert torch.autograd.grad(loss, words)[0][own.backbone.tokenizer.token_to_id("lima")].any()
    sizes = [len(table) for table in (*task.tables(), *task.parameters())]
    assert len(own.graph.names.entities) not in sizes


def test_denoising_replaces_a_twentieth_of_links_and_hides_15_percent(study):
    own = study(Fusion)
    link = own.passage(0).links[0]
    shown = task_of("ernie-thu", own).shown_links([link] * 20_000, [], np.random.default_rng(0))
    assert len(shown) / 20_000 == pytest.approx(0.85, abs=0.01)
    assert sum(one != link for one in shown) / 20_000 == pytest.approx(0.05, abs=0.006)


@given(st.integers(1, 8), st.integers(0, 500))
def test_each_task_has_a_fixed_total_and_waits_for_its_stage(tasks, steps):
    stages = schedule(tasks, steps)
    totals = np.bincount(np.concatenate(stages), minlength=tasks)
    assert (totals.sum(), np.ptp(totals) <= 1) == (steps, True)
    for number, stage in enumerate(stages):
        assert set(stage) <= set(range(number + 1))
        assert steps < 2 * tasks**2 or set(stage) == set(range(number + 1))


def test_the_task_id_changes_the_output_and_the_first_is_the_plain_encoder(study):
    own = study()
    course, passages = Curriculum(own, METHODS["ernie2"], 10), [own.passage(0)]
    first, second = (own.encoder(passages, extra=vector) for vector in course.embeddings.weight[:2])
    assert first.equal(own.encoder(passages))
    assert not second.allclose(first, atol=1e-3)


def test_word_tasks_mark_capitals_and_recurring_words(study):
    own = study(lines=["Ada Moss met the baker. " + "So so. " * 40 + "Moss is a baker."])

    def marked(kind):
        passage, answers = kind(own).example(0)
        return [passage.text_of(w) for w, yes in zip(passage.words, answers, strict=True) if yes][
            :2
        ]

    assert (marked(Capitalisation), marked(Recurrence)) == (["ada", "moss"], ["Moss", "baker"])


def test_reordering_has_nine_classes_that_each_restore_the_text(study):
    own, random, seen = study(), np.random.default_rng(0), set()
    task, stop = Reordering(own), own.backbone.marks.stop
    for _ in range(100):
        passage = task.example(0, random)
        ends = [n for n, token in enumerate(passage.ids) if token == stop]
        parts = [passage.ids[a + 1 : b] for a, b in zip([0, *ends], ends, strict=False)]
        tokens = [
            t for _, part in sorted(zip(ORDERS[passage.label], parts, strict=True)) for t in part
        ]
        assert tokens == own.passage(0).ids[1 : len(tokens) + 1]
        seen.add(passage.label)
    assert len(seen) == task.head.out_features == 9


def test_distance_tells_adjacent_near_and_foreign_sentences(study):
    own, random = study(lines=["Ada. Ben. Cleo.", "Dev. Dev."]), np.random.default_rng(0)
    examples = [Distance(own).example(0, random) for _ in range(40)]
    found = {(p.label, own.backbone.tokenizer.id_to_token(p.ids[p.second])) for p in examples}
    assert found == {(0, "ben"), (1, "cleo"), (2, "dev")}


@pytest.mark.parametrize(
    "rows",
    [
        [
            ("she is tall", "however she is kind", "contrast"),
            ("she is tall", "so she is kind", "cause"),
        ],
        [("tea", "green tea", "strong"), ("tea", "a baker", "weak"), ("tea", "new york", "none")],
    ],
    ids=["discourse", "relevance"],
)
def test_a_users_pairs_are_learned(study, rows):
    own = study()
    task = LabelledPairs(own, [TextPair(*row) for row in rows])
    steps, both = (
        Steps([8] * 8, 8, 0, Checkpoints(), False),
        torch.nn.ModuleList([task, own.encoder]),
    )
    losses = steps.run(
        lambda _, firsts, random: task(Step(firsts, random)), 100, both, own.backbone, 2e-3
    ).losses
    assert losses[-1] < 0.6 * losses[0]


@given(st.lists(st.text("aB .。\t", max_size=40), max_size=20))
def test_a_corpus_loses_no_text_and_keeps_pieces_short(lines):
    corpus = Corpus(lines, 9)
    assert "".join("".join(corpus.sentences).split()) == "".join("".join(lines).split())
    assert all(
        len(one) <= 9 and n in corpus.document_of(n) for n, one in enumerate(corpus.sentences)
    )
