"""A small graph of films, questions about it, and a tiny causal model."""

import numpy as np
import torch

PEOPLE = [f"{a} {b}" for a in ("Ada", "Ben", "Cleo", "Dev", "Eli") for b in ("Moss", "Nash", "Oak")]
FILMS = [
    f"{a} {b}"
    for a in ("Red", "Cold", "Last", "Wild", "Lost")
    for b in ("Sun", "Road", "Tide", "Hill")
]
MARKUP = "<script>hacked=1</script><img src=x onerror=hacked=1>"
CITIES, GENRES = ["Lima", "Oslo", "Rome"], ["comedy", "drama"]


def film_facts():
    random, rows = np.random.default_rng(0), []
    for number, film in enumerate(FILMS):
        rows += [(film, "directed_by", PEOPLE[number % 5]), (film, "has_genre", GENRES[number % 2])]
        rows += [(film, "starred_actors", str(p)) for p in random.choice(PEOPLE[5:], 2, False)]
        rows.append((film, "release_year", str(1990 + number % 7)))
    rows += [(person, "born_in", CITIES[n % 3]) for n, person in enumerate(PEOPLE)]
    return [*rows, ("Ada Moss", "age", "35"), ("Ben Moss", "age", "61")]


def ends(facts, start, *steps):
    """By brute force. A step that opens with ~ runs backwards, and the start is never passed."""
    here = {start}
    for step in steps:
        pairs = [(t, h) if step[0] == "~" else (h, t) for h, r, t in facts if r == step.lstrip("~")]
        here = {b for a, b in pairs if a in here} - {start}
    return here


# No word of these is in a relation's name.
WORDINGS = {
    "who helmed {}": ["directed_by"],
    "who is on screen in {}": ["starred_actors"],
    "where does the maker of {} hail from": ["directed_by", "born_in"],
    "which pictures have the maker of {}": ["directed_by", "~directed_by"],
    "when did the other pictures by the maker of {} open": [
        *("directed_by", "~directed_by", "release_year")
    ],
}


def film_questions(films):
    facts = film_facts()
    return [
        (wording.format(film), sorted(ends(facts, film, *steps)))
        for wording, steps in WORDINGS.items()
        for film in films
    ]


def save_causal_model(folder, family="Llama"):
    """With random weights and a token for each byte. The Llama has a chat template."""
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    marks = ["<end>", "<start>"]
    symbols = [*marks, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    splitter = Tokenizer(models.BPE({symbol: n for n, symbol in enumerate(symbols)}, []))
    splitter.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    splitter.decoder = decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, eos_token=marks[0], bos_token=marks[1]
    )
    if family == "Llama":
        tokenizer.chat_template = (
            "{% for m in messages %}<start>{{ m.role[0] }}{{ m.content }}<end>{% endfor %}"
            "{% if add_generation_prompt %}<start>a{% endif %}"
        )
    tokenizer.save_pretrained(folder)
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(symbols),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=1024,
        initializer_range=0.1,
        bos_token_id=1,
        eos_token_id=0,
        **({"intermediate_size": 64} if family == "Llama" else {}),
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)
