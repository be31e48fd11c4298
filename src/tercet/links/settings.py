"""The options of a training run, and the checks on them."""

from dataclasses import dataclass
from typing import Any, Literal

from tercet.training.options import checked_field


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
    optimiser: Literal["adagrad", "row-adagrad", "adam", "sgd"]
    learning_rate: float
    relation_rate: float
    decay: bool
    patience: int
    seed: int
    encoder: Literal["none", "rgcn", "rgat"] = "none"


def checked_option(name: str, value: Any) -> Any:
    return checked_field(Settings, name, value)
