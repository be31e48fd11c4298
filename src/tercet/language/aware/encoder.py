"""A backbone with four hooks: positions, visibility, an extra input, and blocks between layers."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from tercet.errors import SettingError
from tercet.language.aware.background import Background
from tercet.language.aware.passages import Annotator, Link, Passage
from tercet.language.backbone import TOKENS_A_BATCH, Backbone
from tercet.training.devices import keep_heap_warm
from tercet.training.progress import progress_bar

Links = Sequence[Sequence[Link]]
Block = Callable[[Tensor], Tensor]


class Hooks(NamedTuple):
    """`visible` marks the tokens [B, T], or what each token may see [B, T, T].

    A block takes the output of the layer whose number it has, and gives the next one's input.
    """

    ids: Tensor
    visible: Tensor
    positions: Tensor | None = None
    blocks: Mapping[int, Block] = {}


class Injection(nn.Module):
    """Puts a graph's knowledge into an encoder. It may add tokens after those that it is given."""

    uses_vectors: ClassVar[bool] = True

    def __init__(self, backbone: Backbone, background: Background) -> None:
        super().__init__()
        self.background = background

    def forward(self, ids: Tensor, is_token: Tensor, links: Links) -> Hooks:
        raise NotImplementedError


class Encoder(nn.Module):
    def __init__(self, backbone: Backbone, injection: Injection | None = None) -> None:
        super().__init__()
        self.backbone, self.network, self.injection = backbone, backbone.network, injection

    def copy(self) -> "Encoder":
        """With weights of its own, and the same graph."""
        backbone = self.backbone.copy()
        shared: dict[int, Any] = {id(self.backbone): backbone}
        if self.injection:
            shared[id(self.injection.background)] = self.injection.background
        return Encoder(backbone, copy.deepcopy(self.injection, shared))

    @property
    def annotator(self) -> Annotator:
        return Annotator(
            self.backbone, self.injection.background.linker if self.injection else None
        )

    def forward(
        self,
        passages: Sequence[Passage],
        ids: Tensor | None = None,
        extra: Tensor | None = None,
    ) -> Tensor:
        """[B, T, width]. `ids` stand in for the passages' own, and `extra` joins every token."""
        own, is_token = self.backbone.padded([passage.ids for passage in passages])
        hooks, links = Hooks(own if ids is None else ids, is_token), [p.links for p in passages]
        if self.injection and any(links):
            hooks = self.injection(hooks.ids, is_token, links)
        seconds = [passage.second for passage in passages]
        return run_hooked(self.backbone, hooks, extra, seconds)[:, : own.shape[1]]

    def read(
        self, passages: Sequence[Passage], progress: bool | None = False
    ) -> Iterator[tuple[int, Tensor]]:
        """Without gradients: each passage's position, with its [tokens, width] states."""
        keep_heap_warm()
        order = sorted(range(len(passages)), key=lambda row: -len(passages[row].ids))
        with progress_bar(len(order), progress) as advance:
            start = 0
            while start < len(order):
                size = TOKENS_A_BATCH[self.backbone.device.type] // len(passages[order[start]].ids)
                rows, start = order[start : start + size + 1], start + size + 1
                with torch.no_grad():
                    states = self([passages[row] for row in rows])
                for row, own in zip(rows, states, strict=True):
                    yield row, own[: len(passages[row].ids)]
                    advance("reading")


def run_hooked(
    backbone: Backbone, hooks: Hooks, extra: Tensor | None = None, seconds: Sequence[int] = ()
) -> Tensor:
    network, (ids, visible, positions, blocks) = backbone.network.base_model, hooks
    words = network.get_input_embeddings()(ids)
    inputs = {"inputs_embeds": words if extra is None else words + extra, "attention_mask": visible}
    if visible.dim() == 3:
        inputs["attention_mask"] = (~visible[:, None]) * torch.finfo(words.dtype).min
    if positions is not None:
        # RoBERTa counts its positions from just past the padding token's id.
        first = getattr(getattr(network, "embeddings", None), "padding_idx", -1) + 1
        inputs["position_ids"] = positions.clamp(max=backbone.longest - 1) + first
    if any(seconds) and getattr(network.config, "type_vocab_size", 1) > 1:
        places = torch.arange(ids.shape[1], device=ids.device)
        inputs["token_type_ids"] = (places >= ids.new_tensor(seconds)[:, None]).long()
    with ExitStack() as stack:
        for number, block in blocks.items():
            stack.enter_context(
                layers_of(backbone)[number].register_forward_hook(partial(_after, block))
            )
        states: Tensor = network(**inputs)[0]
    return states


def layers_of(backbone: Backbone) -> nn.ModuleList:
    config = backbone.network.config
    for module in backbone.network.base_model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == config.num_hidden_layers:
            return module
    raise SettingError(
        f"A {config.model_type} model has no stack of layers to put a block between. Give "
        "--backbone a BERT, DistilBERT or RoBERTa."
    )


def _after(block: Block, layer: nn.Module, inputs: Any, outputs: Any) -> Any:
    return block(outputs) if isinstance(outputs, Tensor) else (block(outputs[0]), *outputs[1:])


class Mentions(NamedTuple):
    """A batch's links, padded: [B, L, T] marks of their tokens, and [B, L, candidates] the rest."""

    covers: Tensor
    entities: Tensor
    priors: Tensor

    @classmethod
    def of(cls, links: Links, tokens: int, device: torch.device) -> "Mentions":
        most = max(map(len, links))
        width = max(len(link.entities) for own in links for link in own)
        padded = [[*own, *[Link(range(0), (), ())] * (most - len(own))] for own in links]
        numbers = [
            [(k.tokens.start, k.tokens.stop, *(k.entities + (0,) * width)[:width]) for k in own]
            for own in padded
        ]
        priors = [[(k.priors + (0.0,) * width)[:width] for k in own] for own in padded]
        found, places = torch.tensor(numbers, device=device), torch.arange(tokens, device=device)
        covers = (found[..., :1] <= places) & (places < found[..., 1:2])
        return cls(covers, found[..., 2:], torch.tensor(priors, device=device))

    @property
    def is_link(self) -> Tensor:
        return self.covers.any(2)

    @property
    def ignored(self) -> Tensor:
        """The padding that attention should pass over. A row with no link must attend to some."""
        return ~self.is_link & self.is_link.any(1, keepdim=True)

    def means(self, states: Tensor) -> Tensor:
        return (self.covers / self.covers.sum(2, keepdim=True).clamp(min=1)) @ states


def silent(layer: nn.Linear) -> nn.Linear:
    """It gives zero until it has learned, so a block starts as no change."""
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer
