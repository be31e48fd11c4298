import numpy as np
import pytest

import tercet
from tercet.data.side import with_names
from tercet.language.english import root, sentences_of
from tercet.language.linker import Linker
from tercet.language.prose import Prose
from tercet.language.verbaliser import Verbaliser

LABELS = ["New York", "York", "New_York_Times", "Paris (film)", "Paris", "Zürich", "C", "C++"]
LABELS += ["It", "it", "北京", "Q1", "running shoe"]
NAMES = with_names(tercet.read([(x, "r", "hub") for x in LABELS]).names, {"Q1": "Big Ben"}, "utf-8")


def linked(text, **options):
    aliases = [(NAMES.entities.id_of("New York"), "NYC")]
    linker = Linker.of(NAMES, np.ones(len(NAMES.entities)), aliases, **options)
    return [
        (text[m.start : m.stop], {NAMES.entities[n] for n in m.likeliest})
        for m in linker.link(text)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("from new york to York.", [("new york", {"New York"}), ("York", {"York"})]),
        ("The New York Times said", [("New York Times", {"New_York_Times"})]),
        ("NYC, big ben and Q1", [("NYC", {"New York"}), ("big ben", {"Q1"}), ("Q1", {"Q1"})]),
        ("in ZURICH", [("ZURICH", {"Zürich"})]),
        ("is C++ like C?", [("C++", {"C++"}), ("C", {"C"})]),
        ("about Paris", [("Paris", {"Paris", "Paris (film)"})]),
        ("about Paris (film)", [("Paris (film)", {"Paris (film)"})]),
        ("It says who made It, and it is so", [("It", {"It"})]),
        ("我住在北京市", [("北京", {"北京"})]),
        ("Yorkshire and running shoes", []),
    ],
)
def test_mentions(text, expected):
    assert linked(text) == expected


def test_stems_find_inflected_names():
    assert linked("running shoes", stems=True) == [("running shoes", {"running shoe"})]


def test_the_better_known_namesake_has_the_larger_prior():
    (mention,) = Linker([(0, "Paris"), (1, "Paris")], np.array([1, 50])).link("to Paris")
    assert mention.entities == (1, 0)
    assert mention.priors[0] > mention.priors[1]
    assert sum(mention.priors) == pytest.approx(1)


@pytest.mark.parametrize(
    ("relation", "sentence"),
    [
        ("treats", "A treats McB."),
        ("directed_by", "A is directed by McB."),
        ("PartOf", "A is part of McB."),
        ("IsA", "A is a McB."),
        ("plays_for", "A plays for McB."),
        ("release_year", "The release year of A is McB."),
        ("http://example.org/terms#birthPlace", "The birth place of A is McB."),
    ],
)
def test_facts_as_sentences(relation, sentence):
    assert Verbaliser(tercet.read([("A", relation, "McB")]).names).fact(0, 0, 1) == sentence


def test_several_heads_take_a_plural_verb():
    names = tercet.read([("A", "carries", "C"), ("B", "made_by", "C"), ("B", "uses", "C")]).names
    sentences = [Verbaliser(names).facts([0, 1], relation, [2]) for relation in range(3)]
    assert sentences == ["A and B carry C.", "A and B are made by C.", "A and B use C."]


def test_a_verb_and_its_doer_share_a_root():
    assert len({root(word) for word in ("write", "wrote", "written", "writers")}) == 1
    assert root("director") == root("directed")
    assert root("actor") != root("author")


def test_initials_and_titles_end_no_sentence():
    text = "Dr. J. Oak made it. Was it 3.5 hours? Yes."
    assert sentences_of(text) == ["Dr. J. Oak made it.", "Was it 3.5 hours?", "Yes."]


def test_a_rare_word_outweighs_a_common_one():
    prose = Prose(["dogs eat meat", "dogs like walks", "dogs sleep", "pandas climb"])
    assert prose.search("do dogs climb", 2) == [(3, 0.5), (2, 0.5)]
    assert prose.search("nothing here", 2) == []
