"""Whether a score rests on the facts that `explain` cites for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

import tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import Shelf
from tercet.links.evidence.index import PathIndex
from tercet.links.gaps import Gaps

QUERIES, REASONS = 100, 3


def faithfulness(shelf: Shelf) -> None:
    columns = ("Graph", "Answers", "Without the cited facts", "Without others", "Cited cost more")
    print_heading("The mean fall in the best answer's score", columns)
    for graph in ("fb15k-237", "wn18rr", "codex-s"):
        model = shelf.run(graph).load()
        asked = shelf.test_facts(graph, model)[:QUERIES]
        best = [(h, r, model.predict(h, r, top=1)["tail"][0]) for h, r, _ in asked]
        cited, others = np.array(score_drops(model, best, REASONS, seed=0)).T
        means = (f"{drops.mean():.2f}" for drops in (cited, others))
        print_row(graph, len(cited), *means, f"{(cited > others).mean():.0%}")


def score_without(model: tercet.Model, triple: np.ndarray, is_removed: np.ndarray) -> float:
    """The score when some facts are not evidence. Embeddings and rule counts stay as they are."""
    knowledge, assessor = model._knowledge, model._predictor.assessor
    index = PathIndex(knowledge.evidence[~is_removed], knowledge.shape)
    retrieval = replace(assessor.rerank.retrieval, index=index)
    gaps = Gaps(assessor.gaps.weights, index)
    rerank = assessor.rerank.using(retrieval, gaps)
    sides = replace(assessor, rerank=rerank, gaps=gaps).assess_both(torch.from_numpy(triple[None]))
    return float(np.mean([side.score for side in sides]))


def score_drops(
    model: tercet.Model, triples: Sequence[tuple[str, str, str]], reasons: int, seed: int
) -> list[tuple[float, float]]:
    """For each triple with reasons, the fall in score without them, and without other facts.

    The others are as many, and as many of them touch the triple's head, its tail, or only
    another entity of the cited facts.
    """
    random, names, drops = np.random.default_rng(seed), model._knowledge.names, []
    facts = model._knowledge.evidence.numpy()
    keys = names.keys(facts)
    for triple in triples:
        cited = {fact for some in model.explain(*triple, top=reasons)["facts"] for fact in some}
        if not cited:
            continue
        ids, cited_ids = model._ids(*triple), np.array([model._ids(*fact) for fact in cited])
        is_cited = np.isin(keys, names.keys(cited_ids))
        is_other, is_free = np.zeros_like(is_cited), np.ones_like(is_cited)
        for entities in (ids[0], ids[2], cited_ids[:, ::2]):
            is_near = np.isin(facts[:, ::2], entities).any(1) & is_free
            wanted = (is_cited & ~is_free).sum() + (is_near & is_cited).sum() - is_other.sum()
            is_other[random.permutation((is_near & ~is_cited).nonzero()[0])[:wanted]] = True
            is_free &= ~is_near
        whole = model.score([triple])["score"][0]
        drops.append(
            tuple(whole - score_without(model, ids, gone) for gone in (is_cited, is_other))
        )
    return drops
