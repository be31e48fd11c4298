"""Whole runs beside their peers: a GCN on Cora, and node2vec on BlogCatalog."""

import json
import os
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pandas as pd

from benchmarks.commands import run_python
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import ON_CPU, Shelf

# Kipf and Welling's settings, with validation after each epoch.
GCN = {"dim": 16, "epochs": 200, "dropout": 0.5, "learning_rate": 0.01, "weight_decay": 5e-4}
# Grover and Leskovec's.
WALKS = {"dim": 128, "walks": 10, "length": 80, "window": 10, "p": 0.25, "q": 0.25}
RUNS = 5


def table(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(next(folder.glob(f"{name}.*")), sep="\t", header=None)


def tercet_gcn(folder: Path, seed: int) -> float:
    import tercet

    return tercet.classify_nodes(folder, "gcn", seed=seed, device="cpu", **GCN).training[
        "test_accuracy"
    ]


def pyg_gcn(folder: Path, seed: int, is_sparse: bool) -> float:
    import torch
    from torch.nn.functional import cross_entropy, dropout
    from torch_geometric.nn import GCNConv
    from torch_geometric.utils import to_torch_csr_tensor, to_undirected

    torch.manual_seed(seed)
    edges, entries, labels = (
        torch.tensor(table(folder, n).to_numpy()) for n in ("edges", "features", "labels")
    )
    split, y = table(folder, "split"), labels[labels[:, 0].argsort(), 1]
    train, valid, test = (
        torch.tensor(split[0][split[1] == s].to_numpy()) for s in ("train", "valid", "test")
    )
    shares = 1 / entries[:, 0].bincount()[entries[:, 0]]
    x = torch.sparse_coo_tensor(entries[:, :2].T, shares).to_sparse_csr()
    x, graph = x if is_sparse else x.to_dense(), to_torch_csr_tensor(to_undirected(edges.T))
    sizes = (x.shape[1], GCN["dim"]), (GCN["dim"], int(y.max()) + 1)
    first, second = layers = torch.nn.ModuleList(GCNConv(*size, cached=True) for size in sizes)
    adam = torch.optim.Adam(
        layers.parameters(), GCN["learning_rate"], weight_decay=GCN["weight_decay"], fused=True
    )

    def run(is_training: bool) -> torch.Tensor:
        kept = dropout(x.values() if is_sparse else x, GCN["dropout"], is_training)
        if is_sparse:
            kept = torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), kept, x.shape)
        return second(dropout(first(kept, graph).relu(), GCN["dropout"], is_training), graph)

    best = 0.0, 0.0
    for _ in range(GCN["epochs"]):
        adam.zero_grad()
        cross_entropy(run(True)[train], y[train]).backward()
        adam.step()
        with torch.no_grad():
            is_right = (run(False).argmax(1) == y).float()
        if (accuracy := float(is_right[valid].mean())) > best[0]:
            best = accuracy, float(is_right[test].mean())
    return best[1]


def time_gcn(folder: str, contender: str, runs: str) -> dict[str, float]:
    found, times = [], []
    for seed in range(int(runs)):
        start, path = time.perf_counter(), Path(folder)
        found.append(
            tercet_gcn(path, seed)
            if contender == "Tercet"
            else pyg_gcn(path, seed, "sparse" in contender)
        )
        times.append(time.perf_counter() - start)
    return {"seconds": statistics.median(times), "accuracy": statistics.fmean(found)}


def cora(shelf: Shelf) -> None:
    columns = (
        "",
        "From files to accuracy, s",
        "Against it",
        "Whole command, s",
        "Against it",
        "Test accuracy",
    )
    print_heading(f"200 epochs of a GCN on Cora, median of {RUNS} runs", columns)
    folder, own = shelf.data / "cora", None
    flags = [part for name, value in GCN.items() for part in (f"--{name.replace('_', '-')}", value)]
    for contender in ("Tercet", "PyG, dense features", "PyG, sparse features"):
        warm = json.loads(run_python("-m", __name__, "time_gcn", folder, contender, RUNS).output)
        command = ("-m", "tercet", "nodes", "classify", folder, "--model", "gcn", *flags, *ON_CPU)
        command = ("-m", __name__, "time_gcn", folder, contender, 1) if own else command
        times = (
            warm["seconds"],
            statistics.median(run_python(*command).seconds for _ in range(RUNS)),
        )
        own = own or times
        cells = [
            cell for t, o in zip(times, own, strict=True) for cell in (f"{t:.2f}", f"{t / o:.1f}x")
        ]
        print_row(contender, *cells, f"{100 * warm['accuracy']:.1f}")


