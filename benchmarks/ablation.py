"""What each stage and each kind of evidence adds to the default model."""

from dataclasses import replace

import torch

import tercet
from benchmarks.report import print_heading, print_row
from benchmarks.shelf import Shelf
from tercet.kernels.adjacency import PathClue
from tercet.links.answers import KnownAnswers
from tercet.links.evidence.features import Features
from tercet.links.evidence.network import correct_lessons
from tercet.links.lessons import Lessons, deal_folds, gather_lessons
from tercet.links.methods.evidence import PLANS, cross_fit
from tercet.links.ranking import rank_facts
from tercet.links.retrieval import Retrieval
from tercet.links.scorer import ask_both_sides

GRAPHS = ("fb15k-237", "wn18rr")


def ablation(shelf: Shelf) -> None:
    print_heading("Test MRR of the standard model's parts", ("", *GRAPHS))
    columns = [_figures(shelf, graph) for graph in GRAPHS]
    for name in columns[0]:
        print_row(name, *(f"{column[name]:.3f}" for column in columns))


def _figures(shelf: Shelf, graph: str) -> dict[str, float]:
    """Each reranker is fitted anew, with some inputs zeroed, on the whole model's shortlists."""
    model = shelf.run(graph).load()
    knowledge, rerank = model._knowledge, model._predictor.assessor.rerank
    retrieval, features = rerank.retrieval, Features(rerank.retrieval, rerank.gaps)
    every = tercet.read(shelf.split(graph, "test")).ids_under(knowledge.names)
    test = torch.from_numpy(every[(every >= 0).all(1)])
    before, after = (
        KnownAnswers(facts, knowledge.shape.entities)
        for facts in (knowledge.facts, torch.cat([knowledge.facts, test]))
    )
    lessons = gather_lessons(retrieval, features, knowledge.valid, before, False)
    exam = gather_lessons(retrieval, features, test, after, False)
    plan, columns = PLANS["standard"], _columns(retrieval, features, test)

    def reranked(lessons: Lessons, *groups: str) -> torch.Tensor:
        kept = torch.ones(lessons.features.shape[2], dtype=torch.half)
        kept[[column for group in groups for column in columns[group]]] = 0
        taught, tested = (replace(some, features=some.features * kept) for some in (lessons, exam))
        fold_of = deal_folds(len(knowledge.valid), plan.folds, 0, test.device)
        networks, _ = cross_fit(taught, fold_of, None, retrieval.index.width, plan.passes, 0)
        return exam.ranks(torch.stack([correct_lessons(n, tested) for n in networks]).mean(0))

    is_linked = lessons.features[:, :, columns["links"][0]] > 0
    unaware = replace(lessons, is_answer=lessons.is_answer | is_linked)
    ranks = {
        "The first embedding alone": rank_facts(retrieval.retrievers[0].model, test, after),
        "The mixture, with no reranker": exam.first_ranks,
        "Reranked": reranked(lessons),
        "without the embeddings' inputs": reranked(lessons, "embeddings"),
        "without the paths' inputs": reranked(lessons, "paths"),
        "without the analogies' inputs": reranked(lessons, "analogies"),
        "without degrees": reranked(lessons, "degrees"),
        "without direct links and path counts": reranked(lessons, "links"),
        "and with linked pairs left out of the fit": reranked(unaware, "links"),
    }
    return {name: float(r.reciprocal().sum()) / (2 * len(every)) for name, r in ranks.items()}


def _columns(retrieval: Retrieval, features: Features, facts: torch.Tensor) -> dict[str, list[int]]:
    """The inputs of each kind. The first of "links" counts the facts that join the two directly."""
    groups, start = {}, 0
    for name, values in features.groups(retrieval.shortlist(ask_both_sides(facts[:1])[0])).items():
        groups[name], start = list(range(start, start + values.shape[2])), start + values.shape[2]
    paths, count = groups["paths"], len(retrieval.retrievers)
    sources = groups["retrieval"][2:]
    return {
        "embeddings": sources[:count] + sources[count + 2 :],
        "paths": [*paths, sources[count]],
        "analogies": [*groups["analogies"], sources[count + 1]],
        "degrees": groups["degrees"],
        "links": [*paths[PathClue.COUNT_OF_LENGTH :], paths[PathClue.BEST_OF_LENGTH]],
    }
