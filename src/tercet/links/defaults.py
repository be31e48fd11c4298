"""From the user's options, the model and the graph's statistics to full settings."""

from collections.abc import Mapping
from typing import Any

from tercet.errors import SettingError
from tercet.links.factorized import Factorized
from tercet.links.settings import Settings, checked_option
from tercet.links.shape import GraphShape

Options = Mapping[str, Any]

_OWN_NEGATIVES = 64
_STEPS_WITH_ENCODER, _LARGEST_BATCH = 32, 1 << 16
# Learning rates that move a table about equally far.
_RATES = {"adagrad": 0.1, "row-adagrad": 0.1, "adam": 0.01, "sgd": 0.1}
# Training against all entities holds this many scores at a time.
_CLOSED_WORLD_SCORES = 1 << 24


def resolve_settings(
    model: type[Factorized], shape: GraphShape, options: Options, recipe: Options | None = None
) -> Settings:
    """A `recipe` replaces some of the model's defaults. The user's `options` replace both."""
    given = {name: checked_option(name, value) for name, value in options.items()}
    values = _general(shape) | model.defaults(shape) | dict(recipe or {})
    values |= _following(given, values, model, shape) | given
    settings = Settings(**{name: checked_option(name, value) for name, value in values.items()})
    _refuse_idle_options(settings, given)
    _refuse_misfits(settings, model)
    return settings


def _general(shape: GraphShape) -> dict[str, Any]:
    negatives = 512
    return {
        "dim": shape.dim(256),
        "epochs": shape.epochs(20),
        "batch_size": shape.batch_size,
        "run_length": 1,
        # Where there are no more entities than negatives, scoring them all is exact and no dearer.
        "sampling": "all" if shape.entities <= negatives else "shared",
        "negatives": negatives,
        "corrupt": "uniform",
        "skip_known": False,
        "loss": "softmax",
        "margin": 0.0,
        "scale": 1.0,
        "temperature": 1.0,
        "penalty": "none",
        "penalty_weight": 0.05,
        "reciprocal": True,
        "relation_loss": 0.0,
        "optimiser": "adagrad",
        "learning_rate": 0.1,
        "relation_rate": 1.0,
        "decay": True,
        "patience": 4,
        "seed": 0,
    }


def _following(
    given: Options, defaults: Options, model: type[Factorized], shape: GraphShape
) -> dict[str, Any]:
    """The defaults that change because of what the user has asked for."""
    implied: dict[str, Any] = {}
    if "corrupt" in given:
        implied["sampling"] = "own"
    elif "negatives" in given:
        implied["sampling"] = "shared"
    if given.get("corrupt") in ("head", "tail"):
        implied["reciprocal"] = False
    if "penalty_weight" in given and defaults["penalty"] == "none":
        implied["penalty"] = "l2"
    chosen = {**defaults, **implied, **given}
    if chosen.get("encoder", "none") != "none":
        implied |= (changed := _with_encoder(defaults, shape))
        defaults = {**defaults, **changed}
    if chosen["optimiser"] == "adagrad" and shape.is_huge(chosen["dim"]):
        implied["optimiser"] = "row-adagrad"
    if chosen["sampling"] == "own":
        implied["negatives"] = _OWN_NEGATIVES
    if chosen["sampling"] == "all":
        most = max(1, _CLOSED_WORLD_SCORES // (2 * shape.entities))
        implied["batch_size"] = min(defaults["batch_size"], most)
    if chosen["loss"] != "softmax":
        # Only a softmax can shrug off a true fact among its negatives.
        implied["skip_known"] = True
        distance = model.typical_distance * chosen["scale"]
        implied["margin"] = max(0.7 * distance, 4.0) if chosen["loss"] == "margin" else distance
    if chosen["penalty"] != defaults["penalty"] or chosen["loss"] != "softmax":
        implied["penalty_weight"] = 0.01
    if chosen["optimiser"] != defaults["optimiser"]:
        ratio = _RATES[chosen["optimiser"]] / _RATES[defaults["optimiser"]]
        implied["learning_rate"] = defaults["learning_rate"] * ratio
        if chosen["optimiser"] == "sgd":
            implied["learning_rate"] = _RATES["sgd"] / chosen["scale"]
            # Nothing damps the sum over the many queries of a batch that share a relation.
            implied["relation_rate"] = min(1, (shape.relations / chosen["batch_size"]) ** 0.5)
    return implied


def _with_encoder(defaults: Options, shape: GraphShape) -> dict[str, Any]:
    """Each step encodes the whole graph, so an epoch gets few.

    A crowded graph then validates better with longer steps and a lighter N3 penalty.
    """
    wanted = min(shape.facts // _STEPS_WITH_ENCODER, _LARGEST_BATCH)
    boldness = min(shape.crowding, 2) if defaults["penalty"] == "n3" else 1
    return {
        "batch_size": max(defaults["batch_size"], wanted),
        "learning_rate": defaults["learning_rate"] * boldness,
        "penalty_weight": defaults["penalty_weight"] / boldness,
    }


def _refuse_idle_options(settings: Settings, given: Options) -> None:
    idle = {
        "corrupt": settings.sampling != "own" and f"{settings.sampling} sampling",
        "negatives": settings.sampling == "all" and "all entities as negatives",
        "margin": settings.loss == "softmax" and "the softmax loss",
        "temperature": settings.loss != "adversarial" and f"the {settings.loss} loss",
        "penalty_weight": settings.penalty == "none" and "no penalty",
        "patience": "epochs" in given and "a fixed number of epochs",
    }
    for name in given:
        if reason := idle.get(name):
            raise SettingError(f"{name} has no effect with {reason}. Change one of the two.")


def _refuse_misfits(settings: Settings, model: type[Factorized]) -> None:
    if settings.dim % model.dim_multiple:
        raise SettingError(
            f"dim must be a multiple of {model.dim_multiple} for {model.__name__}, "
            f"not {settings.dim}."
        )
    if settings.reciprocal and settings.corrupt in ("head", "tail"):
        raise SettingError(
            f"Corrupting only the {settings.corrupt} leaves half of the reciprocal relations "
            "untrained. Turn reciprocal off."
        )
    if not settings.reciprocal and model.invert is Factorized.invert:
        raise SettingError(f"{model.__name__} has no invert method, so it needs reciprocal on.")
