import sys

import numpy as np
import pytest
import torch
import transformers
from torch.testing import assert_close

import tercet
from tercet.language import backbone as backbones
from tercet.language.backbone import Backbone, EightBitLinear
from tercet.language.checkpoint import MASKED_MODEL, SENTENCE_MODEL, Checkpoint
from tercet.language.frozen import FrozenEncoder
from tercet.language.masking import IGNORED, mask_tokens
from tests.texts import save_backbone

CPU = torch.device("cpu")
TEXTS = ["a tall baker in paris", "", "pilot", "東京 [SEP] nurse", "the judge " * 5000, "miner"]


@pytest.mark.parametrize("family", ["Bert", "DistilBert", "Roberta"])
def test_vectors_are_each_texts_own_mean_output(tmp_path, family):
    folder = save_backbone(tmp_path, family)
    model = Backbone.load(Checkpoint.find(folder), CPU)
    inputs = model.inputs(TEXTS, 1000)
    assert [len(tokens) for tokens in inputs] == [7, 2, 3, 7, 38, 3]
    assert inputs[3].count(model.marks.stop) == 1
    plain = transformers.AutoModel.from_pretrained(folder)
    wanted = torch.cat([plain(torch.tensor([tokens]))[0].mean(1) for tokens in inputs])
    assert_close(model.means(inputs), wanted)
    assert_close(model.vectors(inputs), wanted)
    restored = Backbone.restored(model.state())
    assert_close(restored.vectors(restored.inputs(TEXTS, 1000)), wanted)


def test_eight_bits_change_vectors_little_and_leave_the_original(backbone, monkeypatch):
    monkeypatch.setattr(backbones, "is_faster_in_eight_bits", lambda device: True)
    model = Backbone.load(Checkpoint.find(backbone), CPU)
    inputs, quick = model.inputs(TEXTS, 16), model.for_reading()
    assert any(isinstance(layer, EightBitLinear) for layer in quick.network.modules())
    exact, rounded = model.vectors(inputs), quick.vectors(inputs)
    assert not torch.equal(exact, rounded)
    assert torch.cosine_similarity(exact, rounded).min() > 0.999
    assert_close(quick.vectors(inputs[2:3])[0], rounded[2])


def test_each_text_is_encoded_once_for_each_backbone(tmp_path, monkeypatch):
    read, real = [], Backbone.read
    monkeypatch.setattr(Backbone, "read", lambda me, rows: read.extend(rows) or real(me, rows))
    monkeypatch.setenv("TERCET_CACHE", str(tmp_path / "cache"))

    def encode(texts, most=16):
        read.clear()
        return FrozenEncoder(Checkpoint.find(str(tmp_path / "b")), most, CPU).encode(texts)

    save_backbone(tmp_path / "b")
    first = encode(TEXTS + TEXTS)
    assert len(read) == len(TEXTS)
    assert torch.equal(encode([*TEXTS[::-1], "actor"])[:-1], first[:6].flip(0))
    assert len(read) == 1
    assert not torch.equal(encode(TEXTS, most=4), first[:6])
    save_backbone(tmp_path / "b", seed=1)
    assert not torch.equal(encode(TEXTS), first[:6])
    assert not any(b"baker" in file.read_bytes() for file in (tmp_path / "cache/texts").iterdir())


def test_encoding_goes_on_without_a_cache(backbone, write, monkeypatch, caplog):
    wanted = FrozenEncoder(Checkpoint.find(backbone), 16, CPU).encode(TEXTS)
    monkeypatch.setenv("TERCET_CACHE", str(write("a file, and no folder")))
    assert torch.equal(FrozenEncoder(Checkpoint.find(backbone), 16, CPU).encode(TEXTS), wanted)
    assert caplog.text.count("cannot be used") == 1


def test_what_is_missing_gets_one_line(tmp_path, backbone, monkeypatch):
    def complaint(name):
        with pytest.raises(tercet.TercetError) as fault:
            Backbone.load(Checkpoint.find(str(name)), CPU)
        assert "\n" not in str(fault.value)
        return str(fault.value)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "Check the name and the connection" in complaint("nobody/nothing")
    assert "There is no folder" in complaint("./models/mine")
    assert "lacks config.json or the weights" in complaint(tmp_path)
    save_backbone(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(
        config.read_text().replace('"num_hidden_layers": 1', '"num_hidden_layers": 2')
    )
    assert "lacks some weights" in complaint(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut off")
    assert "cannot be loaded" in complaint(tmp_path)
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "pip install 'tercet[text]'" in complaint(backbone)


def test_masking_follows_berts_shares(backbone):
    model = Backbone.load(Checkpoint.find(backbone), CPU)
    inputs = model.inputs(["a tall baker in paris " * 6, "pilot"] * 1500, 40)
    ids, is_token = model.padded(inputs)
    shown, _, labels = mask_tokens(model, inputs, np.random.default_rng(0))
    is_word, is_chosen = is_token & (ids > model.marks.mask), labels != IGNORED
    assert not (is_chosen & ~is_word).any()
    assert torch.equal(labels[is_chosen], ids[is_chosen])
    assert torch.equal(shown[~is_chosen], ids[~is_chosen])
    shares = is_chosen[is_word], shown[is_chosen] == model.marks.mask, (shown == ids)[is_chosen]
    assert [float(s.float().mean()) for s in shares] == pytest.approx([0.15, 0.8, 0.1], abs=0.015)


def real(name):
    try:
        return Checkpoint.find(name)
    except tercet.SettingError as fault:
        pytest.skip(str(fault))


def test_the_real_backbone_agrees_with_transformers_own_pipeline():
    texts = [
        "A dog barks.",
        "Der Hund bellt, 犬が吠える",
        "The puppy is barking.",
        "Interest rates rose.",
    ]
    found = FrozenEncoder(real(SENTENCE_MODEL), 128, CPU).encode(texts).float()
    plain = transformers.pipeline("feature-extraction", str(real(SENTENCE_MODEL).folder))
    wanted = torch.cat([torch.tensor(plain(text)).mean(1) for text in texts])
    assert torch.cosine_similarity(found, wanted).min() > 0.99
    assert found[0] @ found[2] > 0.6 > 0.2 > found[0] @ found[3]


@pytest.mark.parametrize(("name", "is_trained"), [(SENTENCE_MODEL, False), (MASKED_MODEL, True)])
def test_a_trained_head_is_told_from_a_new_one(name, is_trained):
    assert Backbone.load_with_head(real(name), CPU)[1] == is_trained
