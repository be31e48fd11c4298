import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercet
from tercet.data.split import choose_held_out, part_mirrors
from tests.graphs import facts, random_facts, tsv


@given(st.integers(0, 1000), st.floats(0.02, 0.95))
def test_a_split_loses_nothing_keeps_every_name_and_ignores_row_order(seed, share):
    rows = random_facts(120, entities=40, relations=5, seed=seed)
    kept, held = map(set, tercet.read(rows).split(share, seed))
    assert sorted([*kept, *held]) == rows
    assert {name for fact in held for name in fact} <= {name for fact in kept for name in fact}
    assert not any(fact[::-1] in kept for fact in held)
    assert 0 < len(held) <= round(share * len(rows)) + 1
    random.Random(seed).shuffle(rows)
    assert set(tercet.read(rows).split(share, seed)[1]) == held


def test_the_seed_chooses_the_facts_and_the_share_their_number():
    graph = tercet.read(random_facts(2000, entities=100, relations=5))
    first, second = (set(graph.split(0.25, seed)[1]) for seed in (0, 1))
    assert first != second
    assert len(first) == pytest.approx(len(graph) / 4, abs=1.5)


def test_a_fact_and_its_mirror_leave_together():
    graph = tercet.read((a, "binds", b) for a, b in itertools.permutations("abcd", 2))
    kept, held = graph.split(1 / 6)
    assert len(kept) == 10
    assert {fact[::-1] for fact in held} == set(held)


def test_a_graph_too_sparse_to_split_says_so():
    graph = tercet.read(facts("u1 owns v1; u2 owns v2; u3 owns v3; u4 owns v4"))
    with pytest.raises(tercet.DataError, match=r"No fact can be held out.*--holdout 0"):
        graph.split(0.25)


def test_some_mirror_pairs_are_parted_and_marked():
    pairs = [(f"a{i}", "knows", f"b{j}") for i in range(20) for j in range(20)]
    ids = tercet.read(pairs + [row[::-1] for row in pairs]).ids
    together = choose_held_out(ids, 0.25, seed=0)
    is_held, is_lone = part_mirrors(ids, together, seed=0)
    kept = {*map(tuple, ids[~is_held])}
    assert not (is_held & ~together).any()
    assert [tuple(fact[::-1]) in kept for fact in ids[is_held]] == list(is_lone[is_held])
    assert 30 < is_lone.sum() < 70


@pytest.mark.parametrize("seed", range(5))
def test_one_relation_alone(seed):
    treats = [(f"d{i}", "treats", f"s{j}") for i in range(3) for j in range(3)]
    groups = [(f"{kind}{n}", "in_group", kind) for kind in "ds" for n in range(3)]
    graph = tercet.split(treats + groups, valid=0, test=1 / 3, relation="treats", seed=seed)
    assert [relation for _, relation, _ in graph.test] == ["treats"] * 3
    assert {*graph, *graph.test} == {*treats, *groups}


def test_a_fact_and_its_inverse_leave_together():
    rows = [(f"a{i}", "parent", f"b{j}") for i in range(6) for j in range(6)]
    _, held = tercet.read(rows + [(t, "child", h) for h, _, t in rows]).split(0.3)
    parents, children = (
        {f[::way] for f in held if f[1] == r} for r, way in (("parent", 2), ("child", -2))
    )
    assert parents == children != set()


@pytest.mark.parametrize(
    ("name", "suffix"), [("e{}", ".tsv"), ("# e{}", ".tsv"), ("e\t{}", ".parquet")]
)
def test_the_files_read_back_whole(name, suffix, tmp_path):
    rows = [(name.format(h), r, name.format(t)) for h, r, t in random_facts(200, 20, 2)]
    graph, back = tercet.split(rows, tmp_path / "splits"), tercet.read(tmp_path / "splits")
    assert {path.suffix for path in (tmp_path / "splits").iterdir()} == {suffix}
    assert sorted([*back, *back.valid, *back.test]) == sorted(rows)
    assert list(back.test) == list(graph.test)
    with pytest.raises(tercet.DataError, match="new or empty folder"):
        tercet.split(rows, tmp_path / "splits")


def test_weights_and_false_rows_survive_a_split(write, tmp_path):
    rows = [(*fact, str(n), "1") for n, fact in enumerate(random_facts(100, 12, 2))]
    path = write(tsv([("h", "r", "t", "weight", "label"), *rows, ("x", "r0", "y", "1", "-1")]))
    tercet.split(path, tmp_path / "splits")
    back = tercet.read(tmp_path / "splits")
    weights = {
        f: w for g in (back, back.valid, back.test) for f, w in zip(g, g.weights, strict=True)
    }
    assert weights == {row[:3]: float(row[3]) for row in rows}
    assert list(back.false) == [("x", "r0", "y")]
