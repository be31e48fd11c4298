from itertools import pairwise

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import tercet

COUNT = 200
FACTS = np.random.default_rng(0).integers([COUNT, 5, COUNT], size=(1200, 3))
# Each graph lacks facts that the other has, and they share no name.
LEFT = [(f"a{h}", f"r{r}", f"a{t}") for h, r, t in FACTS[:1050]]
RIGHT = [(f"b{COUNT - h}", f"s{5 - r}", f"b{COUNT - t}") for h, r, t in FACTS[150:]]
PAIRS = [(f"a{n}", f"b{COUNT - n}") for n in range(COUNT)]


def test_two_graphs_are_matched_from_a_few_pairs():
    found = tercet.align(LEFT, RIGHT, PAIRS[:40], test=PAIRS[30:])
    matches = set(zip(found.matches["left"], found.matches["right"], strict=True))
    assert len(matches) == 160
    assert found.training["overlap"] == 10
    assert found.training["test"]["hits_at_1"] == len(matches & set(PAIRS)) / 160 > 0.95


def test_pairs_to_measure_on_teach_nothing(write):
    wrong = [(left, right) for (left, _), (_, right) in pairwise(PAIRS[40:])]
    swapped = write(
        "English,French\n" + "".join(f"{b},{a}\n" for a, b in PAIRS[39::-1]), "pairs.csv"
    )
    first, second = (
        tercet.align(LEFT, RIGHT, PAIRS[:40]),
        tercet.align(LEFT, RIGHT, swapped, test=wrong),
    )
    assert_frame_equal(first.matches, second.matches)
    assert second.training["test"]["hits_at_1"] < 0.05
    assert tercet.align(LEFT, RIGHT, wrong, holdout=0.3).training["held_out"]["hits_at_1"] < 0.1


def test_duplicates_come_first():
    twins = [(f"twin of {h}", r, t) for h, r, t in LEFT if h in ("a2", "a3")]
    twins += [(h, r, f"twin of {t}") for h, r, t in LEFT if t in ("a2", "a3")][::2]
    best = tercet.align(LEFT + twins).matches[:2]
    assert set(zip(best["left"], best["right"], strict=True)) == {
        (f"a{n}", f"twin of a{n}") for n in (2, 3)
    }


def test_spelling_settles_what_the_facts_leave_open():
    people = ["Ann Lee", "John Smith", "Bo Chen", "Eve Ito", "jon_smith"]
    facts = LEFT + [(name, "r0", "a0") for name in people]
    named = tercet.align(facts, spelling=True).matches.query("left in @people and right in @people")
    assert named.iloc[0].tolist()[:2] == ["John Smith", "jon_smith"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LEFT, RIGHT), "--pairs"),
        ((LEFT, None, PAIRS), "two graphs"),
        ((LEFT, LEFT, PAIRS), "pairs no entity"),
    ],
)
def test_what_is_lacking_is_named(arguments, message):
    with pytest.raises(tercet.TercetError, match=message):
        tercet.align(*arguments)
