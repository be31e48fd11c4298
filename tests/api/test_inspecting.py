from hypothesis import given
from hypothesis import strategies as st

import tercet
from tercet.data.mirrors import find_reversals
from tests.graphs import facts, random_facts, tsv


def test_duplicates_twins_and_degrees():
    rows = facts("Café r C++; cafe r C; new_york r 1.5; New-York r 15; cafe r C; C r C")
    summary = tercet.inspect(rows)
    assert summary["duplicates"] == {"rows": 1, "examples": [("cafe", "r", "C")]}
    assert summary["near_twins"]["examples"] == [["Café", "cafe"], ["New-York", "new_york"]]
    degree = summary["degree"]
    assert (summary["self_loops"], degree["once"], degree["max"]) == (1, 7, 3)
    assert next(iter(degree["hubs"])) == "C"


@given(st.integers(0, 1000))
def test_reversals_equal_brute_force(seed):
    graph = tercet.read(random_facts(70, entities=6, relations=3, seed=seed))
    known, wanted = {*map(tuple, graph.ids.tolist())}, set()
    for relation in range(3):
        own = [(h, t) for h, r, t in known if r == relation and h != t]
        for reverse in range(3):
            count = sum((t, reverse, h) in known for h, t in own)
            if count >= max(3, len(own) / 2):
                wanted.add((relation, reverse, count / len(own)))
    assert set(find_reversals(graph.ids, 3)) == wanted


def test_symmetry_inverses_and_leakage(write, tmp_path):
    train = [
        (f"{a}{n}", r, f"{b}{n}") for n in range(4) for a, r, b in ("awb", "bwa", "apc", "cka")
    ]
    write(tsv(train + facts("x w y; x p z")), "train.tsv")
    write(tsv(facts("a0 w a1")), "valid.tsv")
    write(tsv(facts("a0 w b0; y w x; z k x; a0 w a1; a0 k b0; new w x")), "test.tsv")
    summary = tercet.inspect(tmp_path)
    assert summary["symmetric"] == [{"relation": "w", "share": 8 / 9}]
    assert [tuple(row.values()) for row in summary["inverse"]] == [("k", "p", 1), ("p", "k", 0.8)]
    assert summary["splits"]["test"]["leakage"] == {
        "in_train": 1,
        "mirror_in_train": 2,
        "inverse_in_train": 1,
        "pair_in_train": 4,
        "in_valid": 1,
    }
