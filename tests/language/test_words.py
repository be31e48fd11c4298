import numpy as np
import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close

import tercet
from tercet.data.texts import TextInputs, Texts
from tercet.graphs.shallow.embedding import ShallowPlan
from tercet.language.lexicon import Lexicon, TextSkipGram
from tercet.language.word_encoders import Passages, WordEncoder

CPU = torch.device("cpu")


def test_no_window_spans_two_texts():
    owners = torch.arange(300).repeat_interleave(7)
    words, plan = torch.arange(len(owners)), ShallowPlan(dim=2, length=16, window=3, walks=1)
    rows = torch.cat(list(TextSkipGram(words, owners, torch.ones(len(words)), plan).sequences(8)))
    assert (rows >= 0).sum() > 0.95 * len(words)
    for gap in (1, 2, 3):
        first, second = rows[:, :-gap], rows[:, gap:]
        are_words = (first >= 0) & (second >= 0)
        assert torch.equal(owners[first[are_words]], owners[second[are_words]])


def test_word2vec_brings_together_words_of_one_topic():
    random = np.random.default_rng(0)
    corpus = [" ".join(f"t{n % 20}w{w}" for w in random.integers(10, size=8)) for n in range(600)]
    lexicon = Lexicon.of(TextInputs(Texts([], [], [], []), corpus=corpus), 0, CPU, False)
    topics = np.array([word.partition("w")[0] for word in lexicon.words])
    nearest = (lexicon.vectors @ lexicon.vectors.T).fill_diagonal_(-1).argmax(1)
    assert (topics[nearest] == topics).mean() > 0.95


@pytest.mark.parametrize("style", ["bow", "lstm", "attention"])
def test_encoders_equal_the_formula_on_each_text_alone(style):
    torch.manual_seed(0)
    encoder, table = WordEncoder(style, 6, 4, relations=2), torch.randn(9, 6)
    texts = [[3, 1, 4, 1, 5], [], [2], [6, 5, 3]]
    for weights in encoder.parameters():
        weights.data.normal_()

    def literal(text):
        states = table[text]
        if style != "bow":
            ahead, back = encoder.ahead(states)[0], encoder.back(states.flip(0))[0].flip(0)
            states = states + encoder.blend * torch.cat([ahead, back], 1)
        logits = torch.zeros(len(text))
        if style == "attention":
            logits = torch.tanh(encoder.keys(states) + encoder.relation_queries[1]) @ encoder.focus
        return normalize(encoder.out(logits.softmax(0) @ states), dim=0)

    words = Passages(
        torch.tensor([w for text in texts for w in text]), torch.tensor([0, 5, 5, 6, 9])
    )
    found = encoder.pool(
        encoder.states(words.take(torch.tensor([3, 1, 0, 2])), table.__getitem__), 1
    )
    wanted = torch.stack([literal(texts[3]), torch.zeros(4), literal(texts[0]), literal(texts[2])])
    assert_close(found, wanted)
    weights = list(encoder.parameters())
    slopes = (torch.autograd.grad(vectors[:, 0].sum(), weights) for vectors in (found, wanted))
    assert_close(*slopes, atol=1e-4, rtol=1e-3)


def test_own_vectors_are_found_by_label_by_name_and_by_word():
    """Nothing but an entity's vector tells which of the two sides it is on."""
    random, rows, vectors = np.random.default_rng(0), [], {"left": [0, 1, 0], "right": [0, 0, 1]}
    for number in range(80):
        rows.append((f"x_{number}", "is", ("left", "right")[number % 2]))
        vectors[f"X {number}"] = [(-1) ** number, *(0.1 * random.normal(size=2))]
    vectors |= {"new_york": [1, 0, 0], "york": [-1, 0, 0]}
    model = tercet.train(rows, "word2vec", word_vectors=vectors, dim=8, epochs=8, device="cpu")
    for name, side in (("New York", "left"), ("old york", "right")):
        assert model.predict(name, "is", description="", top=1)["tail"][0] == side
