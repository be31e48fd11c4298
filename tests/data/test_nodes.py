"""Reading nodes' features, classes and splits, and collections of graphs."""

from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

from tercet.data.nodes.classes import deal_by_class, hold_out
from tercet.data.nodes.collections import read_collection
from tercet.data.nodes.files import sources_of
from tercet.data.nodes.graph import read_node_graph
from tercet.data.nodes.scaling import Scaling
from tercet.data.reading import Reader
from tercet.errors import DataError
from tests.graphs_of_nodes import rings_and_stars

EDGES = [("a", "b"), ("b", "c"), ("c", "d")]
LABELS = {"a": "x", "b": "y", "c": "x", "lone": "y"}


def read(data=EDGES, kinds=None, **given):
    sources = sources_of(data, given)
    return read_node_graph(
        sources,
        Reader(),
        kinds,
        labelled="labels" in sources or (isinstance(data, Path) and data.is_dir()),
    )


def classes(graph):
    found = graph.classes
    return {
        (graph.items[int(found.items[row])], found.names[int(c)])
        for row, c in np.argwhere(found.marks)
    }


def features(graph):
    frame = pd.DataFrame(
        graph.features.matrix.toarray(), list(graph.nodes), graph.features.names.to_pylist()
    )
    return {key: value for key, value in frame.stack().dropna().items() if value}


@pytest.mark.parametrize(
    "text",
    [
        "a\tx\nb\ty\nc\tx\nlone\ty\n",
        "lone\ty\na\tx\nb\ty\nc\tx\n",
        "Node;Class\r\na;x\r\n\r\nb;y\r\nc;x\r\nlone;y\r\nd;\r\n",
        "My labels\n\nperson,label\na,x\nb,y\nc,x\nlone,y\n",
        "class,note,id\nx,,a\ny,old,b\nx,,c\ny,,lone\n",
        ",node,class\n0,a,x\n1,b,y\n2,c,x\n3,lone,y\n",
        "x a\ny b\nx c\ny lone\n",
    ],
)
def test_labels_as_people_save_them(write, text):
    graph = read(labels=write(text, "labels.txt"))
    assert classes(graph) == set(LABELS.items())
    assert list(graph.nodes) == ["a", "b", "c", "d", "lone"]


def test_numbers_categories_and_text(write):
    text = (
        "id;age;town;about\na;1,5;Rome;Red fox, quick\nb;;rome;a red hen\nc;3;Oslo;the fox again\n"
    )
    graph = read(features=write(text, "f.csv"))
    assert graph.features.kinds == {"age": "number", "town": "category", "about": "text"}
    ones = [
        "a town: rome",
        "b town: rome",
        "a about: red",
        "b about: red",
        "a about: fox",
        "c about: fox",
    ]
    assert features(graph) == {("a", "age"): 1.5, ("c", "age"): 3} | {
        tuple(o.split(" ", 1)): 1 for o in ones
    }


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *((text, 1200.5) for text in ("1,200.5", "1.200,50", "1 200,5", "1'200.5", "1.2005e3")),
        *((text, 1.2e6) for text in ("1,200,000", "1.200.000", "1\xa0200\xa0000")),
        *(("1.200", 1.2), ("0,125", 0.125), ("-3 000", -3000), ("1 200,125", 1200.125)),
    ],
)
def test_numbers_as_people_write_them(text, number):
    assert features(read(features={"a": text})) == {("a", "value"): number}


@pytest.mark.parametrize(
    "text", ["New York\nNew Delhi\na\n", "Cities\n\nid;size\nNew York;1\nNew Delhi;2\na;3\n"]
)
def test_a_list_or_a_table_of_nodes(write, text):
    assert list(read(nodes=write(text, "nodes.txt")).nodes) == ["New Delhi", "New York", *"abcd"]


def test_listed_features_and_a_matrix_agree(write):
    matrix, edges = np.array([[0, 2.0], [3, 4], *[[0, 0]] * 9, [5, 0]]), [(0, 1), (1, 11)]
    listed = read(edges, features=write("0\t1\t2\n1\t0\t3\n1\t1\t4\n11\t0\t5\n"))
    for given in (matrix, torch.tensor(matrix), torch.tensor(matrix).to_sparse()):
        assert features(read(edges, features=given)) == features(listed)
    assert features(listed)["11", "0"] == 5


def test_one_table_of_nodes_keeps_its_answers_out_of_the_features(write):
    rows = [f"n{n},{'xy'[n % 2]},{'test' if n > 9 else 'Train'},{n}" for n in range(14)]
    write("source,target\n" + "".join(f"n{n},n{n + 1}\n" for n in range(13)), "g/edges.csv")
    table = write("\n".join(["id,class,split,size", *rows]), "g/nodes.csv")
    graph = read(table.parent)
    assert graph.features.names.to_pylist() == ["size"]
    assert np.bincount(graph.classes.parts).tolist() == [10, 0, 4]
    copied = pd.read_csv(table).rename(columns={"class": "outcome", "split": "part"})
    assert read(table.parent, features=copied).features.names.to_pylist() == ["size"]


