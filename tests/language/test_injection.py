"""What tells the three ways of injecting a graph apart."""

from dataclasses import replace

import pytest
import torch

from tercet.errors import SettingError
from tercet.language.aware.encoder import Encoder, Mentions, layers_of
from tercet.language.aware.fusion import Fusion
from tercet.language.aware.linking import Linking
from tercet.language.aware.passages import Link
from tercet.language.aware.recontextualiser import Recontextualiser
from tercet.language.aware.steps import Steps
from tercet.language.aware.study import Step
from tercet.language.aware.tree import SentenceTree
from tercet.training.checkpoints import Checkpoints
from tests.townsfolk import PEOPLE, TOWNS, save_piece_backbone, tails

SENTENCE = "the tall Ada Moss likes green tea ."


def stirred(encoder):
    """As if the block had learned something."""
    for weights in encoder.injection.parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    return encoder


def by_layer(encoder, passage):
    """What goes into each layer, and what comes out of the last."""
    seen = []
    hooks = [
        layer.register_forward_pre_hook(lambda _, given: seen.append(given[0][0]))
        for layer in layers_of(encoder.backbone)
    ]
    seen.append(encoder([passage])[0])
    for hook in hooks:
        hook.remove()
    return seen


@pytest.mark.parametrize("family", ["Bert", "DistilBert", "Roberta"])
@pytest.mark.parametrize("kind", [Fusion, Recontextualiser, SentenceTree])
def test_unlinked_text_is_read_as_by_the_backbone_in_any_batch(study, tmp_path, kind, family):
    encoder = stirred(study(kind, folder=save_piece_backbone(tmp_path, family)).encoder)
    texts = "she likes tea", SENTENCE, "Ben Oak met Jo Vale in Lima , and she is tall"
    passages = [encoder.annotator(text, 32) for text in texts]
    plain = [encoder.network.base_model(torch.tensor([p.ids]))[0][0] for p in passages]
    together = [own[: len(p.ids)] for own, p in zip(encoder(passages), passages, strict=True)]
    assert together[0].allclose(plain[0], atol=1e-4)
    assert not together[1].allclose(plain[1], atol=1e-2)
    assert together[1].allclose(encoder(passages[1:2])[0], atol=1e-4)


@pytest.mark.parametrize("kind", [Fusion, Recontextualiser])
def test_a_new_block_changes_nothing(study, kind):
    encoder = study(kind).encoder
    passages = [encoder.annotator(SENTENCE, 32)]
    assert passages[0].links
    assert encoder(passages).equal(Encoder(encoder.backbone)(passages))


def test_thu_swapping_the_entity_changes_upper_layers_only(study, tmp_path):
    encoder = stirred(study(Fusion, folder=save_piece_backbone(tmp_path, layers=6)).encoder)
    passage = encoder.annotator(SENTENCE, 32)
    town = encoder.injection.background.names.entities.id_of("Lima")
    swapped = passage._replace(links=[passage.links[0]._replace(entities=(town,))])
    pairs = list(zip(by_layer(encoder, passage), by_layer(encoder, swapped), strict=True))
    assert [a.equal(b) for a, b in pairs] == [True] * 3 + [False] * 4
    assert {len(a) for a, _ in pairs} == {len(passage.ids)}


def test_thus_entity_states_depend_on_the_text(study):
    encoder, streams = study(Fusion).encoder, []
    encoder.injection.layers[0].register_forward_hook(lambda _, given, out: streams.append(out[1]))
    for text in (SENTENCE, "Ada Moss is a judge"):
        encoder([encoder.annotator(text, 32)])
    assert not streams[0].allclose(streams[1], atol=1e-3)


