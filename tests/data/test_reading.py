import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercet
from tercet import DataError
from tests.graphs import facts, team_facts, tsv

CLEAN = facts("ant eats leaf; bee eats pollen; cow eats leaf")
BODY = "ant,eats,leaf\nbee,eats,pollen\ncow,eats,leaf\n"
HEADER = "head,relation,tail\n"


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        (BODY, {}),
        (HEADER + BODY, {}),
        ("\ufeff" + HEADER + BODY, {}),
        ("\ufeff" + BODY, {}),
        ((HEADER + BODY).replace("\n", "\r\n"), {}),
        ((HEADER + BODY).replace("\n", "\r"), {}),
        ((HEADER + BODY).strip(), {}),
        *(((HEADER + BODY).replace(",", mark), {}) for mark in ["\t", ";", "|", " ", ", "]),
        ((HEADER + BODY).replace("\n", ",\n"), {}),
        ("SUBJECT,Predicate, Object\n" + BODY, {}),
        ("s,p,o\n" + BODY, {}),
        ("head,verb,tail\n" + BODY, {}),
        ("Target,Source,Type\nleaf,ant,eats\npollen,bee,eats\nleaf,cow,eats\n", {}),
        (",head,relation,tail\n0,ant,eats,leaf\n1,bee,eats,pollen\n2,cow,eats,leaf\n", {}),
        ("\n" + HEADER + "\n" + BODY + ",,\n  \n", {"empty": 4}),
        ("What animals eat\n\n" + HEADER + BODY, {"title": 1, "empty": 1}),
        ("What animals eat,,\n,,\n" + HEADER + BODY, {"title": 1, "empty": 1}),
        ("# exported today\n" + BODY + "# the end\n", {"title": 1, "comment": 1}),
        ("What animals eat\n" + BODY, {"title": 1}),
        ("# one, two, three\n" + BODY, {"comment": 1}),
        (BODY + "# ant,eats,pollen\n", {"comment": 1}),
        ("# head,relation,tail\n" + BODY, {}),
        ("ant   eats  leaf\n bee  eats  pollen \ncow   eats  leaf\n", {}),
        ('ant, "eats", leaf\nbee, "eats", pollen\ncow, "eats", leaf\n', {}),
        ("ant,eats,leaf\nbee,eats,pollen,\ncow,eats,leaf\n", {}),
        ("ant,eats,leaf,\nbee,eats,pollen\ncow,eats,leaf,\n", {}),
        (HEADER + BODY + HEADER + BODY, {"repeated header": 1, "duplicate": 3}),
        (BODY.replace("\n", ",1\n") + "ant,eats,cow,-1\n", {"labelled false": 1}),
        (BODY.replace("\n", ",TRUE\n") + "ant,eats,cow,False\n", {"labelled false": 1}),
        ("h,r,t,label\n" + BODY.replace("\n", ",1\n") + "ant,eats,yak,0\n", {"labelled false": 1}),
    ],
)
@pytest.mark.parametrize("name", ["facts.csv", "facts.txt.gz"])
def test_files_as_people_save_them(write, text, dropped, name):
    content = gzip.compress(text.encode()) if name.endswith(".gz") else text
    graph = tercet.read(write(content, name))
    assert list(graph) == CLEAN
    assert graph.dropped == dropped
    assert graph.rows_read == 3 + sum(dropped.values())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("900\tr\t17\n17\tr\t5000\n17\tr\n", r"facts.tsv, line 3: expected 3 .* found 2"),
        ("a\tr\tb\n\n\nb\tr\tc\td\nc\tr\ta\n", "line 4.*extra tab"),
        ("a\tr\tb\n\n \nb\t\tc\n", "line 4.*relation is missing"),
        (HEADER + "a,r,b\n2,4-D,inhibits,growth\nb,r,c\n", "line 3.*double quotes"),
        (HEADER + 'a,r,b\nb,r,"c\nc,r,d\nd,r,e\n', "line 3.*quote"),
        (HEADER + 'a,r,b\n"b,r,c\nc,r,d\nd,r,e\n', "line 3.*quote"),
        ("a\tr\tb\t0.5\nb\tr\tc\t0.9\n", "4 columns.*--columns"),
        ("a\tr\tb\t1\nb\tr\tc\t0\n", "4 columns.*--columns"),
        ("a\tr\tb\t-1\n" * 10 + "b\tr\tc\tmaybe\n", "line 11.*'maybe'"),
        ("a\tr\tb\t-1\n", "no true facts"),
        ("a\nb\n", "line 1: expected two or more values"),
        ("1 2 0.5\n2 3 1.5\n3 1 2\n", "--columns 1,2 --weight 3"),
        (tsv((f"e{n}", f"e{n + 1}", "r") for n in range(30)), "--columns 1,3,2"),
        (tsv(("r", f"e{n}", f"e{n + 1}") for n in range(30)), "--columns 2,1,3"),
        ("source,target,year\na,b,1999\n", r"\['a', 'b', '1999'\].*--columns 1,2 for an edge"),
        ("source,target,remarks\na,b,seen\n", "no column that is named as the relation"),
        ("relation,tail,weight\nr,b,1\n", "does not name both a head and a tail"),
        ("source,target,label\na,b,1\nb,c,0\nc,a,n/a\n", "line 4: the label is 'n/a'"),
        ("Doe, J;Roe, A\nRoe, A;Poe, E\n", "comma or semicolon"),
        ("head,relation,tail,weight\na,r,b,1\nb,r,c,-1\n", "line 3: the weight is '-1'"),
        ("head;relation;tail;weight\na;r;b;1,250\n", "line 2: the weight is '1,250'"),
        (":START_ID(Film),:END_ID(Actor),:TYPE\n1,1,CAST\n", "id spaces"),
        ("a,b;c,d;e\n", "comma or semicolon.*--separator"),
        ("drug\trelation\tdisease\n" + tsv(CLEAN), "line 1: is .* a header"),
        ("person\tlink\tplace\n" + tsv(team_facts()), "line 1: is .* a header"),
        ("Made in May, 2020, by us\n" + HEADER + BODY, "line 2.*looks like a header"),
        ("yak eats moss\n" + BODY, "line 1: expected 3"),
        ("a\tr\tb\nb\tr\tcafé\n".encode("cp1252"), "line 2.*--encoding"),
        (tsv(CLEAN).encode("utf-16"), "line 1.*--encoding"),
        ("", "no facts"),
        (HEADER, "no facts"),
        ("a\tr\t" + "x" * 200_000 + "\n", "field limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_or_ambiguous_files_name_the_cause(write, text, message):
    with pytest.raises(DataError, match=message):
        tercet.read(write(text))


def test_options_settle_what_is_ambiguous(write):
    path = write("Report\nfood;who;how;note\nleaf;ant;eats;x\npollen;bee;eats;y\nleaf;cow;eats;z\n")
    assert list(tercet.read(path, columns="Who,how,food")) == CLEAN
    assert list(tercet.read(write("b\ta\tr\t0.5\n"), columns=[2, 3, 1])) == [("a", "r", "b")]
    assert list(tercet.read(write("a,b;c,d;e\n"), separator="semicolon")) == [("a,b", "c,d", "e")]
    for encoding in ("cp1252", "utf-16"):
        path = write((HEADER + "a,r,café\n").encode(encoding))
        assert list(tercet.read(path, encoding=encoding)) == [("a", "r", "café")]
    assert len(tercet.read(write("a\tr\tb\t1\nb\tr\tc\t-1\n"), columns="1,2,3")) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"columns": "1"},
        {"columns": "1,2,4"},
        {"columns": "0,1,2"},
        {"columns": "1,1,2"},
        {"columns": "head,relation,tale"},
        {"separator": "::"},
        {"encoding": "klingon"},
    ],
)
def test_bad_options_are_errors(write, options):
    with pytest.raises(DataError):
        tercet.read(write(HEADER + BODY), **options)


