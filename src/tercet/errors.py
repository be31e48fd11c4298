"""Faults in what the user gave us. The command line turns them into exit status 2."""

import difflib
import importlib
from collections.abc import Iterable
from typing import Any


class TercetError(Exception):
    """A fault in the user's input. The message says what to change."""


class DataError(TercetError):
    """Facts that cannot be read, or cannot be read in only one way."""


class UnknownNameError(TercetError):
    """An entity or relation that the model does not have."""


class SettingError(TercetError):
    """An unknown option, or a value that an option does not take."""


class ModelFolderError(TercetError):
    """A model folder that cannot be opened or must not be replaced."""


class NonFiniteError(TercetError):
    """Scores or losses that are NaN or infinite."""


class TooLargeError(TercetError):
    """A job that would not fit in memory."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. `model` is usable, and was saved in `folder` unless that is None."""

    def __init__(self, model: Any, folder: Any) -> None:
        super().__init__("Training was interrupted. This exception's `model` is usable.")
        self.model, self.folder = model, folder


def suggestion(name: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' with the known names nearest to `name`, or '' when none is near."""
    wanted = name.casefold()
    spellings: dict[str, list[str]] = {}
    for candidate in known:
        spellings.setdefault(candidate.casefold(), []).append(candidate)
    near = difflib.get_close_matches(wanted, spellings, n=3, cutoff=0.7)
    if len(wanted) >= 3:
        near += sorted((folded for folded in spellings if wanted in folded), key=len)[:3]
    matches = [repr(spelling) for folded in dict.fromkeys(near) for spelling in spellings[folded]]
    return f" Did you mean {' or '.join(matches[:3])}?" if matches else ""


def unknown_option(name: str, known: Iterable[str]) -> SettingError:
    return SettingError(f"There is no option {name!r}.{suggestion(name, known)}")


def import_extra(module: str, extra: str) -> Any:
    """A library that only some of Tercet needs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise TercetError(f"This needs {module}. Run: pip install 'tercet[{extra}]'") from None
