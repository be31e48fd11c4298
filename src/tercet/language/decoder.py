"""A causal language model: it reads on from a cached prefix, scores tokens and writes."""

import copy
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from tercet.errors import SettingError
from tercet.kernels.eight_bits import is_faster_in_eight_bits
from tercet.language.adapters import Adapter, make_adaptable
from tercet.language.backbone import Tokens
from tercet.language.checkpoint import Checkpoint, explained, transformers
from tercet.training.devices import keep_heap_warm

_TOP_K = 40


class Prefix(NamedTuple):
    """Rows that have been read. `is_token` covers the whole cache, and `states` the last part."""

    cache: Any
    is_token: Tensor
    states: Tensor

    def take(self, rows: Tensor | Sequence[int]) -> "Prefix":
        """Any rows, any number of times. This prefix stays as it is."""
        rows = torch.as_tensor(rows, device=self.states.device)
        (cache := _branch(self.cache)).batch_select_indices(rows)
        return Prefix(cache, self.is_token[rows], self.states[rows, -1:])


class Written(NamedTuple):
    """`tokens` lack the one that stopped them. `states` is the sum of their hidden states."""

    tokens: list[int]
    mean_log_probability: float
    states: Tensor
    is_finished: bool


def _branch(cache: Any) -> Any:
    """A cache grows by making new tensors, so two can share the old ones."""
    made = copy.copy(cache)
    made.layers = [copy.copy(layer) for layer in cache.layers]
    return made


class Decoder:
    """Passes that need no gradient run in 8-bit integers where those are faster."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        library = transformers()
        library.utils.logging.disable_progress_bar()
        with explained(checkpoint.name):
            self.tokenizer = library.AutoTokenizer.from_pretrained(checkpoint.folder)
            network, report = library.AutoModelForCausalLM.from_pretrained(
                checkpoint.folder, dtype=torch.float32, output_loading_info=True
            )
        is_encoder = getattr(network.config, "is_decoder", True) is False
        if report["missing_keys"] or is_encoder or self.tokenizer.eos_token_id is None:
            raise SettingError(
                f"{checkpoint.name} is not a whole causal language model. Give one such as "
                "HuggingFaceTB/SmolLM2-135M-Instruct."
            )
        network.to(device).eval().requires_grad_(False)
        self.checkpoint, self.device, self.end = (
            checkpoint,
            device,
            int(self.tokenizer.eos_token_id),
        )
        self.longest = int(getattr(network.config, "max_position_embeddings", 2048))
        self.body, self.head = network.base_model, network.get_output_embeddings().weight.data
        self.layers = make_adaptable(self.body, is_faster_in_eight_bits(device))
        keep_heap_warm()

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        """A text that happens to hold a special token stays text."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return list(self.tokenizer(list(texts), **options)["input_ids"]) if texts else []

    def text(self, tokens: Tokens) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))

    @contextmanager
    def using(self, adapter: Adapter | None) -> Iterator[None]:
        pairs = [] if adapter is None else list(zip(adapter.downs, adapter.ups, strict=True))
        try:
            for layer, pair in zip(self.layers[::-1], pairs[::-1], strict=False):
                layer.adapter = pair
            yield
        finally:
            for layer in self.layers:
                layer.adapter = None

    def read(self, rows: Sequence[Tokens], after: Prefix | None = None) -> Prefix:
        """Short rows are padded at the front, so that every row ends in a token."""
        longest = max(map(len, rows))
        padded = [[-1] * (longest - len(row)) + list(row) for row in rows]
        ids = torch.tensor(padded, device=self.device)
        is_token = ids >= 0 if after is None else torch.cat([after.is_token, ids >= 0], 1)
        found = self.body(
            input_ids=ids.clamp(min=0),
            attention_mask=is_token,
            position_ids=(is_token.cumsum(1) - 1).clamp(min=0)[:, -longest:],
            cache=after and _branch(after.cache),
            use_cache=True,
        )
        return Prefix(found.cache, is_token, found.last_hidden_state)

    def loss(
        self,
        prompts: Sequence[Tokens],
        targets: Sequence[Tokens],
        after: Prefix | None = None,
        among: Tensor | None = None,
    ) -> Tensor:
        """The mean over the targets' tokens. `among` is a sorted part of the vocabulary."""
        rows = [[*prompt, *target[:-1]] for prompt, target in zip(prompts, targets, strict=True)]
        states = self.read(rows, after).states
        lengths = torch.tensor([len(target) for target in targets], device=self.device)
        is_asked = torch.arange(states.shape[1], 0, -1, device=self.device) <= lengths[:, None]
        wanted = lengths.new_tensor([token for target in targets for token in target])
        if among is None:
            return cross_entropy(states[is_asked] @ self.head.T, wanted)
        return cross_entropy(
            states[is_asked] @ self.head[among].T, torch.searchsorted(among, wanted)
        )

    @torch.no_grad()
    def write(
        self,
        prefix: Prefix,
        most: int,
        stops: Collection[int],
        random: torch.Generator | None = None,
        temperature: float = 1.0,
        among: Tensor | None = None,
    ) -> list[Written]:
        """Go on from each row: by top-k sampling with a generator, and greedily without."""
        head, count = self.head if among is None else self.head[among], len(prefix.states)
        tokens: list[list[int]] = [[] for _ in range(count)]
        logs, sums = torch.zeros(count), torch.zeros_like(prefix.states[:, -1])
        rows, is_finished = torch.arange(count), torch.zeros(count, dtype=torch.bool)
        for _ in range(most):
            places, log = _choose(prefix.states[:, -1] @ head.T, random, temperature)
            chosen = (places if among is None else among[places]).tolist()
            logs[rows] += log.cpu()
            going = [n for n, token in enumerate(chosen) if token not in stops]
            is_finished[rows] = True
            if not going:
                break
            if len(going) < len(rows):
                rows, prefix = rows[going], prefix.take(going)
            is_finished[rows] = False
            for row, n in zip(rows.tolist(), going, strict=True):
                tokens[row].append(chosen[n])
            prefix = self.read([[chosen[n]] for n in going], prefix)
            sums[rows] += prefix.states[:, -1]
        parts = zip(tokens, logs.tolist(), sums, is_finished.tolist(), strict=True)
        return [Written(ids, log / (len(ids) + done), own, done) for ids, log, own, done in parts]


def _choose(
    logits: Tensor, random: torch.Generator | None, temperature: float
) -> tuple[Tensor, Tensor]:
    best, tokens = logits.topk(min(_TOP_K if random else 1, logits.shape[1]))
    if random:
        drawn = torch.multinomial((best / temperature).softmax(1).cpu(), 1, generator=random)
        best, tokens = (part.gather(1, drawn.to(part.device)) for part in (best, tokens))
    return tokens[:, 0], best[:, 0] - logits.logsumexp(1)
