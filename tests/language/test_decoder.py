import pytest
import torch
import transformers

import tercet
from tercet.language import decoder as decoding
from tercet.language.adapters import Adapter
from tercet.language.checkpoint import Checkpoint
from tercet.language.decoder import Decoder
from tests.films import save_causal_model

CPU = torch.device("cpu")


@pytest.fixture(scope="module", params=["Llama", "GPT2"])
def pair(request, tmp_path_factory):
    """In float32, beside the library's own model."""
    folder = save_causal_model(tmp_path_factory.mktemp("causal"), request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "is_faster_in_eight_bits", lambda device: False)
        decoder = Decoder(Checkpoint.find(folder), CPU)
    return decoder, transformers.AutoModelForCausalLM.from_pretrained(folder).eval()


def test_reading_on_from_a_shared_prefix_equals_reading_each_text_whole(pair):
    decoder, plain = pair
    starts, rests = decoder.split(["a long opening", "hi"]), decoder.split(["x", "and more", "yz"])
    prefix = decoder.read(starts)
    for _ in range(2):
        states = decoder.read(rests, prefix.take([1, 0, 1])).states[:, -1]
        for state, start, rest in zip(states, (1, 0, 1), rests, strict=True):
            wanted = plain(torch.tensor([starts[start] + rest])).logits[0, -1]
            assert torch.allclose(decoder.head @ state, wanted, atol=1e-4)


def test_greedy_writing_equals_the_librarys(pair):
    decoder, plain = pair
    prompts = decoder.split(["one", "a second one", "3"])
    wanted = [
        plain.generate(torch.tensor([p]), max_new_tokens=8, eos_token_id=-1, pad_token_id=0)[
            0, len(p) :
        ].tolist()
        for p in prompts
    ]
    stop = wanted[0][3]
    cut = [tokens[: tokens.index(stop)] if stop in tokens else tokens for tokens in wanted]
    assert [one.tokens for one in decoder.write(decoder.read(prompts), 8, {stop})] == cut


def test_the_loss_is_on_the_targets_alone(pair):
    decoder, plain = pair
    prompt, target = decoder.split(["ask me", "so"])
    wanted = plain(
        torch.tensor([prompt + target]), labels=torch.tensor([[-100] * len(prompt) + target])
    )
    assert float(decoder.loss([prompt], [target])) == pytest.approx(wanted.loss.item(), abs=1e-4)


def test_an_adapter_acts_only_while_it_is_on(pair):
    decoder, rows = pair[0], pair[0].split(["some text"])
    adapter, before = Adapter.for_layers(decoder.layers[-3:]), decoder.read(rows).states
    with decoder.using(adapter):
        assert torch.allclose(decoder.read(rows).states, before)
        adapter.ups[-1].data.normal_()
        assert not torch.allclose(decoder.read(rows).states, before)
    assert torch.equal(decoder.read(rows).states, before)


def test_a_special_token_in_text_stays_text(pair):
    assert pair[0].end not in pair[0].split(["a <end> b"])[0]


def test_an_encoder_is_refused(backbone):
    with pytest.raises(tercet.SettingError, match="causal"):
        Decoder(Checkpoint.find(backbone), CPU)
