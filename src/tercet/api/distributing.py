"""A training run under torchrun."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch

from tercet.api.request import Request
from tercet.errors import SettingError, TercetError
from tercet.links.methods import DEFAULT_MODEL
from tercet.links.methods.crew import dismiss, follow, lead
from tercet.links.methods.job import Crew
from tercet.links.models import MODELS
from tercet.training.team import joined


@contextmanager
def crew_for(request: Request, model: Any, device: torch.device) -> Iterator[Crew]:
    """Only the first process enters. The others work for it, and then exit."""
    kinds = [*MODELS.values(), *([model] if isinstance(model, type) else [])]
    with joined(device) as team:
        if team.rank:
            follow(team, {kind.__name__: kind for kind in kinds}, device)
            raise SystemExit
        is_training = False

        def crew(*order: Any) -> Any:
            nonlocal is_training
            is_training = True
            fitted = lead(team, *order)
            is_training = False
            return fitted

        try:
            _require_shardable(request, is_own=isinstance(model, type))
            yield crew
        finally:
            # In the middle of an embedding, the others are not listening.
            if not is_training:
                with suppress(TercetError):
                    dismiss(team)


def _require_shardable(request: Request, is_own: bool) -> None:
    unfit = {
        f"The model {request.name}": not is_own and request.name not in (DEFAULT_MODEL, *MODELS),
        "An encoder": request.options.get("encoder", "none") != "none",
        "A model with types": "types" in request.files,
    }
    for what in filter(unfit.get, unfit):
        raise SettingError(f"{what} cannot be trained in shards. Run it without torchrun.")
