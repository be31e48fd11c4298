"""Test MRR against training seconds on FB15k-237, for Tercet and its peers."""

from pathlib import Path

from benchmarks.measure import in_own_process
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import Shelf

PICTURE = Path(__file__).parents[1] / "docs" / "accuracy-against-time.png"
EFFORTS = ("quick", "standard", "high")
# Each peer's contender, then its settings and the epochs at which it is ranked.
PEERS = {
    "PyTorch-BigGraph, ComplEx": (
        "biggraph",
        [{"dimension": 128, "max_norm": 2.0}, [1, 2, 4, 8, 16]],
    ),
    "PyKEEN, TransE": ("pykeen", [8, 0.1, 9, [1, 2, 4, 8, 16]]),
}

Points = list[tuple[float, float]]


def curve(shelf: Shelf) -> None:
    folder = shelf.data / "fb15k-237"
    runs = [shelf.run("fb15k-237", effort=effort) for effort in EFFORTS]
    lines = {"Tercet": [(run.seconds, run.test["mrr"]) for run in runs]}
    for name, (contender, arguments) in PEERS.items():
        (lines[name],) = in_own_process(folder, contender, "curve", arguments)
    print_heading("Seconds of training, and test MRR", ("Contender", "Points"))
    for name, points in lines.items():
        print_row(name, "; ".join(f"{seconds:.0f} s, {mrr:.3f}" for seconds, mrr in points))
    (epoch,) = in_own_process(folder, "pykeen", "own_epoch", ["transe", 64])
    print_row("One PyKEEN epoch of TransE with 64 negatives", f"{epoch['seconds']:.0f} s")
    draw(lines)


def draw(lines: dict[str, Points]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, points in lines.items():
        axes.plot(*zip(*points, strict=True), marker="o", label=name)
    for effort, point in zip(EFFORTS, lines["Tercet"], strict=True):
        axes.annotate(effort, point, (0, -15), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Seconds of training on two cores", ylabel="Filtered test MRR")
    axes.set_title("FB15k-237")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="lower right")
    figure.savefig(PICTURE, dpi=110)
