import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn

import tercet
from tercet.server.app import create_app
from tests.films import FILMS, MARKUP, PEOPLE, film_facts


@pytest.fixture(scope="session")
def model():
    """With names, types, and labels that are markup, a formula and part of an address."""
    odd = [(MARKUP, "directed_by", "Ada Moss"), (MARKUP, "has_genre", "drama")]
    odd += [("=1+1", "directed_by", "Ada Moss"), ("a/b?c=d#e&f", "has_genre", "=1+1")]
    types = dict.fromkeys(FILMS, "film") | dict.fromkeys(PEOPLE, "person") | {MARKUP: MARKUP}
    options = {"types": types, "names": {"Lima": "Ciudad de Lima"}, "epochs": 5, "device": "cpu"}
    return tercet.train(film_facts() + odd, effort="quick", **options).with_meanings(None)


@pytest.fixture(scope="session")
def serving(model):
    """Serves on a free loopback port, and gives a client of it."""

    @contextmanager
    def serve(decisions, served=model, **options):
        config = uvicorn.Config(create_app(served, decisions, **options), port=0, log_level="error")
        thread = threading.Thread(target=(server := uvicorn.Server(config)).run)
        thread.start()
        try:
            while not server.started and thread.is_alive():
                thread.join(0.01)
            address = "http://{}:{}".format(*server.servers[0].sockets[0].getsockname())
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()

    return serve


@pytest.fixture(scope="module")
def client(serving, tmp_path_factory, causal_model):
    chat = {"backbone": str(causal_model), "candidates": 1, "device": "cpu"}
    with serving(tmp_path_factory.mktemp("review") / "decisions", chat=chat) as client:
        yield client
