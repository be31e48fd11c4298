"""One layer's forward and backward pass, in Tercet and in PyG, each in a process of its own."""

import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import torch

import tercet
from benchmarks.commands import run_python
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import Shelf

INPUTS, OUTPUTS, HEADS = 128, 64, 8
LARGE_NODES, LARGE_EDGES = 250_000, 5_000_000
SECONDS, FEWEST_PASSES = 2, 3
CASES = [
    *(
        (graph, layer)
        for graph in ("blogcatalog", "large")
        for layer in ("gcn", "sage", "sage-pool", "gat")
    ),
    ("fb15k-237", "rgcn"),
]


def edges_of(data: Path, graph: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Edges in both directions, and their types."""
    if graph == "large":
        random = np.random.default_rng(0)
        # One end is drawn by a power law, and the nodes are numbered at random.
        hubs = (LARGE_NODES * random.random(LARGE_EDGES // 2) ** 2).astype(int)
        ends = np.stack([hubs, 0 * hubs, random.integers(LARGE_NODES, size=len(hubs))], 1)
        ends[:, ::2] = random.permutation(LARGE_NODES)[ends[:, ::2]]
    else:
        ends = tercet.read(
            next(path for name in ("edges", "train") for path in (data / graph).glob(f"{name}.*"))
        ).ids
    heads, relations, tails = torch.from_numpy(ends).unbind(1)
    index = torch.stack([torch.cat([heads, tails]), torch.cat([tails, heads])])
    return index, torch.cat([2 * relations, 2 * relations + 1])


def ours(name: str, index: torch.Tensor, kinds: torch.Tensor, form: str) -> Callable:
    from tercet import nn

    layer = {
        "gcn": lambda: nn.GCN(INPUTS, OUTPUTS),
        "sage": lambda: nn.SAGE(INPUTS, OUTPUTS),
        "sage-pool": lambda: nn.SAGE(INPUTS, OUTPUTS, "pool", inner=INPUTS),
        "gat": lambda: nn.GAT(INPUTS, OUTPUTS, HEADS),
        "rgcn": lambda: nn.RGCN(INPUTS, OUTPUTS, int(kinds.max()) + 1),
    }[name]()
    types = kinds if name == "rgcn" else None
    if form == "edge_index":
        return lambda x: layer(x, index, edge_type=types)
    graph = nn.Graph.of(index, int(index.max()) + 1, edge_type=types)
    return lambda x: layer(x, graph)


def pyg(name: str, index: torch.Tensor, kinds: torch.Tensor, form: str) -> Callable:
    from torch_geometric import nn
    from torch_geometric.utils import to_torch_csr_tensor

    if name == "rgcn":
        kinds, order = kinds.sort()
        layer, index = (
            nn.RGCNConv(INPUTS, OUTPUTS, int(kinds.max()) + 1, is_sorted=True),
            index[:, order],
        )
        return lambda x: layer(x, index, kinds)
    layer = {
        "gcn": lambda: nn.GCNConv(INPUTS, OUTPUTS, cached=True),
        "sage": lambda: nn.SAGEConv(INPUTS, OUTPUTS),
        "sage-pool": lambda: nn.SAGEConv(INPUTS, OUTPUTS, "max", project=True),
        # GATConv has no cache, so it is given its loops.
        "gat": lambda: nn.GATConv(INPUTS, OUTPUTS // HEADS, HEADS, add_self_loops=False),
    }[name]()
    if name == "gat":
        index = torch.cat([index, torch.arange(int(index.max()) + 1).expand(2, -1)], 1)
    edges = index if form == "edge_index" else to_torch_csr_tensor(index.flip(0))
    return lambda x: layer(x, edges)


def measure(data: str, graph: str, name: str, contender: str, form: str) -> dict[str, float]:
    """The median pass after the first, and how far the passes raise the peak of memory."""
    warnings.simplefilter("ignore")
    make = ours if contender == "tercet" else pyg
    index, kinds = edges_of(Path(data), graph)
    # A tiny graph first, so that loading code is not counted as the layer's memory.
    tiny = torch.arange(8).view(2, 4)
    make(name, tiny, tiny[0], form)(torch.randn(8, INPUTS, requires_grad=True)).sum().backward()
    run = make(name, index, kinds, form)
    x = torch.randn(int(index.max()) + 1, INPUTS, requires_grad=True)
    slopes, times = torch.randn(len(x), OUTPUTS), []
    Path("/proc/self/clear_refs").write_text("5")
    before = psutil.Process().memory_info().rss
    while len(times) <= FEWEST_PASSES or sum(times[1:]) < SECONDS:
        x.grad, start = None, time.perf_counter()
        run(x).backward(slopes)
        times.append(time.perf_counter() - start)
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return {"ms": 1000 * statistics.median(times[1:]), "mb": (peak - before) / 1e6}


def layers(shelf: Shelf) -> None:
    times = (
        "Tercet, Graph",
        "Tercet, edge_index",
        "PyG, CSR",
        "PyG, edge_index",
        "Against the faster",
    )
    print_heading("Forward and backward, ms", ("Graph", "Layer", *times, "Tercet, MB", "PyG, MB"))
    for graph, name in CASES:
        # Where PyG has a fused CSR product, its other form is many times slower.
        theirs = {"gat": ("csr", "edge_index"), "rgcn": ("edge_index",)}.get(name, ("csr",))
        found = {
            call: json.loads(run_python("-m", __name__, shelf.data, graph, name, *call).output)
            for call in [("tercet", "csr"), ("tercet", "edge_index"), *(("pyg", f) for f in theirs)]
        }
        calls = [(who, form) for who in ("tercet", "pyg") for form in ("csr", "edge_index")]
        cells = [f"{found[call]['ms']:,.1f}" if call in found else "" for call in calls]
        best, own = min((found["pyg", f] for f in theirs), key=lambda r: r["ms"]), found[calls[0]]
        gain = f"{best['ms'] / own['ms']:.1f}x"
        print_row(graph, name, *cells, gain, f"{own['mb']:,.0f}", f"{best['mb']:,.0f}")


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
