"""The options of a training run, and the checks on them."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal

from tercet.errors import SettingError, unknown_option
from tercet.training.optimiser import OPTIMISERS


@dataclass(frozen=True)
class Settings:
    """Every option, resolved. docs/training.md explains each."""

    dim: int
    epochs: int
    batch_size: int
    run_length: int
    sampling: Literal["shared", "own", "all"]
    negatives: int
    corrupt: Literal["uniform", "bernoulli", "head", "tail", "relation", "any"]
    skip_known: bool
    loss: Literal["softmax", "margin", "logistic", "adversarial"]
    margin: float
    scale: float
    temperature: float
    penalty: Literal["none", "n3", "dura", "l2"]
    penalty_weight: float
    reciprocal: bool
    relation_loss: float
    optimiser: str
    learning_rate: float
    relation_rate: float
    decay: bool
    patience: int
    seed: int


_TYPES: dict[str, Any] = {field.name: field.type for field in fields(Settings)}
_MAY_BE_ZERO = {"seed", "margin", "temperature", "penalty_weight", "relation_loss"}
_LARGEST = {"dim": 65_536, "negatives": 1_000_000, "epochs": 1_000_000, "seed": 2**63 - 1}


def checked_option(name: str, value: Any) -> Any:
    """The value in its plain form, if the option exists and takes it."""
    if name not in _TYPES:
        raise unknown_option(name, _TYPES)
    kind = _TYPES[name]
    if kind is bool:
        if not isinstance(value, bool):
            raise SettingError(f"{name} must be True or False, not {value!r}.")
        return value
    if kind in (int, float):
        return _checked_number(name, value, kind)
    choices = tuple(OPTIMISERS) if name == "optimiser" else kind.__args__
    if str(value).lower() not in choices:
        raise SettingError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return str(value).lower()


def _checked_number(name: str, value: Any, kind: type) -> Any:
    is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if not is_number or not (value > 0 or (value == 0 and name in _MAY_BE_ZERO)):
        noun = "a whole number" if kind is int else "a number"
        bound = "zero or more" if name in _MAY_BE_ZERO else "above zero"
        raise SettingError(f"{name} must be {noun}, {bound}, not {value!r}.")
    if value > (largest := _LARGEST.get(name, 10**9)) or not math.isfinite(value):
        raise SettingError(f"{name} must be at most {largest:,}, not {value!r}.")
    return kind(value)
