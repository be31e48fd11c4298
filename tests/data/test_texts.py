import gzip

import numpy as np
import pandas as pd
import pytest

import tercet
from tercet.data.side import with_descriptions, with_names
from tercet.data.texts import Texts, Words
from tercet.data.word_files import read_corpus, read_word_vectors
from tests.graphs import facts

NAMES = tercet.read(facts("ant eats leaf; bee eats nectar")).names
WANTED = {"ant": 'small, "social"', "bee": "flies", "leaf": None, "nectar": None, "wasp": "stings"}


def described(source):
    entities = with_descriptions(NAMES, source, "utf-8").entities
    return dict(zip(entities, entities.descriptions.to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("d.tsv", 'wasp\tstings\nant\tsmall, "social"\nbee\tflies\nleaf\t\neats\tconsumes\n'),
        ("d.csv", 'ID,Blurb\nant,"small, ""social"""\n\nbee,flies\r\nwasp,stings\n'),
        ("d.csv", 'Insects\nname;gloss;id\nA;"small, ""social""";ant\nB;flies;bee\nW;stings;wasp'),
        (
            "d.nt",
            "".join(
                f'<x:{label}> <http://www.w3.org/2000/01/rdf-schema#comment> "{text}"@en .\n'
                for label, text in (("ant", 'small, \\"social\\"'), ("bee", "flies"))
            ),
        ),
    ],
)
def test_descriptions_as_people_save_them(write, name, text):
    if name.endswith(".nt"):
        names = tercet.read(facts("x:ant eats x:bee")).names
        found = with_descriptions(names, write(text, name), "utf-8").entities.descriptions
        assert found.to_pylist() == [WANTED["ant"], "flies"]
    else:
        assert described(write(text, name)) == WANTED


def test_letter_case_makes_no_twin():
    found = described({"ant": "small", "BEE": "flies", "Ant": "a program"})
    assert found == {
        "ant": "small",
        "bee": "flies",
        "leaf": None,
        "nectar": None,
        "Ant": "a program",
    }


def test_a_dump_adds_no_entities(caplog):
    dump = {f"q{number}": "far away" for number in range(1001)}
    assert list(described({"ant": "small"} | dump)) == list(NAMES.entities)
    assert "whose label has no fact: 1001" in caplog.text


@pytest.mark.parametrize("source", [{"wasp": "stings"}, {"eats": "consumes"}])
def test_descriptions_of_no_entity_are_refused(source):
    with pytest.raises(tercet.DataError, match=r"none of the graph's|all of relations"):
        described(source)


def test_a_label_stands_in_for_a_missing_name():
    names = tercet.read(
        [("http://x.org/a/New_York", "_has_part", "q1"), ("q1", "bornIn", "b")]
    ).names
    names = with_descriptions(with_names(names, {"q1": "R_2"}, "utf-8"), {"b": "two"}, "utf-8")
    texts = Texts.of(names)
    assert (texts.whole, texts.relations) == (
        ["b: two", "New York", "R_2"],
        ["has part", "born In"],
    )


def test_words_in_several_scripts():
    found = Words.of(
        ["The Caf\u00e9's 2 cats", "", "...", "東京タワー tower", "हिन्दी भाषा"], most=4
    )
    texts = np.split(np.array(found.words.to_pylist()), found.offsets[1:-1])
    wanted = [["the", "café", "s", "2"], [], [], ["東", "京", "タ", "ワ"], ["हिन्दी", "भाषा"]]
    assert [list(text) for text in texts] == wanted


@pytest.mark.parametrize(
    "text",
    ["Ant 1 2\nnew_york 3 4e0\nant 9 9\n", "3 2\r\nant 1 2 \r\n\r\nNew York\t3\t4\r\n"],
)
def test_word_vectors_in_word2vecs_and_gloves_forms(write, text):
    frame = pd.DataFrame([[1, 2], [3, 4]], ["ant", "New York"])
    for source in (write(text, "v.txt"), write(gzip.compress(text.encode()), "v.txt.gz"), frame):
        words, values = read_word_vectors(source, {"ant"}, "utf-8")
        assert (words.to_pylist(), values.tolist()) == (["ant", "new york"], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("ant 1 2\nbee 3\n", "line 2: expected a word and 2 numbers"),
        ("ant 1 2\nbee 3 x\n", "line 2: a value of 'bee' is not a number"),
        ("ant 1 2\nbee 3 nan\n", "line 2: 'bee' needs 2 finite numbers"),
        ("ant 1 2\nbee 3 4 5\n", "line 2: expected a word and 2 numbers"),
        (b"1 2\nant \x00\x00\x80?\x00\x00\x00@", "line 2: this is not utf-8 text"),
        ("cow 1 2\n", "none of the entities' names"),
    ],
)
def test_bad_word_vectors(write, text, complaint):
    with pytest.raises(tercet.DataError, match=complaint):
        read_word_vectors(write(text, "v.txt"), {"ant"}, "utf-8")


def test_a_corpus_is_lines_of_text(write):
    assert read_corpus(write("one, two\n\n three\n", "c.txt"), "utf-8") == [
        "one, two\n",
        " three\n",
    ]
    with pytest.raises(tercet.DataError, match="line 1: this is not utf-8"):
        read_corpus(write(b"caf\xe9", "c.txt"), "utf-8")