def test_an_unusual_header_is_never_learned_unasked(write):
    path = write(
        "id\tperson\tlink\tplace\n" + tsv((str(n), *f) for n, f in enumerate(team_facts()))
    )
    with pytest.raises(DataError, match="--header"):
        tercet.read(path, columns="2,3,4")
    assert set(tercet.read(path, columns="2,3,4", header=True)) == set(team_facts())
    assert ("person", "link", "place") in set(tercet.read(path, columns="2,3,4", header=False))
    with pytest.raises(tercet.SettingError, match="Did you mean 'header'"):
        tercet.read(path, headers=True)


def test_labels_that_resemble_a_header_stay_facts(write):
    rows = facts("entity1 likes entity2; entity2 knows entity3")
    assert list(tercet.read(write(tsv(rows)))) == list(tercet.read(rows)) == rows


def test_names_that_differ_only_in_case_are_announced(caplog):
    assert len(tercet.read(facts("ant eats leaf; cow Eats leaf")).relations) == 2
    assert "such as 'Eats' and 'eats'" in caplog.text
    assert "entity" not in caplog.text


def test_an_unused_column_is_announced(write, caplog):
    graph = tercet.read(write("head,relation,tail,score\na,r,b,1\nb,r,c,-1\n"))
    assert (len(graph), graph.weights) == (2, None)
    assert "'score'" in caplog.text


