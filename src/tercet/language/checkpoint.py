"""A pretrained model's files, found by hub name or folder."""

import hashlib
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from tercet.errors import SettingError, import_extra

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MASKED_MODEL = "distilbert/distilbert-base-uncased"

_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_OTHER_FILES = ("config.json", *TOKENIZER_FILES, "vocab.*")


@dataclass(frozen=True)
class Checkpoint:
    """`name` finds it again from any working directory."""

    name: str
    folder: Path

    @classmethod
    def find(cls, name: str, fingerprint: str | None = None) -> "Checkpoint":
        """With a `fingerprint`, it must still be the model that something was trained on."""
        found = cls._locate(name)
        if fingerprint is not None and found.fingerprint != fingerprint:
            raise SettingError(
                f"The backbone {name} has changed since this model was trained, so it would "
                "misread new text. Restore it, or train again."
            )
        return found

    @classmethod
    def _locate(cls, name: str) -> "Checkpoint":
        """A model that has been downloaded is used as it is, with no request to the hub."""
        path = Path(name).expanduser()
        if path.is_dir():
            if not _is_whole(path):
                raise SettingError(
                    f"{path} lacks config.json or the weights. Give --backbone a folder written "
                    "by save_pretrained, or a hub name."
                )
            return cls(str(path.absolute()), path)
        is_path = name.startswith((".", "~")) or path.is_absolute() or len(path.parts) not in (1, 2)
        if is_path or Path(path.parts[0]).exists():
            raise SettingError(f"There is no folder {path}. Give --backbone a folder or hub name.")
        with explained(name):
            folder = _downloaded(name)
        if folder is None:
            library = transformers()  # Its first import would undo the muting.
            with explained(name):
                library.AutoTokenizer.from_pretrained(name)
                library.AutoModel.from_pretrained(name)
                folder = _downloaded(name)
        assert folder is not None
        return cls(name, folder)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal weights, configuration and tokenizer."""
        digest = hashlib.sha256()
        others = [path for pattern in _OTHER_FILES for path in sorted(self.folder.glob(pattern))]
        for path in (*_weights(self.folder), *others):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:24]

    def tokenizer_files(self) -> dict[str, str]:
        """By name, the texts that `AutoTokenizer.from_pretrained` needs."""
        with explained(self.name), tempfile.TemporaryDirectory() as scratch:
            transformers().AutoTokenizer.from_pretrained(self.folder).save_pretrained(scratch)
            return {name: Path(scratch, name).read_text("utf-8") for name in TOKENIZER_FILES}


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Whatever goes wrong in loading becomes one line, and the libraries' own reports are muted."""
    loggers = [logging.getLogger(library) for library in ("transformers", "huggingface_hub")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        yield
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as fault:
        reason = str(fault).strip().partition("\n")[0][:200].rstrip(". ")
        raise SettingError(
            f"The model {name!r} cannot be loaded: {reason}. Check the name and the connection, or "
            "give --backbone a folder written by save_pretrained."
        ) from None
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def transformers() -> Any:
    return import_extra("transformers", "text")


def _downloaded(name: str) -> Path | None:
    found = import_extra("huggingface_hub", "text").try_to_load_from_cache(name, "config.json")
    return Path(found).parent if isinstance(found, str) and _is_whole(Path(found).parent) else None


def _is_whole(folder: Path) -> bool:
    return (folder / "config.json").is_file() and bool(_weights(folder))


def _weights(folder: Path) -> list[Path]:
    return next((found for name in _WEIGHTS if (found := sorted(folder.glob(name)))), [])
