import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import tercet
from tercet.data import datasets


@pytest.fixture
def mirror(write, tmp_path, monkeypatch):
    """A loopback server with one archive, whose checksum stands in for that of UMLS."""
    for split, row in (("train", "a\tr\tb"), ("valid", "b\tr\ta"), ("test", "a\tr\ta")):
        write(row, f"splits/{split}.txt")
    (served := tmp_path / "served").mkdir()
    archive = Path(shutil.make_archive(served / "umls", "gztar", tmp_path / "splits"))
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    monkeypatch.setitem(datasets.ARCHIVES, "umls", (archive.name, checksum))
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("TERCET_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("TERCET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield archive
    server.shutdown()
    server.server_close()


def test_a_data_set_is_fetched_once(mirror):
    graph = tercet.read("dataset:UMLS")
    assert [list(part) for part in (graph, graph.test)] == [[("a", "r", "b")], [("a", "r", "a")]]
    mirror.unlink()
    assert len(tercet.read("dataset:umls").valid) == 1


def test_a_changed_or_missing_archive_is_refused(mirror, tmp_path):
    mirror.write_bytes(mirror.read_bytes() + b"more")
    with pytest.raises(tercet.DataError, match="SHA256"):
        tercet.read("dataset:umls")
    with pytest.raises(tercet.DataError, match=r"404.*TERCET_MIRROR"):
        tercet.read("dataset:nations")
    assert not list((tmp_path / "cache").iterdir())


def test_a_missing_path_is_never_a_download(mirror, tmp_path):
    with pytest.raises(tercet.DataError, match="write dataset:umls"):
        tercet.read("umls")
    with pytest.raises(tercet.DataError, match="Did you mean 'wn18rr'"):
        tercet.read("dataset:wn18r")
    assert not (tmp_path / "cache").exists()
