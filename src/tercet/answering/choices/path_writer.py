"""A causal model that has learned a graph's walks, and writes a path between any two phrases."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tercet.data.datasets import cache_folder
from tercet.kernels.adjacency import Array
from tercet.language.adapters import Adapter
from tercet.language.decoder import Decoder
from tercet.language.frozen import VectorCache, key_of
from tercet.language.verbaliser import Verbaliser
from tercet.links.evidence.index import PathIndex
from tercet.links.evidence.paths import random_paths
from tercet.training.checkpoints import Stage
from tercet.training.examples import Examples
from tercet.training.modules import seeded

Pair = tuple[str, str]

_WALKS, _WALKS_A_FACT, _BATCH, _RATE = 12_000, 20, 24, 2e-3
_WALKS_ON_A_GPU = 500_000
_NAME_TOKENS, _MOST_WRITTEN, _PAIRS_A_BATCH = 8, 16, 256


class PathWriter:
    """It reads `target <SEP> source`, where <SEP> is the model's end token, and ends a line."""

    def __init__(self, decoder: Decoder, verbaliser: Verbaliser, adapter: Adapter) -> None:
        self._decoder, self._verbaliser, self.adapter = decoder, verbaliser, adapter
        self._stop = decoder.split(["\n"])[0][0]

    @classmethod
    def fit(
        cls, decoder: Decoder, verbaliser: Verbaliser, index: PathIndex, progress: bool | None
    ) -> "PathWriter":
        """It depends on the graph and the model alone, so the cache keeps it for later runs."""
        most = _WALKS if decoder.device.type == "cpu" else _WALKS_ON_A_GPU
        count = min(most, _WALKS_A_FACT * len(index.facts))
        paths = random_paths(index, count, np.random.default_rng(0)).tolist()
        walks = [verbaliser.walk([n for n in path if n >= 0]) for path in paths]
        key = key_of(repr((decoder.checkpoint.fingerprint, verbaliser.entities, walks, _RATE)))
        with seeded(0, decoder.device):
            made = cls(decoder, verbaliser, Adapter.for_layers(decoder.layers))
            prompts = made._prompts([(walk[0], walk[-1]) for walk in walks])
            targets = [
                [*(t for part in made._tokens(w[1:]) for t in part), made._stop] for w in walks
            ]

            def loss(rows: list[int]) -> Tensor:
                asked = [prompts[n] for n in rows], [targets[n] for n in rows]
                with decoder.using(made.adapter):
                    return decoder.loss(*asked, among=made._vocabulary)

            lengths = [len(a) + len(b) for a, b in zip(prompts, targets, strict=True)]
            folder = cache_folder() / "paths"
            with suppress(OSError):  # The stage then says that it cannot save.
                folder.mkdir(0o700, parents=True, exist_ok=True)
            stage, examples = Stage(folder / key.hex()), Examples(lengths, _BATCH, loss)
            examples.fit(made.adapter, 1, _RATE, progress, "learning walks, epoch", stage=stage)
        return made

    def write(self, pairs: Sequence[Pair], progress: bool | None) -> tuple[Array, list[bytes]]:
        """Each path's mean hidden state in float16, and its tokens for `text`."""
        texts = ["\0".join(pair) for pair in pairs]
        keys, size = list(map(key_of, texts)), 2 * self._decoder.head.shape[1]
        found = self._cache.filled(dict(zip(keys, texts, strict=True)), self._written, progress)
        states = np.frombuffer(bytearray().join(found[key][:size] for key in keys), np.float16)
        return states.reshape(len(keys), -1), [found[key][size:] for key in keys]

    def text(self, tokens: bytes) -> str:
        return self._decoder.text(np.frombuffer(tokens, np.int32).tolist()).strip()

    def _written(self, texts: Sequence[str]) -> Iterator[tuple[int, bytes]]:
        prompts = self._prompts([text.partition("\0")[::2] for text in texts])
        order, decoder = sorted(range(len(prompts)), key=lambda n: len(prompts[n])), self._decoder
        for start in range(0, len(order), _PAIRS_A_BATCH):
            rows = order[start : start + _PAIRS_A_BATCH]
            with torch.no_grad(), decoder.using(self.adapter):
                prefix = decoder.read([prompts[row] for row in rows])
                paths = decoder.write(prefix, _MOST_WRITTEN, {self._stop}, among=self._vocabulary)
            sums = (prefix.states * prefix.is_token[..., None]).sum(1)
            for row, path, own in zip(rows, paths, sums, strict=True):
                mean = (own + path.states) / (len(prompts[row]) + len(path.tokens))
                yield (
                    row,
                    bytes(mean.half().numpy(force=True)) + bytes(np.array(path.tokens, np.int32)),
                )

    def _tokens(self, names: Sequence[str]) -> list[list[int]]:
        return [part[:_NAME_TOKENS] for part in self._decoder.split([f" {name}" for name in names])]

    def _prompts(self, pairs: Sequence[Pair]) -> list[list[int]]:
        sources, targets = (self._tokens(names) for names in zip(*pairs, strict=True))
        return [[*b, self._decoder.end, *a] for a, b in zip(sources, targets, strict=True)]

    @cached_property
    def _vocabulary(self) -> Tensor:
        """Only the tokens of the graph's names are scored, which spares most of the head's work."""
        verbaliser = self._verbaliser
        steps = map(verbaliser.step, range(2 * len(verbaliser.relations)))
        used = {token for name in self._tokens([*verbaliser.entities, *steps]) for token in name}
        return torch.tensor(sorted(used | {self._stop}), device=self._decoder.device)

    @cached_property
    def _cache(self) -> VectorCache:
        digest = hashlib.sha256(self._decoder.checkpoint.fingerprint.encode())
        for values in (self._vocabulary, *self.adapter.parameters()):
            digest.update(values.numpy(force=True).tobytes())
        return VectorCache(cache_folder() / "paths" / f"{digest.hexdigest()[:24]}.sqlite3")
