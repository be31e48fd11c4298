"""Methods that join an embedding to the graph's paths, by name."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tercet.links.evidence.network import EvidenceJudge
from tercet.links.methods.evidence import fit_evidence
from tercet.links.methods.job import Fitted, Job
from tercet.links.methods.plogicnet import WeightedRules, fit_plogicnet
from tercet.links.methods.ptranse import ReliablePaths, fit_ptranse
from tercet.links.rerank import TripleScorer


class Method(NamedTuple):
    fit: Callable[[Job], Fitted]
    judge: type[TripleScorer]
    score: str
    paper: str


def _ptranse(how: str, composed: str) -> Method:
    score = f"TransE + reliable paths, composed by {composed}"
    return Method(partial(fit_ptranse, how), ReliablePaths, score, "Lin et al. 2015")  # type: ignore[arg-type]


DEFAULT_MODEL = "evidence"
METHODS = {
    "evidence": Method(
        fit_evidence, EvidenceJudge, "Embeddings, rules and analogies, reranked", ""
    ),
    "ptranse": _ptranse("add", "addition"),
    "ptranse-mul": _ptranse("multiply", "multiplication"),
    "ptranse-rnn": _ptranse("rnn", "an RNN"),
    "plogicnet": Method(
        fit_plogicnet, WeightedRules, "TransE + weighted rules, by EM", "Qu and Tang 2019"
    ),
}