def test_objects_bring_their_lone_nodes():
    network = networkx.Graph(EDGES)
    network.add_node("lone")
    assert "lone" in read(network).nodes
    masks = {
        "train_mask": torch.tensor([True, True, False]),
        "test_mask": torch.tensor([False, False, True]),
    }
    graph = read(Data(torch.eye(3), torch.tensor([[0], [1]]), y=torch.tensor([1, 0, 1]), **masks))
    assert classes(graph) == {("0", "1"), ("1", "0"), ("2", "1")}
    assert graph.classes.parts.tolist() == [0, 0, 2]


def test_an_edge_list_may_start_with_nodes_that_occur_once(write):
    assert len(read(write("70\t71\n" + "".join(f"1\t{n}\n" for n in range(2, 20)))).edges) == 19


@pytest.mark.parametrize(
    ("role", "text", "message"),
    [
        ("split", "a\ttrain\nb\tholdout\n", "line 2: the split is 'holdout'"),
        ("split", "a\ttrain\nb\ttest\nb\ttrain\n", "'b' is in two splits"),
        ("labels", "p\tx\nq\ty\n", "says nothing of any node"),
        ("labels", "a\tRed\nb\tred\n", "letter case"),
        ("labels", "a\tx\nB\ty\n", "line 2: 'B' has no edge, and differs"),
        ("features", "a\t1,250\nb\t2,500\n", "line 1: '1,250' is in a column of numbers"),
        ("labels", "a\tx\nb\tx\n", "two classes"),
        ("labels", "a\tx\t1\nb\ty\t2\n", "Which column holds the class"),
        ("features", "id\tsize\na\t1\nb\t2\na\t3\n", "line 4: 'a' has a row already"),
        ("features", "a\tf\t1\na\tg\t1\na\tf\t2\n", "line 3: this feature has another value"),
        (
            "features",
            "a\t1\n" + "".join(f"n{n}\t2\n" for n in range(9)) + "b\tl2\n",
            "line 11: 'l2'",
        ),
    ],
)
def test_faults_are_named(write, role, text, message):
    with pytest.raises(DataError, match=message):
        read(**{"labels": LABELS, role: write(text)})


def test_whole_weights_without_a_header_are_not_taken_for_tails(write):
    with pytest.raises(DataError, match="--weight 3"):
        read(write("1 2 5\n2 3 1\n3 4 1\n4 1 5\n1 3 1\n"))


def test_scaling_carries_over_and_ignores_units():
    table = pd.DataFrame({"id": list("abcd"), "size": [1.0, 2, 4, None], "tag": list("uuvv")})
    scaling = Scaling.of(first := read(features=table).features)
    scaled = scaling.applied(first).toarray()
    sizes = np.array([1, 2, 4])
    assert scaled[:, 0] == pytest.approx([*(sizes - sizes.mean()) / sizes.std(), 0])
    grams = read(features=table.assign(size=table["size"] * 1e9 + 1e12)).features
    assert Scaling.of(grams).applied(grams).toarray() == pytest.approx(scaled)
    later = read([("c", "z")], first.kinds, features=table[2:3][["tag", "id", "size"]]).features
    assert scaling.applied(later).toarray() == pytest.approx(np.stack([scaled[2], np.zeros(3)]))


def test_held_out_items_and_folds_follow_the_classes():
    marks = np.eye(3, dtype=bool)[[0] * 60 + [1] * 20 + [2]]
    assert marks[hold_out(marks, 0.25, 0)].sum(0).tolist() == [15, 5, 0]
    folds = deal_by_class(marks, 4, 0)
    assert all(marks[folds == fold].sum(0)[:2].tolist() == [15, 5] for fold in range(4))


def collection(data, **given):
    return read_collection(data, given, Reader(), None, labelled=True)


def test_the_tu_format(tmp_path):
    graph = collection(rings_and_stars(tmp_path, 2))
    assert classes(graph) == {("1", "-1"), ("2", "1")}
    assert np.bincount(graph.graphs.pairs[:, 0]).tolist() == [5, 5]
    assert np.bincount(graph.edges[:, 0]).tolist() == [4, 1, 1, 1, 1, 2, 2, 2, 2, 2]


@pytest.mark.parametrize(
    ("part", "line", "message"),
    [
        ("A", "3, 11", "line 19.*from 1 to 10"),
        ("A", "1, 6", "different graphs"),
        ("node_labels", "1", "has 11 lines, and needs 10"),
    ],
)
def test_faults_in_the_tu_format(tmp_path, part, line, message):
    with (rings_and_stars(tmp_path, 2) / f"SHAPES_{part}.txt").open("a") as file:
        file.write(line)
    with pytest.raises(DataError, match=message):
        collection(tmp_path)


def test_collections_from_tables_and_objects():
    members = {"a": "g", "b": "g", "c": "h", "d": "h", "e": "h"}
    tables = collection([("a", "b"), ("c", "d")], graphs=members, labels={"g": "x", "h": "y"})
    assert classes(tables) == {("g", "x"), ("h", "y")}
    networks = collection([networkx.path_graph(2), networkx.empty_graph(3)], labels=["x", "y"])
    pygs = collection(
        [Data(torch.ones(n, 1), torch.tensor([[0], [1]]), y=torch.tensor([n])) for n in (2, 3)]
    )
    for graph in (tables, networks, pygs):
        assert graph.graphs.pairs[:, 0].tolist() == [0, 0, 1, 1, 1]
    assert pygs.edges[:, ::2].tolist() == [[0, 1], [2, 3]]
