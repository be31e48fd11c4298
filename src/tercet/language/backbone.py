"""A BERT-like encoder with its tokenizer: texts in, a vector for each out."""

import copy
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tercet.errors import SettingError, import_extra
from tercet.kernels.eight_bits import is_faster_in_eight_bits, round_rows, rounded_linear
from tercet.language.checkpoint import MASKED_MODEL, Checkpoint, explained, transformers
from tercet.training.checkpoints import as_tensor, from_tensor
from tercet.training.devices import keep_heap_warm
from tercet.training.modules import seeded

logger = logging.getLogger(__name__)

Tokens = Sequence[int]

# A batch's activations should stay in a processor's cache.
TOKENS_A_BATCH = {"cpu": 1024, "cuda": 32_768}
_CHARACTERS_A_TOKEN = 16


class Marks(NamedTuple):
    """The tokenizer's special tokens."""

    start: int
    stop: int
    padding: int
    mask: int | None


class Backbone:
    """`network` is the model as loaded, perhaps with a masked-LM head. It runs without dropout."""

    def __init__(self, network: Any, tokenizer: Any, marks: Marks) -> None:
        self.network, self.tokenizer, self.marks = network.eval(), tokenizer, marks
        tokenizer.no_padding()
        tokenizer.no_truncation()
        # A text that happens to hold "[SEP]" stays text.
        tokenizer.encode_special_tokens = True

    @classmethod
    def load(cls, checkpoint: Checkpoint, device: torch.device) -> "Backbone":
        return cls._open(checkpoint, device, "AutoModel")[0]

    @classmethod
    def load_with_head(
        cls, checkpoint: Checkpoint, device: torch.device
    ) -> tuple["Backbone", bool]:
        """With a masked-LM head, and whether the checkpoint has a trained one."""
        return cls._open(checkpoint, device, "AutoModelForMaskedLM")

    @classmethod
    def load_for_masking(
        cls, checkpoint: Checkpoint, device: torch.device
    ) -> tuple["Backbone", bool]:
        """As `load_with_head`, for a run that will train the head."""
        backbone, has_head = cls.load_with_head(checkpoint, device)
        if backbone.marks.mask is None:
            raise SettingError(
                f"{checkpoint.name} has no mask token. Use {MASKED_MODEL}, or its like."
            )
        if not has_head:
            message = (
                "%s has no trained masked-LM head, so one is learned from nothing. %s has one."
            )
            logger.warning(message, checkpoint.name, MASKED_MODEL)
        return backbone, has_head

    @classmethod
    def _open(
        cls, checkpoint: Checkpoint, device: torch.device, kind: str
    ) -> tuple["Backbone", bool]:
        library = transformers()
        library.utils.logging.disable_progress_bar()
        with explained(checkpoint.name), seeded(0, torch.device("cpu")):
            tokenizer = library.AutoTokenizer.from_pretrained(checkpoint.folder)
            ids = tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id
            if None in ids or len(tokenizer) <= len(tokenizer.all_special_ids):
                raise SettingError(
                    f"{checkpoint.name} lacks a BERT-like tokenizer, with words and a start and a "
                    "separator token. Give --backbone a model such as bert-base-uncased."
                )
            network, report = getattr(library, kind).from_pretrained(
                checkpoint.folder, dtype=torch.float32, output_loading_info=True
            )
        prefix = "" if network is network.base_model else f"{network.base_model_prefix}."
        if any(key.startswith(prefix) and "pooler." not in key for key in report["missing_keys"]):
            raise SettingError(
                f"{checkpoint.name} lacks some weights that its config.json calls for. Give "
                "--backbone a whole model."
            )
        marks = Marks(*ids, tokenizer.mask_token_id)
        backbone = cls(network.to(device), tokenizer.backend_tokenizer, marks)
        return backbone, not report["missing_keys"]

    @classmethod
    def restored(cls, tensors: Mapping[str, Tensor], *, with_head: bool = False) -> "Backbone":
        """From what `state` gave."""
        weights, library = dict(tensors), transformers()
        recipe = weights.pop("recipe")
        config, tokenizer, marks = from_tensor(recipe)
        kind = library.AutoModelForMaskedLM if with_head else library.AutoModel
        with seeded(0, torch.device("cpu")):
            network = kind.from_config(library.AutoConfig.for_model(**config))
        # An encoder that was saved from under a masked-LM head has no pooler, and needs none.
        unused = {name: w for name, w in network.state_dict().items() if name.startswith("pooler.")}
        tied = {name: weights[first] for name, first in _ties(network).items()}
        network.load_state_dict(unused | weights | tied)
        splitter = import_extra("tokenizers", "text").Tokenizer.from_str(tokenizer)
        return cls(network.to(recipe.device), splitter, Marks(*marks))

    def state(self, *, with_head: bool = False) -> dict[str, Tensor]:
        """The encoder's weights, and as bytes its configuration and tokenizer."""
        config = json.loads(self.network.config.to_json_string())
        recipe = as_tensor([config, self.tokenizer.to_str(), self.marks])
        network = self.network if with_head else self.network.base_model
        ties = _ties(network)
        weights = {name: w for name, w in network.state_dict().items() if name not in ties}
        return weights | {"recipe": recipe}

    @property
    def has_head(self) -> bool:
        return self.network is not self.network.base_model

    @property
    def width(self) -> int:
        return int(self.network.config.hidden_size)

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    @property
    def longest(self) -> int:
        """Tokens in one input. RoBERTa keeps two positions for itself, and XLNet has no limit."""
        positions = int(getattr(self.network.config, "max_position_embeddings", -1))
        return positions - 2 if positions > 0 else 512

    @property
    def cost(self) -> int:
        """The weights that each token passes through."""
        modules = self.network.base_model.modules()
        return sum(layer.weight.numel() for layer in modules if isinstance(layer, nn.Linear))

    def split(self, texts: Sequence[str], most: int) -> list[list[int]]:
        """At `most` so many tokens of each text, with no marks."""
        cut = [text[: _CHARACTERS_A_TOKEN * most] for text in texts]
        return [one.ids[:most] for one in self.tokenizer.encode_batch_fast(cut, False, False)]

    def joined(self, *parts: Tokens) -> list[int]:
        """[CLS] part [SEP] part [SEP] ..."""
        return [self.marks.start, *(token for part in parts for token in (*part, self.marks.stop))]

    def inputs(self, texts: Sequence[str], most: int) -> list[list[int]]:
        """Each text as one input, of at `most` so many tokens with its marks."""
        return [
            self.joined(part) for part in self.split(texts, max(min(most, self.longest) - 2, 1))
        ]

    def padded(self, inputs: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """[n, longest] ids, and which of them are tokens and not padding."""
        lengths = [len(tokens) for tokens in inputs]
        longest = max(lengths)
        rows = [[*tokens, *[self.marks.padding] * (longest - len(tokens))] for tokens in inputs]
        ids = torch.tensor(rows, device=self.device)
        return ids, torch.arange(longest, device=self.device) < ids.new_tensor(lengths)[:, None]

    def states(self, inputs: Sequence[Tokens]) -> tuple[Tensor, Tensor]:
        """[n, longest, width] outputs, and which of them are of tokens."""
        ids, is_token = self.padded(inputs)
        mask = None if len(set(map(len, inputs))) == 1 else is_token.long()
        return self.network.base_model(input_ids=ids, attention_mask=mask)[0], is_token

    def means(self, inputs: Sequence[Tokens]) -> Tensor:
        """[n, width]: the mean output of each input. Similar lengths go through together."""
        order = sorted(range(len(inputs)), key=lambda row: len(inputs[row]))
        total, pooled = sum(map(len, inputs)), []
        for rows in np.array_split(order, min(total // 400 + 1, 4, len(order))):
            states, is_token = self.states([inputs[row] for row in rows])
            pooled.append(((is_token / is_token.sum(1, keepdim=True))[:, None] @ states)[:, 0])
        return torch.cat(pooled)[torch.tensor(order, device=self.device).argsort()]

    def read(self, inputs: Sequence[Tokens]) -> Iterator[tuple[list[int], Tensor]]:
        """`means` without gradients, as positions with their vectors."""
        return ((rows, states.mean(1)) for rows, states in self.read_states(inputs))

    def read_states(self, inputs: Sequence[Tokens]) -> Iterator[tuple[list[int], Tensor]]:
        """A batch holds inputs of one length, so nothing is padded."""
        keep_heap_warm()
        order = sorted(range(len(inputs)), key=lambda row: len(inputs[row]))
        for length, group in groupby(order, lambda row: len(inputs[row])):
            rows, size = list(group), max(TOKENS_A_BATCH[self.device.type] // length, 1)
            for start in range(0, len(rows), size):
                some = rows[start : start + size]
                with torch.no_grad():
                    states = self.states([inputs[row] for row in some])[0]
                yield some, states

    def vectors(self, inputs: Sequence[Tokens]) -> Tensor:
        found = torch.empty(len(inputs), self.width, device=self.device)
        for rows, vectors in self.read(inputs):
            found[rows] = vectors
        return found

    def logits(self, states: Tensor) -> Tensor:
        """[n, vocabulary] from [n, width] outputs, so that only wanted tokens pay for the head."""
        logits: Tensor = self._head(inputs_embeds=states[None]).logits[0]
        return logits

    @cached_property
    def _head(self) -> Any:
        shared: dict[int, Any] = {id(weights): weights for weights in self.network.parameters()}
        return copy.deepcopy(self.network, shared | {id(self.network.base_model): _Bypass()})

    def copy(self) -> "Backbone":
        return Backbone(copy.deepcopy(self.network), self.tokenizer, self.marks)

    def for_reading(self) -> "Backbone":
        """A copy that cannot learn, in 8-bit integers where those are faster."""
        if not is_faster_in_eight_bits(self.device):
            return self
        encoder = self.network.base_model
        swaps = {id(m): EightBitLinear(m) for m in encoder.modules() if type(m) is nn.Linear}
        shared = {id(weights): weights for weights in encoder.parameters()}
        return Backbone(copy.deepcopy(encoder, {**swaps, **shared}), self.tokenizer, self.marks)


def _ties(network: nn.Module) -> dict[str, str]:
    """Each further name of a parameter, with its first."""
    firsts = {id(weights): name for name, weights in network.named_parameters()}
    named = network.named_parameters(remove_duplicate=False)
    return {name: firsts[id(w)] for name, w in named if name != firsts[id(w)]}


class _Bypass(nn.Module):
    """Stands in for the encoder under a head."""

    def forward(self, *_: Any, inputs_embeds: Tensor, **__: Any) -> Any:
        outputs = transformers().modeling_outputs.BaseModelOutputWithPoolingAndCrossAttentions
        return outputs(last_hidden_state=inputs_embeds)


class EightBitLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weights = layer.weight.detach()
        self._weights = round_rows(weights)
        self._bias = weights.new_zeros(len(weights)) if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        rows = round_rows(inputs.reshape(-1, inputs.shape[-1]))
        return rounded_linear(rows, self._weights, self._bias).view(*inputs.shape[:-1], -1)
