"""Vectors of texts from a backbone that does not learn. Each text is encoded once, ever."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tercet.data.datasets import cache_folder
from tercet.kernels.eight_bits import is_faster_in_eight_bits
from tercet.language.backbone import Backbone
from tercet.language.checkpoint import Checkpoint
from tercet.training.halting import halt_if_asked
from tercet.training.progress import Advance, progress_bar

logger = logging.getLogger(__name__)

# So many are tokenized, encoded and stored at a time.
_TEXTS_A_ROUND = 8192
_KEYS_A_QUERY = 900


class FrozenEncoder:
    def __init__(self, checkpoint: Checkpoint, max_tokens: int, device: torch.device) -> None:
        self.checkpoint, self._max_tokens, self._device = checkpoint, max_tokens, device
        numbers = "int8" if is_faster_in_eight_bits(device) else "float32"
        name = f"{checkpoint.fingerprint}-{max_tokens}-{numbers}.sqlite3"
        self._cache = VectorCache(cache_folder() / "texts" / name)

    def encode(self, texts: Sequence[str], progress: bool | None = False) -> Tensor:
        """[n, width] unit vectors, in the float16 that the cache keeps."""
        keys = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts]
        distinct = dict(zip(keys, texts, strict=True))
        found = self._cache.get(list(distinct))
        missing = sorted(distinct.keys() - found.keys(), key=lambda key: (len(distinct[key]), key))
        # Texts of every length are dealt to each round, so that the time left can be told.
        rounds = -(-len(missing) // _TEXTS_A_ROUND)
        with progress_bar(len(missing), progress if missing else False) as advance:
            for number in range(rounds):
                some = {key: distinct[key] for key in missing[number::rounds]}
                found |= self._encode_new(some, advance)
        values = np.frombuffer(bytearray().join(found[key] for key in keys), np.float16)
        return torch.from_numpy(values.reshape(len(keys), -1)).to(self._device)

    def _encode_new(self, texts: Mapping[bytes, str], advance: Advance) -> dict[bytes, bytes]:
        keys, found = list(texts), {}
        inputs = self._backbone.inputs(list(texts.values()), self._max_tokens)
        try:
            for rows, vectors in self._backbone.read(inputs):
                for row, unit in zip(
                    rows, normalize(vectors).half().numpy(force=True), strict=True
                ):
                    found[keys[row]] = unit.tobytes()
                    advance("encoding texts")
                halt_if_asked()
        finally:
            self._cache.put(found)
        return found

    @cached_property
    def _backbone(self) -> Backbone:
        return Backbone.load(self.checkpoint, self._device).for_reading()


class VectorCache:
    """Vectors by the hash of their text, which itself is not kept. Work goes on without it."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_usable = path, True

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        with self._excused(), closing(self._connect()) as store:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                places = ",".join("?" * len(some))
                found.update(store.execute(f"SELECT * FROM vectors WHERE key IN ({places})", some))
        return found

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        with self._excused(), closing(self._connect()) as store, store:
            store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        store = sqlite3.connect(self._path, timeout=60)
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        return store

    @contextmanager
    def _excused(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as fault:
            if self._is_usable:
                remedy = "Delete it, or set TERCET_CACHE to another folder."
                logger.warning("The cache %s cannot be used: %s. %s", self._path, fault, remedy)
            self._is_usable = False
