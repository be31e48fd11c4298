"""From a method's name and the user's options to full settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any, Literal

from tercet.data.reading import Reader, ReadingOptions
from tercet.errors import SettingError, suggestion, unknown_option
from tercet.graphs.plans import DESIGNS, Plan
from tercet.graphs.recipes import Supply, recipe_for
from tercet.graphs.shallow import SHALLOW
from tercet.graphs.shallow.embedding import ShallowPlan
from tercet.training.options import checked_field

Options = Mapping[str, Any]
Task = Literal["nodes", "graphs", "nearness"]

GCN_SAMPLERS = ("fastgcn", "control-variates")

_NETWORK_OPTIONS = tuple(field.name for field in fields(Plan))
_SHALLOW_OPTIONS = tuple(field.name for field in fields(ShallowPlan))


def split_options(options: Options) -> tuple[Reader, dict[str, Any]]:
    """The reader that some of them describe, and the others, checked."""
    given = {name: value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in ReadingOptions.__annotations__ if name in given}
    for name in given.keys() - {*_NETWORK_OPTIONS, *_SHALLOW_OPTIONS}:
        raise unknown_option(
            name, [*_NETWORK_OPTIONS, *_SHALLOW_OPTIONS, *ReadingOptions.__annotations__]
        )
    return Reader(**reading), {
        name: checked_field(Plan if name in _NETWORK_OPTIONS else ShallowPlan, name, value)
        for name, value in given.items()
    }


def method_name(name: Any, task: Task) -> str:
    known = [*DESIGNS] if task == "graphs" else [*SHALLOW, *DESIGNS]
    # One graph's spectrum would depend on the others in its batch.
    known = [method for method in known if (task, method) != ("graphs", "spectral")]
    if str(name).lower() not in known:
        raise SettingError(
            f"There is no method {name!r} for this.{suggestion(str(name), known)} "
            f"The methods are {', '.join(known)}."
        )
    return str(name).lower()


def embedding_method(name: Any, features: Any) -> str:
    return method_name(name or ("node2vec" if features is None else "gcn"), "nearness")


def is_shallow(name: Any, features: Any) -> bool:
    return embedding_method(name, features) in SHALLOW


def require_effect(options: Options, methods: Sequence[str], task: Task) -> None:
    """Every option must matter to one of the methods."""
    used = {name for method in methods for name in _used(method, options, task)}
    for name in sorted(options.keys() - used):
        how = " and these options" * (name in ("fanout", "batch_size", "patience"))
        raise SettingError(f"{name} has no effect with {' or '.join(methods)}{how}. Leave it out.")
    if (sampler := options.get("sampler")) in GCN_SAMPLERS and methods[0] != "gcn":
        raise SettingError(f"The sampler {sampler} is for gcn. With {methods[0]}, use neighbours.")


def network_plan(method: str, options: Options, task: Task, supply: Supply) -> Plan:
    """That of a shallow method is for the classifier of its vectors."""
    if method in SHALLOW:
        return Plan(**recipe_for("vectors", task, {}, supply), seed=options.get("seed", 0))
    used = _used(method, options, task)
    given = {name: value for name, value in options.items() if name in used}
    # A given number of epochs is run in full.
    patience = {"patience": given["epochs"]} if "epochs" in given else {}
    return Plan(**recipe_for(method, task, given, supply) | patience | given)


def shallow_plan(method: str, options: Options) -> ShallowPlan:
    return ShallowPlan(**{k: v for k, v in options.items() if k in SHALLOW[method].options})


def _used(method: str, options: Options, task: Task) -> Iterable[str]:
    if method in SHALLOW:
        return SHALLOW[method].options
    is_sampled = options.get("sampler", "full") != "full"
    is_used = {
        "heads": DESIGNS[method].has_attention,
        "pool": task == "graphs",
        "sampler": task != "graphs" and method not in ("spectral", "mlp"),
        "fanout": is_sampled,
        "batch_size": is_sampled or task == "graphs",
        "patience": task != "nearness" and "epochs" not in options,
    }
    return [name for name in _NETWORK_OPTIONS if is_used.get(name, True)]
