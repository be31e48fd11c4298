"""Models by name."""

import pandas as pd

from tercet.errors import SettingError, suggestion
from tercet.language.methods import TEXT_METHODS
from tercet.links.factorized import Factorized
from tercet.links.methods import DEFAULT_MODEL, ENCODED, METHODS, Method, embedding_method
from tercet.links.models import MODELS

NAMED_METHODS = METHODS | TEXT_METHODS


def models() -> pd.DataFrame:
    """The built-in models: name, score, paper, and which is the default."""
    methods = METHODS | ENCODED | TEXT_METHODS
    rows = [(name, method.score, method.paper) for name, method in methods.items()]
    for name, kind in MODELS.items():
        formula, _, about = (kind.__doc__ or "").partition("\n\n")
        rows.append((name, formula, about[: about.index(" et al. ") + len(" et al. YYYY")].strip()))
    frame = pd.DataFrame(rows, columns=["name", "score", "paper"])
    return frame.assign(default=frame["name"] == DEFAULT_MODEL)


def find_method(model: str | type[Factorized]) -> tuple[str, Method]:
    """A model's name, and how to train it."""
    if isinstance(model, str) and model.lower() in NAMED_METHODS:
        return model.lower(), NAMED_METHODS[model.lower()]
    if isinstance(model, str) and model.lower() in ENCODED:
        return "complex", ENCODED[model.lower()]
    kind = model_class(model)
    return model_name(kind), embedding_method(kind)


def model_class(model: str | type[Factorized]) -> type[Factorized]:
    if isinstance(model, type) and issubclass(model, Factorized):
        return model
    if not isinstance(model, str):
        raise SettingError(f"model must be a name or a subclass of Factorized, not {model!r}.")
    if model.lower() not in MODELS:
        names = [*METHODS, *ENCODED, *TEXT_METHODS, *MODELS]
        raise SettingError(
            f"There is no model {model!r}.{suggestion(model, names)} "
            f"The models are {', '.join(names)}."
        )
    return MODELS[model.lower()]


def model_name(kind: type[Factorized]) -> str:
    """A user's own class gets a name that no built-in model has."""
    names = (name for name, built_in in MODELS.items() if built_in is kind)
    return next(names, f"custom:{kind.__name__}")
