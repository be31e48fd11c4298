"""Vectors of texts from a backbone that does not learn. Each text is encoded once, ever."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tercet.data.datasets import cache_folder
from tercet.kernels.adjacency import Array
from tercet.kernels.eight_bits import is_faster_in_eight_bits
from tercet.language.backbone import Backbone
from tercet.language.checkpoint import Checkpoint
from tercet.training.halting import halt_if_asked
from tercet.training.progress import progress_bar

logger = logging.getLogger(__name__)

# So many are tokenized, encoded and stored at a time.
_TEXTS_A_ROUND = 8192
_KEYS_A_QUERY = 900

Text = TypeVar("Text", bound=Sized)


class FrozenEncoder:
    def __init__(self, checkpoint: Checkpoint, max_tokens: int, device: torch.device) -> None:
        self.checkpoint, self._max_tokens, self._device = checkpoint, max_tokens, device
        numbers = "int8" if is_faster_in_eight_bits(device) else "float32"
        name = f"{checkpoint.fingerprint}-{max_tokens}-{numbers}.sqlite3"
        self._cache = VectorCache(cache_folder() / "texts" / name)

    def encode(self, texts: Sequence[str], progress: bool | None = False) -> Tensor:
        """[n, width] unit vectors, in the float16 that the cache keeps."""
        keys = list(map(key_of, texts))
        found = self._cache.filled(dict(zip(keys, texts, strict=True)), self._encode, progress)
        values = np.frombuffer(bytearray().join(found[key] for key in keys), np.float16)
        return torch.from_numpy(values.reshape(len(keys), -1)).to(self._device)

    def encode_pieces(self, texts: Sequence[Sequence[str]], progress: bool | None) -> list[Array]:
        """Each text comes in pieces, and is read whole. It gets float16 rows: the state of its
        summary token, and then each piece's mean state."""
        keys = [key_of(json.dumps(pieces), b"pieces") for pieces in texts]
        found = self._cache.filled(dict(zip(keys, texts, strict=True)), self._by_piece, progress)
        pairs = zip(keys, texts, strict=True)
        return [np.frombuffer(found[k], np.float16).reshape(len(t) + 1, -1) for k, t in pairs]

    def _encode(self, texts: Sequence[str]) -> Iterator[tuple[int, bytes]]:
        for rows, vectors in self._backbone.read(self._backbone.inputs(texts, self._max_tokens)):
            yield from zip(
                rows, map(bytes, normalize(vectors).half().numpy(force=True)), strict=True
            )

    def _by_piece(self, texts: Sequence[Sequence[str]]) -> Iterator[tuple[int, bytes]]:
        backbone, pieces = self._backbone, list({piece: 0 for own in texts for piece in own})
        known = dict(zip(pieces, backbone.split(pieces, self._max_tokens), strict=True))
        parts = [_fitted([known[piece] for piece in own], backbone.longest - 2) for own in texts]
        inputs = [backbone.joined([token for part in own for token in part]) for own in parts]
        for rows, states in backbone.read_states(inputs):
            for row, own in zip(rows, states.numpy(force=True), strict=True):
                sizes = np.array([1, *map(len, parts[row])])
                sums = np.add.reduceat(own, [0, *sizes.cumsum()])[:-1]
                means = sums / sizes.clip(min=1)[:, None]
                yield row, means.astype(np.float16).tobytes()

    @cached_property
    def _backbone(self) -> Backbone:
        return Backbone.load(self.checkpoint, self._device).for_reading()


def _fitted(parts: list[list[int]], room: int) -> list[list[int]]:
    """The longest parts are cut until all fit."""
    most = max(map(len, parts))
    while sum(min(len(part), most) for part in parts) > room:
        most -= 1
    return [part[:most] for part in parts]


def key_of(text: str, kind: bytes = b"") -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16, person=kind).digest()


class VectorCache:
    """Vectors by the hash of their text, which itself is not kept. Work goes on without it."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_usable = path, True

    def filled(
        self,
        texts: Mapping[bytes, Text],
        make: Callable[[Sequence[Text]], Iterator[tuple[int, bytes]]],
        progress: bool | None,
    ) -> dict[bytes, bytes]:
        """For every key. `make` yields the missing ones by position, in any order."""
        found = self.get(list(texts))
        missing = sorted(texts.keys() - found.keys(), key=lambda key: (len(texts[key]), key))
        # Texts of every length are dealt to each round, so that the time left can be told.
        rounds = -(-len(missing) // _TEXTS_A_ROUND)
        with progress_bar(len(missing), progress if missing else False) as advance:
            for keys in (missing[number::rounds] for number in range(rounds)):
                made = {}
                try:
                    for row, value in make([texts[key] for key in keys]):
                        made[keys[row]] = value
                        advance("encoding texts")
                        halt_if_asked()
                finally:
                    self.put(made)
                found |= made
        return found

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
