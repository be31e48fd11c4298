"""Each format is written by its own library, or as its makers document it."""

import gzip
import json

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

import tercet
from tercet import DataError
from tests.graphs import facts

CLEAN = facts("007 eats leaf; bee eats café; cow likes 007")
FRAME = pd.DataFrame(CLEAN, columns=["Subject", "Predicate", "Object"]).iloc[:, [2, 0, 1]]
EDGES = facts("1 linked_to 2; 2 linked_to 3; 3 linked_to 1")


def network(kind=nx.DiGraph, key="relation"):
    return kind([(head, tail, {key: relation}) for head, relation, tail in CLEAN])


WRITERS = {
    "f.parquet": lambda path: FRAME.set_axis([5, 3, 9]).to_parquet(path),
    "polars.parquet": lambda path: pl.from_pandas(FRAME).write_parquet(path),
    "category.PARQUET": lambda path: FRAME.astype("category").to_parquet(path),
    "f.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "indexed.xlsx": lambda path: FRAME.to_excel(path, startrow=3, startcol=2),
    "f.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "f.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "f.json": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "lists.ndjson": lambda path: path.write_text("\r\n".join(map(json.dumps, CLEAN))),
    "f.csv.bz2": lambda path: FRAME.to_csv(path),
    "f.graphml": lambda path: nx.write_graphml(network(nx.MultiDiGraph, "labelE"), path),
    "f.gexf": lambda path: nx.write_gexf(network(key="label"), path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_files_of_each_format(name, tmp_path):
    WRITERS[name](tmp_path / name)
    graph = tercet.read(tmp_path / name)
    assert (list(graph), graph.rows_read) == (CLEAN, 3)


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_off_file_is_an_error(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(DataError, match=name):
        tercet.read(path)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (":START_ID,role,:END_ID,:TYPE", "{h},x,{t},{r}"),
        ("who:START_ID(Life),source,what:END_ID(Life),:TYPE,weight:float", "{h},x,{t},{r},1"),
        ('"_id","_labels","type","_start","_end","_type"', ',,"x","{h}","{t}","{r}"'),
        ("~id,~from,~to,~label,type:String", "{n},{h},{t},{r},x"),
        ("id,outV,inV,label", "{n},{h},{t},{r}"),
        ("Source,Target,Type,Id,Label,timeset,Weight", "{h},{t},Directed,{n},{r},,1.0"),
        ("Source,Target,Type,Kind,Id,Label,Weight", "{h},{t},Directed,{r},{n},,1"),
    ],
)
def test_exports_of_neo4j_gremlin_and_gephi(header, row, write):
    lines = [row.format(h=h, r=r, t=t, n=n) for n, (h, r, t) in enumerate(CLEAN)]
    assert list(tercet.read(write("\n".join([header, *lines]), "edges.csv"))) == CLEAN


def test_neo4js_nodes_are_counted_and_left_out(write):
    table = write("_id,_labels,name,_start,_end,_type\n0,:A,x,,,\n1,:A,y,,,\n,,,0,1,R\n", "all.csv")
    ends = {"start": {"id": "0", "labels": ["A"]}, "end": {"id": "1", "labels": ["A"]}}
    rows = [{"type": "node", "id": n} for n in "01"]
    rows.append({"type": "relationship", "id": "0", "label": "R", **ends})
    for path in (table, write("\n".join(map(json.dumps, rows)), "all.json")):
        graph = tercet.read(path)
        assert (list(graph), graph.dropped) == ([("0", "R", "1")], {"node": 2})


@pytest.mark.parametrize(
    "text",
    [
        "1\t2\n2\t3\n3\t1\n",
        "1 2\n2 3\n3 1\n",
        "# Graph: from a to b\n# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t1",
        "% asym unweighted\n% 3 3 3\n1 2\n2 3\n3 1\n",
        "target,source\n2,1\n3,2\n1,3\n",
        "source,target,weight\n1,2,5\n2,3,1\n3,1,1\n",
        "Source,Target,Type,Id,Label,Weight\n1,2,Directed,0,,1\n2,3,Directed,1,,1\n3,1,Directed,2,,1",
    ],
)
def test_edge_lists(text, write):
    assert list(tercet.read(write(text, "edges.txt"))) == EDGES


def test_an_undirected_edge_holds_both_ways(write):
    both = facts("a linked_to b; b linked_to a")
    assert list(tercet.read(write("Source,Target,Type\na,b,Undirected\n"))) == both
    assert list(tercet.read(nx.Graph([("a", "b")]))) == both


def test_a_workbook_with_a_title_numbers_and_two_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "facts.xlsx"
    for row in (
        ["Our facts"],
        [],
        ["head", "relation", "tail"],
        [17, "r", 2.5],
        [],
        [1, "r", "=x"],
    ):
        book.active.append(row)
    book.active["C6"].data_type = "s"
    book.save(path)
    graph = tercet.read(path)
    assert (list(graph), graph.dropped) == (facts("1 r =x; 17 r 2.5"), {"title": 1, "empty": 2})
    book.create_sheet("Notes").append(["a", "r"])
    book.active.append([5, None, 6])
    book.save(path)
    with pytest.raises(DataError, match=r"'Notes'.*--sheet"):
        tercet.read(path)
    with pytest.raises(DataError, match=r"row 7.*relation is missing"):
        tercet.read(path, sheet="sheet")
    book.active["XFD1048576"] = "stray"
    book._sheets.pop()
    book.save(path)
    with pytest.raises(DataError, match="reaches cell XFD1048576"):
        tercet.read(path)


def test_a_bad_json_line_is_named(write):
    good = '{"h": "a", "r": "r", "t": "b"}\n\n'
    for bad, message in (("{oops", "not JSON"), ("7", "expected an"), ('{"h": 1}', "missing")):
        with pytest.raises(DataError, match=f"line 3.*{message}"):
            tercet.read(write(good + bad, "f.jsonl"))


def test_frames_and_graphs_of_other_libraries():
    from pykeen.triples import TriplesFactory

    keyed = nx.MultiDiGraph([(head, tail, relation, {}) for head, relation, tail in CLEAN])
    for source in (
        pl.from_pandas(FRAME),
        pl.from_pandas(FRAME).lazy(),
        pl.from_pandas(FRAME).cast(pl.Categorical),
        pl.DataFrame(CLEAN, orient="row"),
        pa.Table.from_pandas(FRAME),
        network(),
        network(nx.MultiDiGraph, "type"),
        keyed,
        TriplesFactory.from_labeled_triples(np.array(CLEAN), create_inverse_triples=True),
    ):
        assert list(tercet.read(source)) == CLEAN


def test_a_pykeen_data_set_keeps_its_splits():
    from pykeen.datasets import Nations

    graph = tercet.read(Nations())
    assert (len(graph), len(graph.valid), len(graph.test)) == (1592, 199, 201)


def test_pyg_graphs():
    from torch_geometric.data import Data, HeteroData

    index, kinds = torch.tensor([[1, 2, 3], [2, 3, 1]]), torch.tensor([0, 0, 7])
    assert list(tercet.read(index)) == list(tercet.read(Data(edge_index=index))) == EDGES
    typed = tercet.read(Data(edge_index=index, edge_type=kinds, edge_weight=kinds + 0.5))
    assert list(typed) == list(tercet.read((index, kinds))) == facts("1 0 2; 2 0 3; 3 7 1")
    assert typed.weights.tolist() == [0.5, 0.5, 7.5]
    mixed = HeteroData()
    mixed["author", "writes", "paper"].edge_index = torch.tensor([[0], [0]])
    assert list(tercet.read(mixed)) == facts("author:0 writes paper:0")


TURTLE = """@prefix : <http://x.org/> .
:ant :eats :leaf, [ :colour "green"@en ; :near _:pond ] ; :legs 6 ; :is <#small> .
"""


def test_turtle_with_literals_and_blank_nodes(write):
    path = write(gzip.compress(("\ufeff" + TURTLE).encode()), "zoo.ttl.gz")
    graph = tercet.read(path)
    short = {tuple(label.removeprefix("http://x.org/") for label in fact) for fact in graph}
    assert short == set(
        facts("ant eats leaf; ant eats _:zoo-1; _:zoo-1 near _:pond; ant is #small")
    )
    assert (graph.rows_read, graph.dropped) == (6, {"literal": 2})
    assert '"green"@en' in tercet.read(path, literals=True).entities


def test_bad_rdf_names_its_line(write):
    with pytest.raises(DataError, match="line 2: this is not N-Triples"):
        tercet.read(write("<a:a> <a:r> <a:b> .\n<a:a> <a:r> b .\n", "f.nt"))
    with pytest.raises(DataError, match="no facts"):
        tercet.train(write('<a:a> <a:r> "b" .\n', "f.nt"))
