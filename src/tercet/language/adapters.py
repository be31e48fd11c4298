"""Low-rank adapters (Hu et al. 2021) on a frozen network, switched on one at a time."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from tercet.language.backbone import EightBitLinear

_RANK, _SCALE = 16, 2.0


class Adaptable(nn.Module):
    """A frozen linear layer. `adapter`, while it is set, adds up(down(x))."""

    def __init__(self, layer: nn.Linear, is_rounded: bool) -> None:
        super().__init__()
        self.exact = layer.requires_grad_(False)
        self.quick = EightBitLinear(layer) if is_rounded else layer
        self.adapter: tuple[Tensor, Tensor] | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = (self.exact if inputs.requires_grad else self.quick)(inputs)
        if self.adapter is None:
            return outputs
        down, up = self.adapter
        return outputs.add(linear(linear(inputs, down), up), alpha=_SCALE)


def make_adaptable(network: nn.Module, is_rounded: bool) -> list[Adaptable]:
    """Swap each linear layer, in order."""
    layers = []
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if type(child).__name__ == "Conv1D":
                child = _as_linear(child)
            if type(child) is nn.Linear:
                layers.append(Adaptable(child, is_rounded))
                setattr(parent, name, layers[-1])
    return layers


def _as_linear(layer: nn.Module) -> nn.Linear:
    """GPT-2 keeps its matrices transposed, in a class of its own."""
    weights = layer.get_parameter("weight")
    made = nn.Linear(weights.shape[0], weights.shape[1], device="meta")
    made.weight, made.bias = nn.Parameter(weights.T.contiguous()), layer.get_parameter("bias")
    return made


class Adapter(nn.Module):
    """For the last layers of a network. A new one changes nothing."""

    def __init__(self, downs: Sequence[Tensor], ups: Sequence[Tensor]) -> None:
        super().__init__()
        self.downs, self.ups = nn.ParameterList(downs), nn.ParameterList(ups)

    @classmethod
    def for_layers(cls, layers: Sequence[Adaptable]) -> "Adapter":
        shapes = [layer.exact.weight.shape for layer in layers]
        downs = [torch.randn(_RANK, inputs) / (3 * inputs) ** 0.5 for _, inputs in shapes]
        made = cls(downs, [torch.zeros(outputs, _RANK) for outputs, _ in shapes])
        return made.to(layers[0].exact.weight.device)

    @classmethod
    def restored(cls, tensors: Mapping[str, Tensor]) -> "Adapter":
        numbers = range(len(tensors) // 2)
        return cls(*([tensors[f"{part}.{n}"] for n in numbers] for part in ("downs", "ups")))
