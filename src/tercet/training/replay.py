"""A training step as a CUDA graph. Launching its small kernels one by one takes far longer than
running them."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

Step = Callable[[Any, float | Tensor], Tensor]

# The first steps compile kernels and fill caches, and a rare shape is not worth recording.
_STEPS_BEFORE_RECORDING = 8


class _Recording(NamedTuple):
    shapes: tuple[torch.Size, ...]
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    pace: Tensor
    loss: Tensor


class Replayed:
    """Records `step` for the first shape of batch that keeps coming. Others run as usual."""

    def __init__(self, step: Step, random: torch.Generator | None) -> None:
        self._step, self._random = step, random
        self._seen: Counter[tuple[torch.Size, ...]] = Counter()
        self._recording: _Recording | None = None

    def __call__(self, batch: Any, pace: float | Tensor) -> Tensor:
        tensors = list(_tensors(batch))
        shapes = tuple(tensor.shape for tensor in tensors)
        self._seen[shapes] += 1
        if self._recording is None and self._seen[shapes] > _STEPS_BEFORE_RECORDING:
            with torch.cuda.device(tensors[0].device):
                self._recording = self._record(_cloned(batch), shapes)
        if (recording := self._recording) is None or recording.shapes != shapes:
            return self._step(batch, pace)
        for kept, tensor in zip(recording.inputs, tensors, strict=True):
            kept.copy_(tensor)
        recording.pace.fill_(pace)
        recording.graph.replay()
        return recording.loss

    def _record(self, batch: Any, shapes: tuple[torch.Size, ...]) -> _Recording:
        graph, pace = torch.cuda.CUDAGraph(), torch.zeros((), device="cuda")
        if self._random is not None:
            graph.register_generator_state(self._random)
        with torch.cuda.graph(graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
            loss = self._step(batch, pace)
        return _Recording(shapes, graph, list(_tensors(batch)), pace, loss)


def _tensors(batch: Any) -> Iterator[Tensor]:
    if isinstance(batch, Tensor):
        yield batch
    elif batch is not None:
        for part in batch:
            yield from _tensors(part)


def _cloned(batch: Any) -> Any:
    """Of lists and named tuples of tensors."""
    if batch is None or isinstance(batch, Tensor):
        return None if batch is None else batch.clone()
    parts = list(map(_cloned, batch))
    return parts if isinstance(batch, list) else type(batch)(*parts)
