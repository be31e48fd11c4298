"""Ranking test facts, and the report of it."""

import logging
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tercet.api.knowledge import Knowledge
from tercet.api.results import Figures
from tercet.data.graph import has_known_names
from tercet.data.vocabulary import Ids
from tercet.links.answers import KnownAnswers, facts_near
from tercet.links.baseline import CountingBaseline
from tercet.links.ranking import rank_facts, rank_relations
from tercet.links.rerank import Rerank, TripleReader
from tercet.links.restriction import Restricted, Restriction
from tercet.links.scorer import LinkScorer, Side, ask_both_sides
from tercet.metrics.ranking import MISS, ranking_metrics, relation_categories
from tercet.pages.rendering import render

logger = logging.getLogger(__name__)

_PROTOCOL = (
    "Heads and tails ranked among {}, filtered by the known and the evaluated facts; "
    "ties take the mean rank; a fact with an unseen name is a miss."
)
_RERANKED = (
    " The language model orders only a retriever's best {:,}, which held {:.1%} of the answers; "
    "the rest keep the retriever's order."
)
EVERYONE = "all entities"

Row = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Evaluation(Figures):
    """Ranking figures, as attributes or keys. docs/evaluation.md defines each."""

    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    mean_rank: float
    facts: int
    unseen: int
    overlap: int
    dropped: dict[str, int]
    baseline_mrr: float
    baseline: dict[str, float]
    without_unseen: dict[str, float] | None
    by_side: list[Row]
    by_category: list[Row]
    by_relation: list[Row]
    seconds: float
    among: str
    outside: int
    protocol: str
    reranked: int | None = None
    retriever_recall: float | None = None
    relation_prediction: dict[str, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        return (
            f"<Evaluation of {self.facts:,} facts ({self.unseen:,} unseen, {self.overlap:,} "
            f"already known): MRR {self.mrr:.3f} (counting {self.baseline_mrr:.3f}), "
            f"Hits@1 {self.hits_at_1:.3f}, Hits@10 {self.hits_at_10:.3f}>"
        )

    def _repr_html_(self) -> str:
        title = f"Evaluation of {self.facts:,} facts"
        return render("notebook", title=title, result=self, note=self.protocol)


def evaluate_facts(
    scorer: LinkScorer,
    knowledge: Knowledge,
    facts: Ids,
    dropped: Mapping[str, int],
    given: Tensor | None = None,
    only: Restriction | None = None,
    among: str = EVERYONE,
) -> Evaluation:
    """`facts` are in the model's numbering, with -1 for each name that it lacks.

    The ranks of those without are the `given` ones, where cross-fitting has found them. An
    answer that `only` rules out is a miss, and `among` says in words whom it leaves.
    """
    names, entities = knowledge.names, knowledge.shape.entities
    is_seen = has_known_names(facts)
    seen = knowledge.placed(facts[is_seen])
    ranks, baseline_ranks = np.full((2, len(Side), len(facts)), MISS)
    if not len(seen):
        logger.warning("Every fact has a name that the model lacks. Are the columns in order?")

    start = time.perf_counter()
    near = facts_near(seen, entities, knowledge.train, knowledge.valid)
    known = KnownAnswers(torch.cat([near, seen]), entities)
    filter_seconds = time.perf_counter() - start
    protocol, reading = (
        _PROTOCOL.format(among),
        _of_reading(scorer, knowledge, known, seen, len(facts)),
    )
    if reading.get("reranked"):
        protocol += _RERANKED.format(reading["reranked"], reading["retriever_recall"])

    # The baseline goes first, so that loading the ranking loop is not counted against the model.
    baseline: LinkScorer = (counting := CountingBaseline(knowledge.train, knowledge.shape))
    if only:
        scorer, baseline = Restricted(scorer, only), Restricted(baseline, only)
    baseline_ranks[:, is_seen] = rank_facts(baseline, seen, known).numpy(force=True)
    start = time.perf_counter()
    ranks[:, is_seen] = (rank_facts(scorer, seen, known) if given is None else given).numpy(
        force=True
    )
    seconds = filter_seconds + time.perf_counter() - start
    is_outside = np.zeros(ranks.shape, bool)
    if only:
        queries, answers = ask_both_sides(seen)
        is_outside[:, is_seen] = ~only.admits(queries.relations, answers).view(2, -1).numpy(
            force=True
        )
        ranks[is_outside] = baseline_ranks[is_outside] = MISS

    def row(side: slice, chosen: NDArray[Any] | slice) -> Row:
        some = ranks[side, chosen]
        counted = ranking_metrics(baseline_ranks[side, chosen], entities)["mrr"]
        return {"facts": some.shape[1], **ranking_metrics(some, entities), "baseline_mrr": counted}

    both = slice(None)
    # The last entries stand for relations that the model lacks, whose id is -1.
    categories = np.append(
        relation_categories(*counting.answers_per_query().numpy(force=True).T), "unseen"
    )
    relations = [*names.relations, None]
    shown = None if names.relations.names is None else [*names.relations.shown.to_pylist(), None]
    return Evaluation(
        **row(both, both),
        unseen=int((~is_seen).sum()),
        overlap=len(seen) - (len(known.keys) // 2 - len(near)),
        dropped=dict(dropped),
        baseline=ranking_metrics(baseline_ranks, entities),
        without_unseen=ranking_metrics(ranks[:, is_seen], entities) if len(seen) else None,
        by_side=[{"side": side.name.lower(), **row(slice(side, side + 1), both)} for side in Side],
        by_category=[
            {"category": str(category), **row(both, chosen)}
            for category, chosen in _groups(categories[facts[:, 1]])
        ],
        by_relation=[
            {
                "relation": relations[number],
                **({"relation_name": shown[number]} if shown else {}),
                "category": str(categories[number]),
                **row(both, chosen),
            }
            for number, chosen in _groups(facts[:, 1])
        ],
        seconds=seconds,
        among=among,
        outside=int(is_outside.sum()),
        protocol=protocol,
        **reading,
    )


def _of_reading(
    scorer: LinkScorer, knowledge: Knowledge, known: KnownAnswers, seen: Tensor, facts: int
) -> Row:
    """The further figures of a model that reads triples. Of all `facts`, the unseen are misses."""
    if not (isinstance(scorer, Rerank) and isinstance(scorer.judge, TripleReader) and len(seen)):
        return {}
    ranks = np.full(facts, MISS)
    logits = scorer.judge.relation_logits(seen[:, ::2])
    ranks[: len(seen)] = rank_relations(logits, seen, known).numpy(force=True)
    found: Row = {"relation_prediction": ranking_metrics(ranks, knowledge.shape.relations)}
    if (size := scorer.retrieval.size) < knowledge.shape.entities:
        found |= {"reranked": size, "retriever_recall": scorer.retrieval.listed(seen) / (2 * facts)}
    return found


def _groups(values: NDArray[Any]) -> Iterator[tuple[Any, NDArray[np.intp]]]:
    """Each distinct value with the positions that hold it."""
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return zip(distinct, np.split(order, starts[1:]), strict=True)