def test_quotes_are_syntax_in_csv_and_plain_in_tsv(write):
    quoted = write(HEADER + '"2,4-D",inhibits,growth\n', "facts.csv")
    assert list(tercet.read(quoted)) == [("2,4-D", "inhibits", "growth")]
    rows = [('"Weird', "r", "b"), ("b", "r", 'c"'), ("c", "r", "d")]
    assert list(tercet.read(write(tsv(rows)))) == rows


def test_labels_are_text_and_no_name_is_reserved(write, tmp_path):
    rows = facts("007 r 7; 7.0 r NA; null r nan; #tag r None; head relation tail; 1 relation 2")
    assert sorted(tercet.read(write(tsv(rows)))) == sorted(rows)
    assert sorted(tercet.read(write(tsv(rows[4:] + rows[:4])))) == sorted(rows)
    assert list(tercet.read(write("900\tr\t17\n17\tr\t5000\n")).entities) == ["17", "5000", "900"]
    assert [path.name for path in tmp_path.iterdir()] == ["facts.tsv"]


labels = st.text(st.characters(exclude_categories=["Cs", "Cc", "Z"]), min_size=1, max_size=6).map(
    lambda text: f'x{text}, "y; z'
)


@given(st.lists(st.tuples(labels, labels, labels), min_size=1), st.sampled_from(",;|\t"))
def test_what_csv_writes_we_read(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("head", "relation", "tail"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes((tsv(rows) if separator == "\t" else text.getvalue()).encode())
    graph = tercet.read(path, header=separator != "\t")
    assert (set(graph), graph.rows_read) == (set(rows), len(rows))


def test_frames_and_iterables():
    named = pd.DataFrame(CLEAN, columns=["head", "relation", "tail"])
    for source in (
        named,
        named.iloc[:, ::-1],
        named.astype("category"),
        named.set_axis(["animal", "verb", "food"], axis=1),
        pd.DataFrame(CLEAN),
        named.to_dict("records"),
        np.array(CLEAN),
        iter(CLEAN),
    ):
        assert list(tercet.read(source)) == CLEAN
    numbers = pd.DataFrame({"head": [900, 17], "relation": "r", "tail": [17.0, 0.5]})
    assert list(tercet.read(numbers)) == facts("17 r 0.5; 900 r 17")
    assert len(tercet.read(named.assign(label=[True, False, True]))) == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame([("a", "r", "b"), ("b", "r", None)], index=[5, 8]), "row 8.*tail is missing"),
        (pd.DataFrame({"a": [1]}), "three columns"),
        ([("a", "r", "b"), ("b", "r")], "Item 1"),
        (("ant", "eat", "bee"), "Item 0"),
        ([], "no facts"),
        (7, "Expected a path"),
        ("no/such/file.tsv", "does not exist"),
    ],
)
def test_bad_sources_name_the_cause(source, message):
    with pytest.raises(DataError, match=message):
        tercet.read(source)


