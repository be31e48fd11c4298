"""What the user asks of a training run, from arguments and from a settings file."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from tercet.api.catalogue import find_method
from tercet.data.places import existing_file
from tercet.data.reading import ReadingOptions
from tercet.errors import SettingError, unknown_option
from tercet.language.methods import DEFAULT_WITH_TEXT, TEXT_METHODS
from tercet.links.methods import DEFAULT_MODEL, Method
from tercet.links.methods.evidence import PLANS
from tercet.links.methods.job import Effort
from tercet.links.methods.plogicnet import WeightedRules
from tercet.links.settings import Settings, checked_option
from tercet.storage.folder import read_manifest
from tercet.training.options import checked_number

_FILES = ("names", "types", "rules", "descriptions", "text", "word_vectors")
_TEXT_OPTIONS = ("backbone", "max_tokens")
# What a settings file may hold besides the fields of `Settings`.
_KINDS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("model", "effort", "types", "rules", "separator", "encoding", "sheet"), str),
    **dict.fromkeys(("backbone", "text", "word_vectors"), str),
    **dict.fromkeys(("names", "descriptions", "columns"), (str, list)),
    "max_tokens": int,
    **dict.fromkeys(("header", "literals"), bool),
    "holdout": (int, float),
    "weight": (str, int),
}
_OPTIONS = (*_KINDS, *Settings.__annotations__)


@dataclass(frozen=True)
class Request:
    """`options` are those of the embedding. `files` holds the names, types, rules and text."""

    name: str
    method: Method
    effort: Effort
    holdout: float | None
    files: Mapping[str, Any]
    reading: Mapping[str, Any]
    options: Mapping[str, Any]
    text: Mapping[str, Any]

    @classmethod
    def of(cls, settings: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> "Request":
        """Whatever is `given` outranks the file."""
        for key in given.keys() - _OPTIONS:
            raise unknown_option(key, _OPTIONS)
        values = {} if settings is None else read_settings(Path(settings).expanduser())
        values |= {key: value for key, value in given.items() if value is not None}
        name, method = find_method(values.pop("model", DEFAULT_MODEL))
        effort, holdout = values.pop("effort", "standard"), values.pop("holdout", None)
        if str(effort).lower() not in PLANS:
            raise SettingError(f"effort must be one of {', '.join(PLANS)}, not {effort!r}.")
        files, reading, text = (
            {key: values.pop(key) for key in keys if key in values}
            for keys in (_FILES, ReadingOptions.__annotations__, _TEXT_OPTIONS)
        )
        if name == DEFAULT_MODEL and ("descriptions" in files or "backbone" in text):
            method = DEFAULT_WITH_TEXT
        _refuse_unread(name, method, [*files, *text])
        if name in TEXT_METHODS and str(values.get("encoder", "none")).lower() != "none":
            raise SettingError(f"encoder has no effect with {name}, whose entities come from text.")
        if "text" in files and "word_vectors" in files:
            raise SettingError("text is for learning word vectors, so give it or word_vectors.")
        if "max_tokens" in text:
            text["max_tokens"] = checked_number("max_tokens", text["max_tokens"])
        if "backbone" in text:
            text["backbone"] = _backbone(text["backbone"], Path.cwd())
        if "rules" in files and method.judge is not WeightedRules:
            raise SettingError(
                f"rules has no effect with the model {name}. Use it with plogicnet or expressgnn."
            )
        checked = {key: checked_option(key, value) for key, value in values.items()}
        options = {"seed": 0, **method.options, **checked}
        effort = cast(Effort, effort.lower())
        return cls(name, method, effort, holdout, files, reading, options, text)

    @property
    def seed(self) -> int:
        return int(self.options["seed"])

    @property
    def choices(self) -> dict[str, Any]:
        """All that decides the model, once the data has been read."""
        holdout = {} if self.holdout is None else {"holdout": float(self.holdout)}
        return {"model": self.name, "effort": self.effort, **holdout, **self.options, **self.text}

    @property
    def recorded(self) -> dict[str, Any]:
        """As a settings file would hold it. Files that came from memory are left out."""
        files = {key: _paths(value, Path.cwd()) for key, value in self.files.items()}
        # A list given as the text holds sentences, and no paths.
        files["text"] = isinstance(files.get("text"), str) and files["text"]
        reading = {
            key: value if isinstance(value, str | bool) else _plain(value)
            for key, value in self.reading.items()
        }
        return self.choices | reading | {key: paths for key, paths in files.items() if paths}


def _refuse_unread(name: str, method: Method, given: Sequence[str]) -> None:
    methods = {f"{DEFAULT_MODEL} (the default, given descriptions)": DEFAULT_WITH_TEXT}
    for option in given:
        users = [key for key, one in (methods | TEXT_METHODS).items() if option in one.reads]
        if users and option not in method.reads:
            raise SettingError(
                f"{option} has no effect with the model {name}. Use it with {', '.join(users)}."
            )


def _backbone(value: Any, base: Path) -> str:
    """A folder's absolute path, or else the hub name as it is."""
    if not isinstance(value, str | os.PathLike) or not str(value).strip():
        raise SettingError(f"backbone must be a hub name or a folder, not {value!r}.")
    folder = base / Path(value).expanduser()
    return str(folder.absolute() if os.path.isdir(folder) else value)  # noqa: PTH112


def read_settings(path: Path) -> dict[str, Any]:
    """From a TOML file, or those that made the model in a folder."""
    if path.is_dir():
        values = read_manifest(path).get("description", {}).get("options")
        if values is None:
            raise SettingError(f"{path} is from before models recorded their options.")
    else:
        try:
            values = tomllib.loads(existing_file(path).read_text("utf-8-sig"))
        except (OSError, UnicodeError, tomllib.TOMLDecodeError, RecursionError) as fault:
            raise SettingError(
                f'{path} cannot be read as TOML: {fault}. Write lines such as model = "transe".'
            ) from None
    settings = {key.lower().replace("-", "_"): value for key, value in values.items()}
    for key, value in settings.items():
        try:
            if key in Settings.__annotations__:
                checked_option(key, value)
            elif key not in _KINDS:
                raise unknown_option(key, _OPTIONS)
            elif not isinstance(value, _KINDS[key]):
                raise SettingError(f"{key} cannot be {value!r}.")
        except SettingError as fault:
            raise SettingError(f"{path}: {fault}") from None
    if "backbone" in settings:
        settings["backbone"] = _backbone(settings["backbone"], path.parent)
    return settings | {key: _paths(settings[key], path.parent) for key in _FILES if key in settings}


def _plain(value: Any) -> str | list[str]:
    return list(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _paths(value: Any, base: Path) -> Any:
    """One path or several, made absolute. None for anything else."""
    if isinstance(value, str | os.PathLike):
        return str((base / Path(value).expanduser()).absolute())
    if isinstance(value, list | tuple) and all(isinstance(v, str | os.PathLike) for v in value):
        return [_paths(one, base) for one in value]
    return None
