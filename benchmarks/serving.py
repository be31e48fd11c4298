"""The server under load, beside the Python call. docs/server.md has the results."""

import asyncio
import itertools
import json
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import httpx
import numpy as np
import pandas as pd
import psutil
import uvloop
from playwright.sync_api import sync_playwright

import tercet
from benchmarks.generated import generate, write_facts
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf, run_parts

GRAPH, CLIENTS, REQUESTS, ALONE, BATCHED = "fb15k-237", 32, 50_000, 1000, 5000
TURNS = 5


class Server(NamedTuple):
    process: psutil.Process
    client: httpx.Client
    seconds: float

    @property
    def megabytes(self) -> int:
        return round(self.process.memory_info().rss / 1e6)


@contextmanager
def served(folder: Path) -> Iterator[Server]:
    command = [sys.executable, "-m", "tercet", "serve", folder, "--port", "0", *ON_CPU]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as client:
                yield Server(psutil.Process(process.pid), client, time.perf_counter() - start)
        finally:
            process.send_signal(signal.SIGINT)


def request_all(server: Server, queries: list[dict], clients: int) -> tuple[list[float], int]:
    """Each request's seconds, and how many failed. The clients share the cores with the server, so
    they parse no more than they must."""
    lines = (f"GET /predict?{urlencode(q)} HTTP/1.1\r\nHost: localhost\r\n\r\n" for q in queries)
    waiting, seconds, failures = iter([line.encode() for line in lines]), [], []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", server.client.base_url.port)
        for line in waiting:
            start = time.perf_counter()
            writer.write(line)
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            seconds.append(time.perf_counter() - start)
            failures.append(not head.startswith(b"HTTP/1.1 200"))
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(client() for _ in range(clients)))

    uvloop.run(together())
    return seconds, sum(failures)


def timed(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def milliseconds(seconds: list[float], share: float = 50) -> str:
    return f"{1000 * np.percentile(seconds, share):.1f}"


def questions(shelf: Shelf, model: tercet.Model) -> list[dict]:
    """Of the test facts, in a random order, for heads and tails in turn."""
    facts = shelf.test_facts(GRAPH, model) * 3
    both = (({"head": h, "relation": r}, {"relation": r, "tail": t}) for h, r, t in facts)
    return [pair[number % 2] for number, pair in enumerate(both)][:REQUESTS]


def load(kind: str, shelf: Shelf) -> None:
    run = shelf.run(GRAPH, kind, "standard" if kind == "evidence" else "quick")
    queries = questions(shelf, model := run.load())
    batch = pd.DataFrame(queries[:BATCHED], columns=["head", "relation", "tail"])
    model.predict_many(batch[:100])
    called, alone, batches, loads, seconds, failures, memory = [], [], [], [], [], 0, []
    with served(run.folder) as server:
        # The two take turns, as the machine's speed drifts.
        for some in (queries[turn::TURNS] for turn in range(TURNS)):
            called += [timed(partial(model.predict, **one)) for one in some[: ALONE // TURNS]]
            alone += request_all(server, some[: ALONE // TURNS], 1)[0]
            batches.append(timed(partial(model.predict_many, batch)))
            start, (own, failed) = time.perf_counter(), request_all(server, some, CLIENTS)
            loads.append(time.perf_counter() - start)
            seconds, failures = seconds + own, failures + failed
            memory.append(server.megabytes)
    batched, rate = len(batch) * TURNS / sum(batches), len(seconds) / sum(loads)
    print_heading(f"{kind}, ready in {server.seconds:.1f} s", ("", "Python", "HTTP"))
    print_row("One client, median ms", milliseconds(called), milliseconds(alone))
    print_row("Queries a second", round(batched), f"{rate:.0f} ({rate / batched:.0%})")
    print_row("Under load, median and 99th ms", "", [milliseconds(seconds, n) for n in (50, 99)])
    print_row("Failures; MB after each fifth", "", f"{failures}; {memory}")


def beside_chat(shelf: Shelf) -> None:
    run = shelf.run(GRAPH)
    queries, seconds = questions(shelf, run.load())[:20], []
    with served(run.folder) as server, ThreadPoolExecutor(1) as pool:
        say = partial(server.client.post, "/chat", json={"message": "Tell me a story."})
        say().raise_for_status()
        replies = [pool.submit(say) for _ in range(3)]
        while not replies[-1].done():
            seconds += request_all(server, queries, 1)[0]
    print_heading("Predictions while chat writes", ("Requests", "Median ms", "99th ms"))
    print_row(len(seconds), milliseconds(seconds), milliseconds(seconds, 99))


def explorer(shelf: Shelf) -> None:
    """From a change of address until nothing is loading, in Chromium."""
    if not (folder := shelf.store / "generated-100k").exists():
        write_facts(generate(600_000, 105_000, 50), file := shelf.store / "generated-100k.tsv")
        tercet.train(file, effort="quick", device="cpu").save(folder)
    with served(folder) as server, sync_playwright() as driver:
        health = server.client.get("/health").json()
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(str(server.client.base_url))
        visits = itertools.count()

        def seconds_to(view: str) -> float:
            return page.evaluate(_UNTIL_SHOWN, f"#/{view}&visit={next(visits)}") / 1000

        names = [hub["label"] for hub in health["hubs"][:7]]
        views = {
            "Search": [f"search?text={name[:-1]}" for name in names],
            "A hub's page": [f"entity?name={name}" for name in names],
            "The map, first": ["map?"],
            "The map, again": ["map?"] * 3,
        }
        title = f"{health['entities']:,} entities, ready in {server.seconds:.0f} s"
        print_heading(title, ("View", "Seconds"))
        for name, some in views.items():
            print_row(name, f"{statistics.median(map(seconds_to, some)):.2f}")
        print_row("A step of zoom", f"{page.evaluate(_ZOOM) / 1000:.3f}")
        print_row("The queue of missing facts, first", f"{seconds_to('review?'):.0f}")


_UNTIL_SHOWN = """async (hash) => {
    const start = performance.now();
    await new Promise((done) => (addEventListener("hashchange", done), (location.hash = hash)));
    do await new Promise(requestAnimationFrame); while (document.querySelector(".loading"));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    if (document.querySelector(".error")) throw Error(document.querySelector(".error").innerText);
    return performance.now() - start;
}"""
_ZOOM = """async () => {
    const start = performance.now();
    for (let step = 0; step < 20; step++) {
        document.querySelectorAll(".zoom button")[step % 2].click();
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    }
    return (performance.now() - start) / 20;
}"""

if __name__ == "__main__":
    parts = {f"load-{kind}": partial(load, kind) for kind in ("evidence", "complex")}
    run_parts(
        __doc__, parts | {"beside_chat": beside_chat, "explorer": explorer}, "fastapi", "uvicorn"
    )