def walk_vectors(contender: str, edges: Path, walks: int) -> pd.DataFrame:
    dim, _, length, window, p, q = WALKS.values()
    if contender == "Tercet":
        import tercet

        return tercet.embed_nodes(edges, device="cpu", **WALKS | {"walks": walks}).vectors
    pairs, threads = pd.read_csv(edges, sep="\t", header=None, dtype=str), os.cpu_count()
    if contender == "fastnode2vec":
        from fastnode2vec import Graph, Node2Vec

        graph = Graph(
            list(pairs.itertuples(index=False, name=None)),
            directed=False,
            weighted=False,
            verbose=False,
        )
        model = Node2Vec(graph, dim, length, window, p, q, workers=threads)
        model.train(walks, verbose=False)
        return pd.DataFrame(model.wv.vectors, model.wv.index_to_key)
    # PecanPy's annotations come from a library that cannot be imported under NumPy 2.
    sys.modules["nptyping"] = MagicMock()
    from pecanpy.pecanpy import SparseOTF

    graph = SparseOTF(p=p, q=q, workers=threads)
    with tempfile.NamedTemporaryFile() as plain:
        pairs.to_csv(plain.name, sep="\t", header=False, index=False)
        graph.read_edg(plain.name, weighted=False, directed=False)
    return pd.DataFrame(graph.embed(dim, walks, length, window), graph.nodes)


def papers_micro_f1(vectors: pd.DataFrame, folder: Path, seed: int) -> float:
    """Logistic regression on half of the nodes, told how many labels each other node has."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.multiclass import OneVsRestClassifier

    labels = table(folder, "labels").astype(str)
    marks = pd.crosstab(labels[0], labels[1])
    x, y = vectors.loc[marks.index].to_numpy(), marks.to_numpy() > 0
    train, test = np.array_split(np.random.default_rng(seed).permutation(len(x)), 2)
    scores = (
        OneVsRestClassifier(LogisticRegression(max_iter=300))
        .fit(x[train], y[train])
        .predict_proba(x[test])
    )
    found = np.argsort(np.argsort(-scores, 1), 1) < y[test].sum(1, keepdims=True)
    return float(f1_score(y[test], found, average="micro"))


def time_walks(folder: str, contender: str) -> dict[str, float]:
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as tiny:
        # So that importing and compiling are not timed.
        print(*(f"{n}\t{n + 1}" for n in range(5)), sep="\n", file=tiny, flush=True)
        walk_vectors(contender, Path(tiny.name), 1)
    start = time.perf_counter()
    vectors = walk_vectors(contender, next(Path(folder).glob("edges.*")), WALKS["walks"])
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "f1": statistics.fmean(papers_micro_f1(vectors, Path(folder), s) for s in range(RUNS)),
    }


def node2vec(shelf: Shelf) -> None:
    print_heading("node2vec on BlogCatalog", ("", "Seconds", "Against it", "Micro-F1", "Peak MB"))
    own = None
    for contender in ("Tercet", "fastnode2vec", "PecanPy"):
        done = run_python("-m", __name__, "time_walks", shelf.data / "blogcatalog", contender)
        found = json.loads(done.output.splitlines()[-1])
        own = own or found["seconds"]
        gain = f"{found['seconds'] / own:.1f}x"
        print_row(
            contender,
            f"{found['seconds']:.1f}",
            gain,
            f"{found['f1']:.3f}",
            f"{done.megabytes:,.0f}",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps({"time_gcn": time_gcn, "time_walks": time_walks}[sys.argv[1]](*sys.argv[2:])))
