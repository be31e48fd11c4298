"""A small graph whose descriptions give its facts away, and tiny backbones to read them."""

import numpy as np
import torch

TRADES = ["baker", "pilot", "nurse", "judge", "miner", "actor"]
TOWNS = ["paris", "tokyo", "cairo", "quito", "perth"]
FILLERS = ["a", "the", "who", "in", "kind", "tall", "quiet", "works", "as", "lives", "place", "job"]


def described_people(count=150, seed=0):
    """Facts and descriptions. A person's two facts are independent, so only text can tell them."""
    random, rows = np.random.default_rng(seed), []
    descriptions = dict.fromkeys(TRADES, "a job") | dict.fromkeys(TOWNS, "a place")
    for person in (f"p{number}" for number in range(count)):
        trade, town, mood = (str(random.choice(part)) for part in (TRADES, TOWNS, FILLERS[4:7]))
        rows += [(person, "works_as", trade), (person, "lives_in", town)]
        descriptions[person] = f"a {mood} {trade} in {town}"
    return rows, descriptions


MARKS = {name: f"[{name.upper()}]" for name in ("cls", "pad", "sep", "unk", "mask")}


def save_backbone(folder, family="Bert", head=False, seed=0, splitter=None, layers=1):
    """With random weights. Without a `splitter`, it has a token for each word above."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    if splitter is None:
        words = [*MARKS.values(), ":", *TRADES, *TOWNS, *FILLERS]
        splitter = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
        splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    special = {f"{name}_token": mark for name, mark in MARKS.items()}
    transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, **special).save_pretrained(
        folder
    )
    inner = "hidden_dim" if family == "DistilBert" else "intermediate_size"
    config = getattr(transformers, f"{family}Config")(
        vocab_size=splitter.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=layers,
        num_attention_heads=2,
        max_position_embeddings=40,
        pad_token_id=1,
        initializer_range=0.1,
        **{inner: 256},
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = getattr(transformers, family + ("ForMaskedLM" if head else "Model"))(config)
    # In place of pretraining: words outweigh positions, and attention passes them on.
    for name, weights in network.named_parameters():
        if "position_embeddings" in name or "token_type" in name:
            weights.data /= 10
        if name.endswith(("value.weight", "attention.output.dense.weight")):
            weights.data += 3 / layers**1.5 * torch.eye(32)
    network.save_pretrained(folder)
    return str(folder)