def choice(encoder, text, tokens, entities, priors):
    """With the name hidden, so that it cannot decide."""
    block, ids = encoder.injection, torch.tensor([encoder.annotator(text, 32).ids])
    ids[0, tokens] = encoder.backbone.marks.mask
    states = encoder.network.base_model(ids, output_hidden_states=True).hidden_states
    mentions = Mentions.of([[Link(tokens, entities, priors)]], ids.shape[1], ids.device)
    spans = block.linker.spans(block.linker.down(states[block.number + 1]), mentions)
    return block.choose(spans, mentions)[0, 0]


def test_knowbert_context_flips_the_choice_between_namesakes(study):
    towns = tails("lives_in")
    own = study(Recontextualiser, [f"{p} lives in {towns[p].lower()}. So." for p in PEOPLE])
    task, entities = Linking(own), own.graph.names.entities
    steps = Steps([8] * len(PEOPLE), 24, 0, Checkpoints(), False)
    steps.run(
        lambda _, rows, random: task(Step([2 * n for n in rows], random)),
        300,
        task,
        own.backbone,
        0,
    )
    rivals = tuple(
        entities.id_of(next(p for p in PEOPLE if towns[p] == town)) for town in TOWNS[:2]
    )
    found = [
        choice(own.encoder, f"she she lives in {town}. So.", range(1, 3), rivals, (0.5, 0.5))
        for town in TOWNS[:2]
    ]
    assert torch.cdist(torch.stack(found), own.graph.vectors[list(rivals)]).argmin(1).tolist() == [
        0,
        1,
    ]


def test_knowbert_takes_the_null_vector_below_its_threshold(study):
    own = study(Recontextualiser)
    block = own.encoder.injection
    assert (block.linker.down.weight @ block.up.weight).allclose(torch.eye(32), atol=1e-3)
    block.null.data.fill_(7)
    assert choice(own.encoder, SENTENCE, range(3, 5), (0,), (1.0,)).equal(own.graph.vectors[0])
    assert (choice(own.encoder, SENTENCE, range(3, 5), (0, 1), (1e-5, 1e-5)) == 7).all()


def test_k_berts_branch_reaches_other_words_only_in_the_second_layer(study):
    encoder = study(SentenceTree).encoder
    passage = encoder.annotator(SENTENCE, 32)
    grown, plain = by_layer(encoder, passage), by_layer(Encoder(encoder.backbone), passage)
    differ = [(a[: len(b)] - b).abs().amax(1) > 1e-4 for a, b in zip(grown, plain, strict=True)]
    assert differ[1].nonzero().flatten().tolist() == list(passage.links[0].tokens)
    assert differ[2].all()
    assert not list(encoder.injection.parameters())


def test_k_bert_equals_the_papers_spliced_sentence(study):
    own = study(SentenceTree, facts=[("Ada Moss", "lives_in", "Lima")])
    ids = own.backbone.inputs(["the Ada Moss lives in Lima likes tea"], 32)
    visible = torch.ones(10, 10, dtype=torch.bool)
    for outside in (0, 1, 7, 8, 9):
        visible[outside, 4:7] = visible[4:7, outside] = False
    wanted = own.backbone.network.base_model(
        torch.tensor(ids),
        visible[None, None],
        position_ids=torch.tensor([[0, 1, 2, 3, 4, 5, 6, 4, 5, 6]]),
    )[0][0, [0, 1, 2, 3, 7, 8, 9]]
    assert own.encoder([own.encoder.annotator("the Ada Moss likes tea", 32)])[0].allclose(
        wanted, atol=1e-5
    )


def test_k_bert_with_an_empty_graph_is_bert(study):
    own = study()
    encoder = Encoder(
        own.backbone, SentenceTree(own.backbone, replace(own.graph, facts=own.graph.facts[:0]))
    )
    passages = [encoder.annotator(SENTENCE, 32)]
    assert passages[0].links
    assert encoder(passages).allclose(own.encoder(passages), atol=1e-5)


def test_k_bert_refuses_a_model_with_relative_positions(study, tmp_path):
    with pytest.raises(SettingError, match="position and view"):
        study(SentenceTree, folder=save_piece_backbone(tmp_path, "MPNet"))
