"""The W3C's RDF 1.1 suites. TERCET_DATA names the folder of data sets, as DATA does for make."""

import os
import tarfile
from collections import Counter
from pathlib import Path

import pyoxigraph as ox
import pytest

import tercet

DATA = Path(os.environ.get("TERCET_DATA", Path(__file__).parents[3] / "shared" / "data"))
ARCHIVE = DATA / "w3c-rdf-tests" / "rdf11-ntriples-turtle.tar.gz"
BASE = "https://w3c.github.io/rdf-tests/rdf/rdf11/rdf-turtle/"


def entries(folder):
    """Each test's kind, input and expected output."""
    about = {}
    for quad in ox.parse(path=folder / "manifest.ttl", base_iri="file:///"):
        name = quad.predicate.value.rpartition("#")[2]
        about.setdefault(quad.subject, {})[name] = quad.object.value.removeprefix("file:///")
    for test in about.values():
        if "action" in test:
            yield test["type"].rpartition("#Test")[2], folder / test["action"], test.get("result")


def canonical(quads):
    dataset = ox.Dataset(quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def as_quads(graph):
    terms = ([t if t.startswith(("_:", '"')) else f"<{t}>" for t in fact] for fact in graph)
    return ox.parse("".join(" ".join(fact) + " .\n" for fact in terms), ox.RdfFormat.N_TRIPLES)


@pytest.mark.skipif(not ARCHIVE.exists(), reason="The W3C suites are not here.")
def test_both_suites(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    done = Counter()
    for manifest in tmp_path.rglob("manifest.ttl"):
        for kind, path, result in entries(manifest.parent):
            if "Negative" in kind:
                with pytest.raises(tercet.DataError):
                    tercet.read(path)
            else:
                assert (
                    tercet.inspect(path)["rows_read"] == tercet.read(path, literals=True).rows_read
                )
            if result:
                path.write_bytes(f"@base <{BASE}{path.name}> .\n".encode() + path.read_bytes())
                found = as_quads(tercet.read(path, literals=True))
                assert canonical(found) == canonical(ox.parse(path=path.with_name(result))), path
            done[kind] += 1
    assert sorted(done.values()) == [29, 41, 74, 94, 145]
