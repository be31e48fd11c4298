"""Training a factorized model on numbered facts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tercet.links.answers import KnownAnswers
from tercet.links.factorized import Factorized
from tercet.links.objective import LinkObjective
from tercet.links.ranking import rank_facts
from tercet.links.scorer import affordable
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape
from tercet.training.loop import History, fit
from tercet.training.optimiser import RowOptimiser
from tercet.training.stopping import EarlyStopping
from tercet.training.tables import RowTable

STOPPING_FACTS = 3000
_VALIDATIONS = 10
_LAYER_PACE = 0.1


def fit_links(
    model: Factorized,
    facts: Tensor,
    shape: GraphShape,
    settings: Settings,
    stopping: EarlyStopping | None = None,
    progress: bool | None = False,
) -> History:
    return fit(
        LinkObjective(model, facts, shape, settings),
        link_optimiser(model, settings),
        settings.epochs,
        decay=settings.decay,
        stopping=stopping,
        progress=progress,
    )


def link_optimiser(
    model: Factorized, settings: Settings, layers: Sequence[RowTable] = ()
) -> RowOptimiser:
    """Dense `layers` learn beside the model's tables, and slowly, since every step moves them."""
    paces = [settings.relation_rate * model.relation_rates.get(name, 1) for name in model.relations]
    rates = [settings.learning_rate * pace for pace in (1, *paces, *[_LAYER_PACE] * len(layers))]
    return RowOptimiser(settings.optimiser, [*model.tables(), *layers], rates)


def stop_on_mrr(
    model: Factorized, valid: Tensor, known: KnownAnswers, settings: Settings
) -> EarlyStopping:
    """Stopping on the filtered MRR of one fixed sample of the validation facts."""
    order = torch.randperm(len(valid), generator=torch.Generator().manual_seed(settings.seed))
    sample = valid[order[: affordable(STOPPING_FACTS, known.entities)].to(valid.device)]
    return EarlyStopping(
        lambda: float(rank_facts(model, sample, known).reciprocal().mean()),
        every=max(1, settings.epochs // _VALIDATIONS),
        patience=settings.patience,
    )
