"""New facts from text."""

import numpy as np
import pandas as pd
import pytest

import tercet
from tests.townsfolk import PEOPLE, TOWNS, TRADES, townsfolk_facts, townsfolk_prose

# Every tenth would be one family, whose name a reader learns to doubt.
MISSING = {fact for fact in townsfolk_facts() if fact[0] in PEOPLE[::11] and fact[1] == "lives_in"}


@pytest.fixture(scope="module")
def model():
    facts = sorted(set(townsfolk_facts()) - MISSING)
    return tercet.train(facts, effort="quick", holdout=0.2, device="cpu")


@pytest.fixture(scope="module")
def reader(model, pieces):
    lines = [line for n, line in enumerate(townsfolk_prose()) if n % 11]
    return tercet.learn_reader(model, lines, start=pieces, epochs=8, device="cpu")


def triples(frame):
    return set(map(tuple, frame[["head", "relation", "tail"]].to_numpy()))


def test_distant_supervision_finds_what_is_stated_and_update_takes_it(model, reader, tmp_path):
    found = tercet.extract(model, townsfolk_prose(), reader=reader, device="cpu")
    assert triples(found) == MISSING
    assert found["sentence"].tolist() == [f"She lives in {town}." for town in found["tail"]]
    assert found["score"].is_monotonic_decreasing
    for name in ("new.csv", "new.parquet"):
        tercet.export(found, tmp_path / name)
        report = model.update(tmp_path / name).training["updates"][-1]
        assert (report["added"], report["new_entities"]) == (len(MISSING), 0)


def test_the_score_joins_both_kinds_of_evidence(model, reader):
    person = min(MISSING)[0]
    lines = [
        f"{person} lives in Lima.",
        f"{TOWNS[1]} lives in {TOWNS[2]}.",
        f"{TRADES[0]} lives in Lima.",
    ]
    found = tercet.extract(model, lines, reader=reader, least=0, device="cpu")
    odds = found.filter(like="score").map(lambda chance: chance / (1 - chance))
    assert np.allclose(odds["score"] ** 2, odds["text_score"] * odds["graph_score"], rtol=1e-3)
    assert found["head"][0] == person
    # A town or a trade lives nowhere, whatever a sentence says.
    assert len(found) > 1
    assert found["graph_score"][1:].max() < found["graph_score"][0] / 10


def test_a_description_is_about_its_entity(model, reader):
    person, _, town = min(MISSING)
    found = tercet.extract(model, descriptions={person: f"She lives in {town}."}, reader=reader)
    assert triples(found) == {min(MISSING)}
    assert tercet.extract(model, [f"She lives in {town}."], reader=reader).columns.equals(
        found.columns
    )


def test_with_no_reader_the_text_teaches_itself(model, pieces):
    found = tercet.extract(model, townsfolk_prose(), start=pieces, device="cpu")
    assert len(triples(found) & MISSING) >= 10
    assert len(found) <= len(MISSING)
    with pytest.raises(tercet.DataError, match="needs 20 sentences that state a fact"):
        tercet.extract(model, townsfolk_prose()[:3], start=pieces)


def test_labelled_sentences_teach_a_reader_or_a_classifier(model, pieces):
    rows = pd.DataFrame(
        [
            (f"{person} {words} {TOWNS[n % 4]}.", person, TOWNS[n % 4], label)
            for n, person in enumerate(PEOPLE[1::2])
            for words, label in (("lives in", "Lives In"), ("once visited", "no_relation"))
        ],
        columns=["text", "head", "tail", "relation"],
    )
    lines = [
        f"{h} lives in {t}. {h} once visited {TOWNS[TOWNS.index(t) - 1]}." for h, _, t in MISSING
    ]
    found = tercet.extract(model, lines, sentences=rows, start=pieces, device="cpu")
    assert triples(found) == MISSING
    classifier = tercet.finetune_lm(rows, pieces, epochs=10, device="cpu")
    assert triples(tercet.extract(model, lines, reader=classifier)) >= MISSING
    with pytest.raises(tercet.UnknownNameError, match="no relation 'born in'"):
        tercet.extract(model, lines, sentences=rows.replace("Lives In", "born in"), start=pieces)
