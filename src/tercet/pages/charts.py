"""The report's charts, each as the address of an SVG picture."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_INK, _FAINT = "#2557a7", "#8a93a0"


def curve(values: Mapping[int, float], title: str) -> str:
    axes = _axes("Epoch", title)
    axes.plot(list(values), list(values.values()), ".-", color=_INK)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _address(axes.figure)


def reliability_diagram(bins: Sequence[Sequence[float]]) -> str:
    """Of each bin's count, mean probability and frequency."""
    (counts, stated, true), axes = (
        zip(*bins, strict=True),
        _axes("Stated probability", "Share true"),
    )
    axes.plot([0, 1], [0, 1], "--", color=_FAINT, linewidth=1)
    axes.plot(stated, true, color=_INK, linewidth=1)
    sizes = [8 + 150 * (count / max(counts)) ** 0.5 for count in counts]
    axes.scatter(stated, true, sizes, _INK, zorder=2)
    return _address(axes.figure)


def _axes(across: str, up: str) -> Any:
    axes = Figure((4.4, 3.1), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _address(figure: Figure) -> str:
    with rc_context({"svg.hashsalt": "tercet"}):
        figure.savefig(picture := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