def test_a_folder_of_splits(write, tmp_path):
    with pytest.raises(DataError, match="no train file"):
        tercet.read(tmp_path)
    write(gzip.compress(tsv(CLEAN).encode()), "train.tsv.gz")
    write("bee\teats\tleaf\n", "Dev.txt")
    write("yak\teats\tleaf\nant\teats\tpollen\n", "test.tsv")
    write("unread", "test_negatives.tsv")
    summary = tercet.inspect(tmp_path)
    assert (summary["facts"], summary["entities"], summary["relations"]) == (3, 5, 1)
    assert {name: (s["facts"], s["unseen"]) for name, s in summary["splits"].items()} == {
        "valid": (1, 0),
        "test": (2, 1),
    }
    write("", "train.csv")
    with pytest.raises(DataError, match="several train files"):
        tercet.read(tmp_path)


def test_a_cut_off_archive_is_an_error(write):
    whole = gzip.compress(tsv(team_facts(teams=400)).encode())
    with pytest.raises(DataError, match="cannot be read"):
        tercet.read(write(whole[:-200], "facts.tsv.gz"))


@pytest.mark.parametrize("false", ["-1", "0"])
@pytest.mark.parametrize("bad", ["", "n/a"])
def test_one_bad_label_is_an_error_and_never_turns_false_rows_into_facts(false, bad, write):
    path = write(f"head,relation,tail,label\na,r,b,1\na,r,c,{false}\nb,r,c,{bad}\n", "facts.csv")
    with pytest.raises(tercet.DataError, match="line 4: the label is"):
        tercet.read(path)


def test_a_head_may_start_like_a_comment(write):
    rows = [("# of legs", "is", "count"), ("age", "is", "count")]
    assert list(tercet.read(write(tsv(rows)))) == rows


def test_weights_come_only_from_a_header_or_an_option(write):
    text = "a;r;b;2\nb;r;c;0,5\na;r;b;3\n"
    named = tercet.read(write("Head;Relation;Tail;Weight\n" + text))
    assert named.weights.tolist() == tercet.read(write(text), weight=4).weights.tolist() == [3, 0.5]
    assert tercet.read(write("s;p;o;weight\n" + text), weight="none").weights is None
    assert tercet.read(write("s;p;o;sure\n" + text), weight="Sure").weights.tolist() == [3, 0.5]
    assert tercet.read(named.to_frame()).weights.tolist() == [3, 0.5]


SAMPLE = list(tercet.sample_graph())[::20]


@given(
    separator=st.sampled_from("\t,;|"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
    order=st.permutations(range(3)),
    header=st.sampled_from(
        [None, "head relation tail", "SUBJECT Predicate Object", "From Type To"]
    ),
    top=st.sampled_from([[], ["Places of the world", ""], ["# made on Monday", "# by a script"]]),
    gaps=st.sets(st.integers(1, len(SAMPLE)), max_size=3),
    suffix=st.sampled_from([".txt", ".csv", ".txt.gz"]),
)
def test_the_sample_in_any_mix_of_forms(
    tmp_path_factory, separator, newline, encoding, order, header, top, gaps, suffix
):
    rows = [header.split(), *SAMPLE] if header else SAMPLE
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [row[n] for n in order] if header else row for row in rows
    )
    lines = text.getvalue().splitlines()
    for gap in gaps:
        lines.insert(gap, ["", "# more", separator * 2][gap % 3])
    content = newline.join(top + lines).encode(encoding)
    path = tmp_path_factory.getbasetemp() / f"sample{suffix}"
    path.write_bytes(gzip.compress(content) if suffix.endswith(".gz") else content)
    with pytest.MonkeyPatch.context() as patch:
        # Several blocks, as in a large file.
        patch.setattr("tercet.data.formats.delimited._BLOCK_BYTES", 1000)
        graph = tercet.read(path, encoding=None if "8" in encoding else encoding)
    assert list(graph) == SAMPLE
    assert graph.rows_read <= len(SAMPLE) + len(top) + len(gaps)
