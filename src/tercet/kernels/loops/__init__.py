"""The Numba loops. A module is imported on first use, so a lone prediction never loads Numba."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tercet.kernels.loops import (
        attention,
        clues,
        eight_bits,
        joins,
        known,
        messages,
        mining,
        norms,
        pairs,
        products,
        random_walks,
        ranks,
        routes,
        rows,
        softmax,
        tiles,
        updates,
    )

__all__ = [
    "attention",
    "clues",
    "eight_bits",
    "joins",
    "known",
    "messages",
    "mining",
    "norms",
    "pairs",
    "products",
    "random_walks",
    "ranks",
    "routes",
    "rows",
    "softmax",
    "tiles",
    "updates",
]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")
