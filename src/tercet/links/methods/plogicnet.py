"""pLogicNet (Qu and Tang 2019): EM between an embedding and a Markov logic network.

The rules label hidden triples for the embedding to learn, and the embedding's beliefs weigh the
rules. A triple scores its embedding's score plus a multiple of its probability under the rules.
ExpressGNN (Zhang et al. 2020) is the same, with a graph network in front of the embedding.
"""

from dataclasses import replace

import numpy as np
import torch

from tercet.kernels.adjacency import Array
from tercet.links.chances.corruptions import corrupt
from tercet.links.evidence.joins import Joins
from tercet.links.evidence.rules import code_of, from_other_end
from tercet.links.factorized import Factorized
from tercet.links.methods.job import Fitted, Job, Record, fit_retriever
from tercet.links.methods.markov import BIAS, alternate, ground, precise_rules
from tercet.links.methods.path_terms import PathTerm, add_path_term
from tercet.links.prediction import score_facts
from tercet.links.retrieval import Retriever
from tercet.metrics.calibration import fit_logistic, sigmoid

_ROUNDS = 2
_BELIEF_FACTS, _CORRUPTIONS_A_FACT = 2000, 10


class WeightedRules(PathTerm):
    def combine(self, joins: Joins, values: Array, pairs: int) -> Array:
        return sigmoid(BIAS + np.bincount(joins.pair, joins.paths * values, pairs))


def fit_with_logic(kind: type[Factorized], job: Job) -> Fitted:
    settings, width = job.settings(kind), job.index.width
    if job.rules is None:
        keys, length = precise_rules(job.index, job.seed), 2
    else:
        keys = np.unique([code_of(steps, width) * width + head for head, steps in job.rules])
        length = max(len(steps) for _, steps in job.rules)
    runs: list[tuple[Retriever, Record]] = []

    def learn(accepted: Array, asked: Array) -> Array:
        facts = torch.cat([job.train, torch.from_numpy(accepted).to(job.device)])
        runs[:] = [fit_retriever(replace(job, train=facts), kind, settings)]
        return _beliefs(job, runs[0][0], asked)

    grounding = ground(job.index, keys, length, job.seed)
    weights, accepted = alternate(grounding, learn, _ROUNDS, most=len(job.train))
    retriever, record = runs[0]
    record["logic"] = {
        "rules": len(keys),
        "hidden": int((~grounding.is_fact).sum()),
        "accepted": accepted,
    }
    mirrored = np.array([from_other_end(int(key), width) for key in keys], np.int64)
    keys, firsts = np.unique(np.concatenate([keys, mirrored]), return_index=True)
    table = {"keys": keys, "values": np.tile(weights, 2)[firsts], "length": np.array([length])}
    return add_path_term(job, retriever, WeightedRules, table, record)


def _beliefs(job: Job, retriever: Retriever, triples: Array) -> Array:
    """A sigmoid of the score, fitted to tell training facts from their corruptions."""

    def inputs(some: Array) -> Array:
        scores = score_facts(retriever.model, torch.from_numpy(some).to(job.device), None)
        return np.stack([retriever.logits(scores).numpy(force=True), np.ones(len(some))], 1)

    random = np.random.default_rng(job.seed)
    true = random.permutation(job.train.numpy(force=True))[:_BELIEF_FACTS]
    false = corrupt(np.tile(true, (_CORRUPTIONS_A_FACT, 1)), job.index, true[:0], random)
    labels = np.arange(len(true) + len(false)) < len(true)
    weights = fit_logistic(inputs(np.concatenate([true, false])), labels, np.eye(2)[0], 0.01, 1)
    return sigmoid(inputs(triples) @ weights)
