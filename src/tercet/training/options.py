"""Checks on the value of an option, by the type of its field in a dataclass of settings."""

import math
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

from tercet.errors import SettingError, unknown_option

_MAY_BE_ZERO = {
    *("seed", "margin", "temperature", "penalty_weight", "relation_loss"),
    *("dropout", "weight_decay", "steps"),
}
_LARGEST = {
    "dim": 65_536,
    "negatives": 1_000_000,
    "epochs": 1_000_000,
    "steps": 1_000_000,
    "seed": 2**63 - 1,
    "dropout": 0.95,
    "layers": 1000,
    "hops": 100,
    "walks": 10_000,
    "length": 10_000,
    "window": 100,
    "max_tokens": 8192,
    "candidates": 64,
}


def checked_field(settings: Any, name: str, value: Any) -> Any:
    """The value in its plain form, if the option exists and takes it."""
    kinds: dict[str, Any] = {field.name: field.type for field in fields(settings)}
    if name not in kinds:
        raise unknown_option(name, kinds)
    if (kind := kinds[name]) is bool:
        if not isinstance(value, bool):
            raise SettingError(f"{name} must be True or False, not {value!r}.")
        return value
    if kind in (int, float):
        return checked_number(name, value, kind)
    if str(value).lower() not in kind.__args__:
        raise SettingError(f"{name} must be one of {', '.join(kind.__args__)}, not {value!r}.")
    return str(value).lower()


def checked_number(name: str, value: Any, kind: type = int) -> Any:
    is_number = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if not is_number or not (value > 0 or (value == 0 and name in _MAY_BE_ZERO)):
        noun = "a whole number" if kind is int else "a number"
        bound = "zero or more" if name in _MAY_BE_ZERO else "above zero"
        raise SettingError(f"{name} must be {noun}, {bound}, not {value!r}.")
    if value > (largest := _LARGEST.get(name, 10**9)) or not math.isfinite(value):
        raise SettingError(f"{name} must be at most {largest:,}, not {value!r}.")
    return kind(value)


def checked_share(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise SettingError(f"{name} must be from 0 to below 1, not {value!r}.")
    return float(value)


def checked_top(top: Any) -> int:
    if not isinstance(top, Integral) or int(top) < 1:
        raise SettingError(f"top must be a whole number, 1 or more, not {top!r}.")
    return int(top)
