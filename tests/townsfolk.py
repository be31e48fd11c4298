"""People with a trade and a town, prose about them, and a tiny backbone with word pieces."""

import numpy as np
import pandas as pd

from tests.texts import MARKS, save_backbone

FIRST = ["Ada", "Ben", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hal", "Ida", "Jo", "Kit", "Lou"]
LAST = ["Moss", "Nash", "Oak", "Pike", "Quill", "Reed", "Stone", "Tate", "Usher", "Vale"]
PEOPLE = [f"{first} {last}" for first in FIRST for last in LAST]
TRADES = ["baker", "miner", "pilot", "judge"]
TOWNS = ["Lima", "Oslo", "Rome", "New York"]
CHINESE = "哈尔滨是黑龙江的省会我们喜欢冰雪文化很美大在有人多"

_PIECES = (
    "a the in is as of lives works visited once met and she has likes tall quiet kind green tea "
    "bak min ##er ##ly ##ness pilot judge lima oslo rome new york however so . , : @ # 。"
)


def townsfolk_facts():
    """Nothing but the graph, or a sentence, tells a person's trade and town."""
    random = np.random.default_rng(0)
    return [
        (person, relation, str(random.choice(ends)))
        for person in PEOPLE
        for relation, ends in (("works_as", TRADES), ("lives_in", TOWNS))
    ]


def tails(relation):
    return {head: tail for head, own, tail in townsfolk_facts() if own == relation}


def townsfolk_prose():
    """A line for each person. The town visited is never the one lived in."""
    trades, towns = tails("works_as"), tails("lives_in")
    return [
        f"{person} works as a {trades[person]}. She lives in {towns[person]}. {person} once "
        f"visited {TOWNS[(TOWNS.index(towns[person]) + 1 + n % 3) % 4]}. She quietly likes green "
        "tea and kindness."
        for n, person in enumerate(PEOPLE)
    ]


def townsfolk_vectors():
    """What a link model would learn: a person's vector holds their trade and town."""
    labels = [*PEOPLE, *TRADES, *TOWNS]
    frame = pd.DataFrame(0.0, labels, [*TRADES, *TOWNS])
    for head, _, tail in townsfolk_facts():
        frame.loc[head, tail], frame.loc[tail, tail] = 1, -1
    return frame


def save_piece_backbone(folder, family="Bert", layers=3):
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    words = [*MARKS.values(), *_PIECES.split(), *map(str.lower, FIRST + LAST), *CHINESE]
    splitter = Tokenizer(
        models.WordPiece({w: n for n, w in enumerate(dict.fromkeys(words))}, unk_token="[UNK]")
    )
    splitter.normalizer = normalizers.BertNormalizer()
    splitter.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return save_backbone(folder, family, True, splitter=splitter, layers=layers)
