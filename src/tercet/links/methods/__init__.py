"""Methods that join an embedding to the graph's paths, by name."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from tercet.links.evidence.network import EvidenceJudge
from tercet.links.factorized import Factorized
from tercet.links.methods.evidence import fit_evidence
from tercet.links.methods.job import Embeddings, Fitted, Job, fit_embedding
from tercet.links.methods.plogicnet import WeightedRules, fit_with_logic
from tercet.links.methods.ptranse import ReliablePaths, fit_ptranse
from tercet.links.methods.retrievers import planned_retrievers
from tercet.links.models.complex import ComplEx
from tercet.links.models.transe import TransE
from tercet.links.rerank import TripleScorer


class Method(NamedTuple):
    """`embeddings` gives those that `fit` will train. `options` yield to the user's own.

    A method that reads text names the text options that it `reads`, and its usual `backbone`.
    One that fine-tunes that `is_costly`, and may judge only its `most_held` validation facts.
    """

    fit: Callable[[Job], Fitted]
    embeddings: Callable[[Job], Embeddings]
    judge: type[TripleScorer] | None = None
    score: str = ""
    paper: str = ""
    options: Mapping[str, str] = {}
    reads: tuple[str, ...] = ()
    backbone: str = ""
    is_costly: bool = False
    most_held: int = 0


def embedding_method(kind: type[Factorized]) -> Method:
    return Method(partial(fit_embedding, kind), partial(_alone, kind))


def _alone(kind: type[Factorized], job: Job) -> Embeddings:
    return [(kind, job.settings(kind))]


def _ptranse(how: str, composed: str) -> Method:
    fit, score = partial(fit_ptranse, how), f"TransE + reliable paths, composed by {composed}"  # type: ignore[arg-type]
    return Method(fit, partial(_alone, TransE), ReliablePaths, score, "Lin et al. 2015")


DEFAULT_MODEL = "evidence"
METHODS = {
    "evidence": Method(
        fit_evidence, planned_retrievers, EvidenceJudge, "Embeddings, rules and analogies, reranked"
    ),
    "ptranse": _ptranse("add", "addition"),
    "ptranse-mul": _ptranse("multiply", "multiplication"),
    "ptranse-rnn": _ptranse("rnn", "an RNN"),
    "plogicnet": Method(
        partial(fit_with_logic, TransE),
        partial(_alone, TransE),
        WeightedRules,
        "TransE + weighted rules, by EM",
        "Qu and Tang 2019",
    ),
    "expressgnn": Method(
        partial(fit_with_logic, ComplEx),
        partial(_alone, ComplEx),
        WeightedRules,
        "R-GCN and ComplEx + weighted rules, by EM",
        "Zhang et al. 2020",
        {"encoder": "rgcn"},
    ),
}
# Short for ComplEx with that encoder.
ENCODED = {
    name: embedding_method(ComplEx)._replace(score=score, paper=paper, options={"encoder": name})
    for name, score, paper in [
        ("rgcn", "ComplEx on an R-GCN's vectors", "Schlichtkrull et al. 2018"),
        ("rgat", "ComplEx on a relation-aware GAT's vectors", "Busbridge et al. 2019"),
    ]
}
