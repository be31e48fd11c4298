"""The default model: retrievers, mined rules and analogies, and a learned reranker."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from tercet.links.chances.assessor import Assessor
from tercet.links.chances.calibration import Fold
from tercet.links.evidence.features import Features
from tercet.links.evidence.network import (
    EvidenceJudge,
    correct_lessons,
    new_network,
    stacked,
)
from tercet.links.evidence.rules import Rules, choose_length, mine_rules
from tercet.links.evidence.teaching import fit_network
from tercet.links.lessons import Lessons, deal_folds
from tercet.links.methods.job import FEWEST_FACTS_TO_JUDGE, Fitted, Job, Record, uncrossed
from tercet.links.methods.practice import Practised, practise
from tercet.links.methods.retrievers import fit_retrievers
from tercet.links.methods.text_retriever import fit_text_retriever
from tercet.links.ranking import rank_facts
from tercet.links.rerank import Rerank
from tercet.links.retrieval import Retrieval, Retriever
from tercet.links.scorer import affordable, ask_both_sides, query_blocks
from tercet.links.text.retriever import TextRetriever

logger = logging.getLogger(__name__)


class Plan(NamedTuple):
    """What an effort buys, besides its retrievers.

    `lessons` caps the held-out facts. Each of the `rounds` of practice relearns the whole graph,
    and together they relearn at most `relearned` facts.
    """

    usual_walks: int
    shortlist: int
    lessons: int
    folds: int
    passes: int
    rounds: int = 0
    relearned: int = 0


PLANS = {
    "quick": Plan(1_000, shortlist=64, lessons=3_000, folds=2, passes=4),
    "standard": Plan(10_000, 176, lessons=20_000, folds=3, passes=7, rounds=2, relearned=70_000),
    "high": Plan(100_000, 224, lessons=20_000, folds=5, passes=8, rounds=8, relearned=1_200_000),
}

_MIXING_QUERIES = 1500
# Every source keeps a say, so that its favourites reach the shortlist.
_LEAST_WEIGHT = 0.03
_FEWEST_QUERY_VISITS = 10_000
_MOST_PASSES = 40
# Each round also relearns the text retriever.
_MOST_ROUNDS_WITH_TEXT = 2


def fit_evidence(job: Job) -> Fitted:
    plan = PLANS[job.effort]
    retrievers, record = fit_retrievers(job)
    rules = mine_rules(job.index, choose_length(job.index, plan.usual_walks), job.seed)
    retrieval = mixture(job, retrievers, rules, fit_text_retriever(job, job.seed))
    report: Record = {"path_length": rules.length, "rules": len(rules.table.keys), "fallback": None}
    record["evidence"] = report
    if len(job.held) < FEWEST_FACTS_TO_JUDGE:
        reason = f"it needs {FEWEST_FACTS_TO_JUDGE} held-out facts, and has {len(job.held)}"
        return _fall_back(job, retrieval, record, reason)

    rounds = min(plan.rounds, plan.relearned // job.shape.facts)
    rounds = min(rounds, _MOST_ROUNDS_WITH_TEXT) if retrieval.text else rounds
    start = practise(job, retrieval, rounds)
    report["practice_facts"] = start.facts if start else 0
    features = Features(retrieval, job.gaps)
    lessons = job.lessons(retrieval, features)
    fold_of = deal_folds(len(job.held), plan.folds, job.seed, job.device)
    networks, ranks = cross_fit(lessons, fold_of, start, job.index.width, plan.passes, job.seed)
    alone = rank_facts(retrievers[0].model, job.held, job.known)
    stages = {"retriever": alone, "mixture": lessons.first_ranks, "reranked": ranks}
    mrr = report["mrr"] = {name: float(r.reciprocal().mean()) for name, r in stages.items()}
    if mrr["reranked"] < max(mrr.values()):
        reason = f"it did not help on held-out facts (MRR {mrr['reranked']:.3f}"
        reason += f" against {max(mrr.values()):.3f})"
        if mrr["retriever"] > mrr["mixture"] and retrieval.text is None:
            retrieval = Retrieval(retrievers[:1], job.index, None, [1.0], plan.shortlist)
        return _fall_back(job, retrieval, record, reason)

    def assessor(chosen: Sequence[dict[str, Tensor]]) -> Assessor:
        judge = EvidenceJudge(stacked(chosen), retrieval, job.gaps)
        return Assessor(retrievers[0], Rerank(retrieval, judge, job.gaps), job.gaps)

    folds = [Fold(assessor([net]), job.held[fold_of == n]) for n, net in enumerate(networks)]
    return Fitted(assessor(networks), folds, record, ranks)


def mix_learned(job: Job) -> Fitted:
    """For a method that was halted: the embeddings so far, mixed with rules and analogies."""
    rules = mine_rules(job.index, choose_length(job.index, PLANS["quick"].usual_walks), job.seed)
    retrievers = [retriever for retriever, _ in job.learned]
    rerank = Rerank(mixture(job, retrievers, rules), None, job.gaps)
    return uncrossed(job, Assessor(retrievers[0], rerank, job.gaps), job.learned[0][1])


def cross_fit(
    lessons: Lessons, fold_of: Tensor, start: Practised | None, width: int, passes: int, seed: int
) -> tuple[list[dict[str, Tensor]], Tensor]:
    """A network for each fold, fitted on the others, and each fact's ranks by its own fold's."""
    passes = max(passes, min(_FEWEST_QUERY_VISITS * passes // 4 // len(fold_of), _MOST_PASSES))
    # A few held-out facts must not undo what many more have taught.
    pace = min(2 * len(fold_of) / (len(fold_of) + start.facts), 1) if start else 1
    networks, ranks = [], lessons.first_ranks.view(2, -1)
    for number in range(int(fold_of.max()) + 1):
        first = start.network if start else new_network(lessons, width, seed + number)
        networks.append(fit_network(lessons, fold_of != number, first, passes, pace, seed + number))
        own = lessons.ranks(correct_lessons(networks[-1], lessons))
        ranks = own.where(fold_of == number, ranks)
    return networks, ranks


def mixture(
    job: Job, retrievers: Sequence[Retriever], rules: Rules, text: TextRetriever | None = None
) -> Retrieval:
    count, uses_types = len(retrievers) + (4 if text else 2), job.extras.types is not None
    equal, size = [1 / count] * count, PLANS[job.effort].shortlist
    retrieval = Retrieval(retrievers, job.index, rules, equal, size, uses_types, text)
    if len(job.held) < FEWEST_FACTS_TO_JUDGE:
        return retrieval
    return replace(retrieval, weights=_mixing_weights(job, retrieval))


@torch.no_grad()
def _mixing_weights(job: Job, retrieval: Retrieval) -> list[float]:
    """The weights under which a sample of the held-out answers is likeliest, found by EM."""
    queries, answers = ask_both_sides(job.held)
    order = torch.randperm(len(answers), generator=torch.Generator().manual_seed(job.seed))
    sample, parts = order[: affordable(_MIXING_QUERIES, job.shape.entities)], []
    for block in query_blocks(len(sample), job.shape.entities):
        some, targets = queries.take(sample[block]), answers[sample[block], None]
        sources = retrieval.sources(some, job.index.answers(some))
        parts.append(torch.cat([source.gather(1, targets) for source in sources], 1))
    shares = torch.cat(parts).double()
    weights = torch.ones_like(shares[0])
    for _ in range(30):
        weights = (shares * weights / (shares @ weights)[:, None]).mean(0)
    return ((weights + _LEAST_WEIGHT) / (weights + _LEAST_WEIGHT).sum()).tolist()


def _fall_back(job: Job, retrieval: Retrieval, record: Record, reason: str) -> Fitted:
    used = (
        "a mixture of embeddings, rules and analogies" if retrieval.rules else "the embedding alone"
    )
    used = "a mixture of embeddings, rules, analogies and text" if retrieval.text else used
    message = f"The learned reranker is not used, because {reason}. Answers come from {used}."
    record["evidence"]["fallback"] = message
    logger.warning("%s", message)
    rerank = Rerank(retrieval, None, job.gaps)
    return uncrossed(job, Assessor(retrieval.retrievers[0], rerank, job.gaps), record)
