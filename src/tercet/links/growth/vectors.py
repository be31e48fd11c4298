"""Learning the vectors of some entities and relations while all others stand still."""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from tercet.kernels.updates import within_bounds
from tercet.links.fitting import Learner
from tercet.links.growth.change import Change
from tercet.links.retrieval import Retriever
from tercet.links.scorer import ask_both_sides
from tercet.links.settings import Settings
from tercet.links.shape import GraphShape
from tercet.training.tables import RowTable

_EPOCHS, _FEWEST_STEPS = 2, 60
_OLD_FACTS_FOR_EACH_NEW = 0.3
# A mean of peers is a fair answer to too many queries, and has few steps in which to move away.
_WARM_PACE = 2
_NEGATIVES = 256
# Under a distance that mean is the nearest of all, so it must lead by this much more, as a log.
_HANDICAP = 1.0


def find_peers(change: Change, seed: int) -> tuple[Tensor, Tensor]:
    """Fresh entities, sorted, each beside settled ones that are like it.

    Each of its facts offers another answer to the same query or, failing that, to the relation.
    """
    queries, answers = ask_both_sides(change.train)
    is_settled, random = ~change.fresh[answers], torch.Generator().manual_seed(seed)
    owners, settled = answers[~is_settled], answers[is_settled]
    peers = torch.full_like(owners, -1)
    for keys in (queries.relations, queries.relations * change.shape.entities + queries.anchors):
        wanted = keys[~is_settled]
        is_near = torch.isin(keys[is_settled], wanted)
        offered, order = keys[is_settled][is_near].sort(stable=True)
        first, stop = (torch.searchsorted(offered, wanted, right=right) for right in (False, True))
        draws = torch.rand(len(wanted), generator=random, dtype=torch.float64).to(first.device)
        places = (first + (draws * (stop - first)).long())[stop > first]
        peers[stop > first] = settled[is_near][order[places]]
    owners, order = owners[peers >= 0].sort(stable=True)
    return owners, peers[peers >= 0][order]


def grow_retriever(
    old: Retriever, change: Change, peers: tuple[Tensor, Tensor], progress: bool | None
) -> Retriever:
    settings, shape, device = old.settings, change.shape, change.train.device
    dim = old.model.entities.values.shape[1]
    model = type(old.model).create(shape, dim, settings.reciprocal, settings.seed, device)
    for name, table in model.relations.items():
        kept = old.model.relations[name].values
        table.values[: len(kept)] = kept
        table.moving = torch.arange(len(table), device=device) >= len(kept)
    vectors, old_relations = model.entities.values, len(kept) // (1 + settings.reciprocal)
    settled = (~change.fresh).nonzero()[:, 0]
    if len(settled):
        vectors[settled] = old.model.entities.values[settled]
    warmed = _start_among_peers(model.entities, *peers)

    def learn(facts: Tensor, log_rates: Tensor | None, *, is_warm: bool) -> None:
        if len(facts):
            brief = _brief(settings, shape._replace(facts=len(facts)), is_warm)
            extras = change.extras._replace(types=None, log_rates=log_rates)
            Learner(Retriever(model, brief), facts, shape, extras).fit(progress)

    # A new relation has no peers to start from, so it first gets a longer run of its own.
    model.entities.moving = torch.zeros_like(change.moving)
    learn(change.train[change.train[:, 1] >= old_relations], None, is_warm=False)
    model.entities.moving = change.moving
    lessons = _lessons(change, _HANDICAP if model.typical_distance else 0)
    learn(*lessons, is_warm=2 * warmed >= int(change.fresh.sum()))
    for table in model.tables():
        table.moving = None
    return Retriever(model, settings)


def _start_among_peers(table: RowTable, owners: Tensor, peers: Tensor) -> int:
    """Put each owner at the mean of its peers, and give the number of owners."""
    ids, counts = owners.unique_consecutive(return_counts=True)
    means = embedding_bag(peers, table.values, counts.cumsum(0) - counts)
    table.values[ids] = within_bounds(means, table.bounds)
    return len(ids)


def _lessons(change: Change, handicap: float) -> tuple[Tensor, Tensor]:
    """The facts of all that moves and a sample of the others, with the log rates of taking them."""
    facts = change.train
    is_touched = change.moving[facts[:, ::2]].any(1)
    touched = int(is_touched.sum())
    others = max(_OLD_FACTS_FOR_EACH_NEW * touched, 256) if touched else 0
    rate = min(others / max(len(facts) - touched, 1), 1)
    draws = torch.rand(len(facts), generator=torch.Generator().manual_seed(len(facts)))
    log_rates = ~change.moving * (math.log(rate or 1) - handicap)
    return facts[is_touched | (draws < rate).to(facts.device)], log_rates


def _brief(settings: Settings, shape: GraphShape, is_warm: bool) -> Settings:
    """The settings of a short run on a few facts."""
    batch_size = min(settings.batch_size, max(shape.batch_size, 256))
    enough = math.ceil(_FEWEST_STEPS / math.ceil(shape.facts / batch_size))
    return replace(
        settings,
        epochs=max(_EPOCHS, enough) if is_warm else max(min(settings.epochs, 20), enough),
        batch_size=batch_size,
        sampling="all" if settings.sampling == "all" else "shared",
        negatives=_NEGATIVES,
        relation_loss=0,
        learning_rate=settings.learning_rate * (_WARM_PACE if is_warm else 1),
        decay=True,
        encoder="none",
    )
