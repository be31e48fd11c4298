"""More lessons for a reranker than the held-out facts give: hide facts of the graph, and relearn.

The embeddings and rule counts know the graph's own facts by heart, so each round has new ones.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from tercet.links.evidence.features import Features
from tercet.links.evidence.network import Weights, new_network
from tercet.links.evidence.rules import mine_rules
from tercet.links.evidence.teaching import fit_network
from tercet.links.gaps import Gaps
from tercet.links.lessons import Lessons, is_covered
from tercet.links.methods.job import Job, fit_retriever
from tercet.links.methods.text_retriever import fit_text_retriever
from tercet.links.retrieval import Retrieval, Retriever
from tercet.training.checkpoints import Checkpoints, State

_HIDDEN_SHARE, _MOST_HIDDEN = 0.1, 16_000
_MOST_OF_A_KIND = 0.25
_DIM, _EPOCHS = 128, 6
_TEXT_SHARE = 0.4
_PASSES = 4


class Practised(NamedTuple):
    network: Weights
    facts: int


def practise(job: Job, retrieval: Retrieval, rounds: int) -> Practised | None:
    """A network fitted round by round, so that memory holds one round's lessons at a time."""
    done: Practised | None = None
    for number in range(rounds):
        stage, seed = job.checkpoints.next_stage(), job.seed + 1 + number
        if saved := stage.load():
            network: Weights = {name: w.to(job.device) for name, w in saved.tensors.items()}
            done = Practised(network, saved.notes["facts"])
        elif lessons := _hidden_lessons(job, retrieval, seed):
            start, facts = done or (new_network(lessons, job.index.width, seed), 0)
            network = fit_network(lessons, None, start, _PASSES, 2 / (2 + number), seed)
            done = Practised(network, facts + len(lessons.rows) // 2)
            stage.offer(partial(State, network, {"facts": done.facts}), is_last=True)
            del lessons
    return done


def _hidden_lessons(job: Job, retrieval: Retrieval, seed: int) -> Lessons | None:
    """Lessons on some facts of the graph, as `retrieval` would give had it never seen them."""
    assert retrieval.rules is not None
    is_hidden = choose_hidden(job.train, job.held, seed)
    if not is_hidden.any():
        return None
    shown = job.train[~is_hidden]
    shape = job.shape._replace(facts=len(shown))
    held = job.train[is_hidden]
    trial = replace(job, train=shown, held=held, shape=shape, checkpoints=Checkpoints(), learned=[])
    retrieval = replace(
        retrieval,
        retrievers=[_relearn(trial, retriever, seed) for retriever in retrieval.retrievers],
        text=fit_text_retriever(trial, seed, _TEXT_SHARE),
        index=trial.index,
        rules=mine_rules(trial.index, retrieval.rules.length, seed),
    )
    features = Features(retrieval, Gaps(job.gaps.weights, trial.index))
    return trial.lessons(retrieval, features)


def choose_hidden(train: Tensor, held: Tensor, seed: int) -> Tensor:
    """Mark facts that resemble the `held` ones, by relation and by whether their ends are linked.

    Every name keeps a fact.
    """
    pairs = torch.cat([train, held])[:, ::2].sort(1).values
    _, pair_of = (pairs[:, 0] * (pairs.max() + 1) + pairs[:, 1]).unique(return_inverse=True)
    links = pair_of[: len(train)].bincount(minlength=len(pairs))[pair_of]
    kinds = 2 * train[:, 1] + (links[: len(train)] > 1)
    supply = kinds.bincount(minlength=2 * int(train[:, 1].max()) + 2)
    demand = (2 * held[:, 1] + (links[len(train) :] > 0)).bincount(minlength=len(supply))
    wanted = min(_MOST_HIDDEN, _HIDDEN_SHARE * len(train)) * demand[kinds] / len(held)
    draws = torch.rand(len(train), generator=torch.Generator().manual_seed(seed))
    is_hidden: Tensor = draws.to(train.device) < (wanted / supply[kinds]).clamp(max=_MOST_OF_A_KIND)
    return is_hidden & is_covered(train, train[~is_hidden])


def _relearn(job: Job, retriever: Retriever, seed: int) -> Retriever:
    """A smaller one of the same kind: fitting on the held-out facts makes up the difference."""
    usual = retriever.settings
    dim, epochs = min(usual.dim, _DIM), min(usual.epochs, job.shape.epochs(_EPOCHS))
    settings = replace(usual, dim=dim, epochs=epochs, seed=seed)
    return fit_retriever(job, type(retriever.model), settings, stop=False)[0]
