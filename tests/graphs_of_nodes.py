"""Small graphs with classes, as frames and as files."""

import numpy as np
import pandas as pd


def communities(count=120, seed=0, prefix="n", *, mixing=0.05, signal=1.0):
    """Edges, a table of features, and classes. `mixing` is the share of edges between classes."""
    random = np.random.default_rng(seed)
    names, classes = np.array([f"{prefix}{n}" for n in range(count)]), np.arange(count) % 3
    heads = np.arange(count).repeat(4)
    shifts = (random.random(len(heads)) < mixing) * random.integers(1, 3, len(heads))
    tails = (heads + 3 * random.integers(1, count // 3, len(heads)) + shifts) % count
    values = (signal * np.eye(3)[classes] + random.normal(0, 0.6, (count, 3))).round(3)
    return (
        pd.DataFrame({"source": names[heads], "target": names[tails]}),
        pd.DataFrame(values, columns=["a", "b", "c"]).assign(node=names)[["node", "a", "b", "c"]],
        pd.DataFrame({"node": names, "class": np.array(["red", "green", "blue"])[classes]}),
    )


def as_folder(folder, **frames):
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return folder


def rings_and_stars(folder, count=40):
    """In the TU format. The two classes have equal sizes and node labels."""
    edges, members = [], []
    for graph in range(count):
        first, size = len(members) + 1, 5 + graph // 2 % 4
        members += [graph + 1] * size
        for n in range(1, size + graph % 2):
            ends = (first + n - 1, first + n % size) if graph % 2 else (first, first + n)
            edges += ["{}, {}".format(*ends), "{1}, {0}".format(*ends)]
    files = {
        "A": edges,
        "graph_indicator": members,
        "graph_labels": [1 if graph % 2 else -1 for graph in range(count)],
        "node_labels": [node % 2 for node in range(len(members))],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / f"SHAPES_{name}.txt").write_text("".join(f"{line}\n" for line in lines))
    return folder
