import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet.data.reading import Reader
from tercet.data.sentences import Marked, read_marked, read_templates, read_text_pairs
from tercet.errors import DataError
from tercet.language.aware.labeller import _signed

TEXT = "New York is not York"
TYPED = Marked(TEXT, ((0, 8),), ("city", "place"))
RELATED = Marked(TEXT, ((16, 20), (0, 8)), ("older than",))


@pytest.mark.parametrize(
    ("name", "content", "wanted"),
    [
        ("a.csv", f"text,mention,types\n{TEXT},New York,place|city\n", TYPED),
        ("a.csv", f"My rows;;\n\nSentence;ENTITY;Type\n;;\n{TEXT};new york;city | place\n", TYPED),
        (
            "a.json",
            json.dumps([{"sent": TEXT, "start": 0, "end": 8, "labels": ["place", "city"]}]),
            TYPED,
        ),
        (
            "a.json",
            json.dumps([{"sent": TEXT, "start": 0, "end": 8, "labels": []}]),
            TYPED._replace(labels=()),
        ),
        ("a.tsv", f"head\ttail\trelation\ttext\nYork\tNew York\tolder than\t{TEXT}\n", RELATED),
        (
            "a.json",
            json.dumps(
                {
                    "older than": [
                        {"tokens": TEXT.split(), "h": ["", "", [[4]]], "t": ["", "", [[0, 1]]]}
                    ]
                },
                indent=1,
            ),
            RELATED,
        ),
    ],
)
def test_every_form_gives_the_same_rows(write, name, content, wanted):
    assert read_marked(write(content, name), Reader()) == [wanted]


def test_a_mention_is_a_whole_word_where_it_can_be(write):
    (row,) = read_marked(
        write("text,mention,types\nThe art of Art and art,Art,x\nx,x,x\n", "a.csv"), Reader()
    )[:1]
    assert row.spans == ((11, 14),)
    assert read_marked([("text", "mention", "types"), ("The man, he", "he", "x")], Reader())[
        0
    ].spans == ((9, 11),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,types\na,b\n", "needs a header"),
        ("text,mention,types\n", "no sentences"),
        ("text,mention,types\na b,a,x\na b,c,x\n", "line 3: 'c' is not in the text"),
        ("text,start,end,types\nNew York,0,7,x\n", "line 2: start '0' and end '7' mark no whole"),
        ("text,start,end,types\nNew York,x,3,x\n", "mark no whole words"),
        ("text,head,tail,relation\na b,a,b,r\na b,a,b,\n", "line 3: the relation is missing"),
        (f"text,mention,types\n{'a ' * 1001},a,x\n", "2,000 characters"),
    ],
)
def test_faults_are_placed(write, content, message):
    with pytest.raises(DataError, match=message):
        read_marked(write(content, "a.csv"), Reader())


def test_pairs_and_templates(write):
    pairs = read_text_pairs(write("Query,Title,Relevance\na,b,2\na,c,0\n", "a.csv"), Reader())
    assert pairs == [("a", "b", "2"), ("a", "c", "0")]
    with pytest.raises(DataError, match="line 3: a cell is empty"):
        read_text_pairs(write("first,second,label\na,b,2\na,,0\n", "a.csv"), Reader())
    lama = write("id\ttemplate\tname\nP19\t[X] was born in [Y] .\tplace of birth\n")
    assert read_templates(lama, Reader()) == {"P19": "[X] was born in [Y] ."}
    with pytest.raises(DataError, match="line 1: give a relation"):
        read_templates(write("P19\t[X] was born\n"), Reader())


@given(st.lists(st.integers(0, 8), min_size=4, max_size=4, unique=True), st.booleans())
def test_signs_enclose_their_mentions(places, touching):
    spans = tuple(sorted(places[:2])), tuple(sorted(places[2:]))
    if touching and spans[0][1] < 8:
        spans = spans[0], (spans[0][1], 8)
    signed, [found] = _signed("abcdefgh", spans)
    for sign, (start, stop), own in zip("@#", found, spans, strict=True):
        assert signed[start] == signed[stop - 1] == sign
        assert "".join(filter(str.isalpha, signed[start:stop])) == "abcdefgh"[slice(*own)]


def test_numbers_and_spaces_as_spreadsheets_save_them(write):
    offsets = write("text,start,end,types\nAda Moss flies.,0.0,8.0,person\n", "a.csv")
    spaced = write("text,mention,types\nAda\xa0Moss flies.,Ada Moss,person\n", "b.csv")
    assert [row.spans for row in read_marked([offsets, spaced], Reader())] == [((0, 8),)] * 2


def test_a_template_without_marks_is_not_passed_over(write):
    path = write("relation,template\nborn_in,X was born in Y.\nspeaks,[X] speaks [Y].\n", "t.csv")
    with pytest.raises(DataError, match="line 2"):
        read_templates(path, Reader())
