"""Where a network's settings depart from `Plan`'s. They were chosen without test items."""

import math
from typing import Any, NamedTuple

from tercet.graphs.plans import Plan

Recipe = dict[str, Any]


class Supply(NamedTuple):
    """How many items have a label to train on, and how many features the user has given."""

    labels: int = 1
    features: int = 0


_BY_TASK: dict[str, Recipe] = {
    "nodes": {},
    "nearness": {"dim": 128, "dropout": 0.4, "learning_rate": 0.004, "epochs": 60},
    "graphs": {
        "dim": 32,
        "layers": 3,
        "heads": 4,
        "dropout": 0.3,
        "weight_decay": 1e-4,
        "epochs": 100,
        "patience": 20,
        "batch_size": 64,
        "learning_rate": 0.005,
    },
}
_FOR_VECTORS: Recipe = {"dim": 256, "dropout": 0.2, "weight_decay": 1e-4}
# The noise of dropout does not average out in these, so they take less.
_UNAVERAGED = ("sage-pool", "sage-lstm", "sage-attention", "gated")
_USUAL_DEPTH = 5
_BY_SAMPLER: dict[str, Recipe] = {"control-variates": {"fanout": 2}}


def recipe_for(method: str, task: str, given: Recipe, supply: Supply) -> Recipe:
    """The method "vectors" is the classifier of a shallow method's vectors."""
    own = _for_nodes(method, supply) if task == "nodes" else {}
    recipe = _BY_TASK[task] | own | _BY_SAMPLER.get(given.get("sampler", ""), {})
    if (slowing := given.get("layers", 0) / _USUAL_DEPTH) > 1:
        # A change in the weights acts once at each step, and a gain takes longer to show.
        rate, patience = (
            recipe.get(name, getattr(Plan, name)) for name in ("learning_rate", "patience")
        )
        recipe |= {"learning_rate": rate / slowing, "patience": round(patience * slowing)}
    return recipe


def _for_nodes(method: str, supply: Supply) -> Recipe:
    if method == "vectors":
        return _FOR_VECTORS
    if not supply.features:
        # R-GCN then has a row for each node and each basis.
        recipe = {"dropout": 0.4, "weight_decay": 0.05 / max(supply.labels, 50)}
        return recipe | {"dim": 16} if method == "rgcn" else recipe
    # The fewer labels there are for each feature, the easier they are to memorise.
    scarcity = supply.features / supply.labels
    most = 0.4 if method in _UNAVERAGED else 0.8
    dropout = round(min(max(0.5 + 0.3 * math.log10(scarcity), 0.2), most), 2)
    restraint = min(max(0.125 * math.sqrt(scarcity), 0.1), 0.8)
    return {"dropout": dropout, "weight_decay": restraint / max(supply.labels, 50)}
