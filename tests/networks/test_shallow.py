"""Walks, factorisations and structural features, against brute force."""

from collections import Counter

import networkx
import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score, roc_auc_score
from torch.nn.functional import logsigmoid
from torch.testing import assert_close

from tercet.graphs.missing_edges import likeliest_missing, non_edges
from tercet.graphs.shallow import SHALLOW
from tercet.graphs.shallow.embedding import Embedding, ShallowPlan
from tercet.graphs.shallow.skip_gram import WalkSkipGram
from tercet.graphs.structure import describe_nodes
from tercet.graphs.walks import random_walks
from tercet.kernels.graph import Graph
from tercet.metrics.labelling import area_under_curve, labelling_metrics


def leading(matrix):
    """`matrix[u, v]` weighs the step from u to v."""
    rows, ends = matrix.nonzero().T
    return Graph.joining(ends, rows, matrix.shape, matrix[rows, ends])


def random_matrix(count, is_directed, density=0.5):
    torch.manual_seed(1)
    matrix = (
        (torch.rand(count, count) + 0.2) * (torch.rand(count, count) < density)
    ).fill_diagonal_(0)
    return matrix if is_directed else matrix.triu() + matrix.triu().T


def test_one_edge_and_a_lone_node():
    graph = leading(torch.tensor([[0.0, 1, 0], [1, 0, 0], [0, 0, 0]]))
    assert random_walks(graph, torch.tensor([0, 2]), 4, 100, 0.01).tolist() == [
        [0, 1, 0, 1],
        [2, -1, -1, -1],
    ]


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (3, 0.3)])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("is_directed", [False, True])
def test_steps_follow_the_papers_formula(p, q, is_weighted, is_directed):
    matrix = random_matrix(6, is_directed, 0.7)
    matrix = matrix if is_weighted else matrix.sign()
    walks = random_walks(leading(matrix), torch.zeros(40_000, dtype=torch.int64), 3, p, q)
    counts, bias = Counter(map(tuple, walks[:, 1:].tolist())), torch.where(matrix[0] > 0, 1, 1 / q)
    bias[0] = 1 / p
    expected = (matrix[0] / matrix[0].sum())[:, None] * matrix * bias / (matrix @ bias)[:, None]
    found = torch.tensor([[counts[a, b] / len(walks) for b in range(6)] for a in range(6)])
    assert_close(found, expected, atol=0.008, rtol=0)
    assert not found[expected == 0].any()


@pytest.mark.parametrize("is_directed", [False, True])
@pytest.mark.parametrize(("method", "hops"), [("adjacency", 1), ("multi-hop", 3)])
def test_factors_are_the_best_of_their_rank(method, hops, is_directed):
    matrix = random_matrix(40, is_directed, 0.2)
    matrix /= matrix[matrix > 0].mean()
    step = matrix / matrix.sum(1, keepdim=True).clamp(min=1e-9)
    wanted = sum(matrix @ step.matrix_power(k) for k in range(hops)) / hops
    if is_directed:
        left, values, right = torch.linalg.svd(wanted)
        best = left[:, :3] * values[:3] @ right[:3]
    else:
        values, vectors = torch.linalg.eigh(wanted)
        best = vectors[:, -6:] * values[-6:] @ vectors[:, -6:].T
    found = SHALLOW[method].fit(leading(matrix), is_directed, ShallowPlan(dim=6, hops=3), False)
    assert found.vectors.shape == (40, 6)
    assert_close(found.starts @ found.ends.T, best, atol=0.02, rtol=0)


def test_the_skip_gram_loss_is_word2vecs_in_expectation():
    matrix, plan = (
        random_matrix(7, True),
        ShallowPlan(dim=4, length=6, window=3, negatives=2, walks=1),
    )
    objective, walk = WalkSkipGram(leading(matrix), plan), [3, 1, 3, 0, 5]
    objective.nodes.values.normal_(), objective.contexts.values.normal_()
    scores = objective.nodes.values @ objective.contexts.values.T - np.log(2)
    noise = matrix.sum(0) ** 0.75 / (matrix.sum(0) ** 0.75).sum()
    expected = -sum(
        (logsigmoid(scores[node, other]) + 2 * noise @ logsigmoid(-scores[node]))
        for i, node in enumerate(walk)
        for j, other in enumerate(walk)
        if 0 < abs(i - j) <= 1 + i % 3
    )
    found = torch.stack([objective.loss(torch.tensor([*walk, -1])) for _ in range(500)])
    assert abs(found.mean() - expected) < 4 * found.std() / 500**0.5


def test_structure_is_networkxs():
    matrix = random_matrix(25, False, 0.25).sign()
    network, found = networkx.from_numpy_array(matrix.numpy()), describe_nodes(leading(matrix))
    assert matrix.sum(1).max() <= 12
    assert found[:, 0].expm1().tolist() == pytest.approx([d for _, d in network.degree], abs=1e-4)
    assert found[:, 2].tolist() == pytest.approx(list(networkx.clustering(network).values()))


@pytest.mark.parametrize("is_directed", [False, True])
def test_missing_edges_are_the_best_of_all_that_are_missing(is_directed):
    matrix, starts = random_matrix(12, is_directed), torch.randn(12, 3)
    ends = torch.randn(12, 3) if is_directed else starts
    scores = (starts @ ends.T).masked_fill(matrix + torch.eye(12) > 0, -torch.inf)
    scores = (
        scores if is_directed else scores.masked_fill(torch.ones(12, 12).tril() > 0, -torch.inf)
    )
    asked = Embedding(starts, starts, ends), leading(matrix), torch.arange(12)
    for top in (5, 500):
        pairs, found = likeliest_missing(*asked, top, is_once=not is_directed)
        assert_close(found, scores[scores.isfinite()].sort(descending=True).values[:top])
        assert_close(scores[*pairs.T], found)
    drawn = non_edges(leading(matrix), 200, torch.arange(12), 0)
    assert len(drawn) == 200
    assert not (matrix + torch.eye(12))[*drawn.T].any()


def test_metrics_are_scikit_learns():
    random = np.random.default_rng(0)
    scores, (found, true) = random.integers(5, size=60), random.random((2, 30, 4)) < 0.4
    assert area_under_curve(scores[:20], scores[20:]) == pytest.approx(
        roc_auc_score(np.arange(60) < 20, scores)
    )
    for mean in ("micro", "macro"):
        assert labelling_metrics(found, true)[f"{mean}_f1"] == pytest.approx(
            f1_score(true, found, average=mean)
        )
