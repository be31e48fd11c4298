"""The graph kernels and their twins, against formulas with a vector for each edge."""

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from torch.nn.functional import binary_cross_entropy_with_logits, leaky_relu
from torch.testing import assert_close

from tercet.errors import DataError
from tercet.kernels import buffers, relational
from tercet.kernels.attention import edge_softmax
from tercet.kernels.graph import Graph, grouped, grouped_twin
from tercet.kernels.logistic import logistic_loss
from tercet.kernels.messages import aggregate, aggregate_max, edge_dots

KINDS = 3
RING = Graph.of(torch.stack([torch.arange(30) % 7, torch.arange(30) % 5]), 7)
# Every mix of whole and partial registers.
sizes = st.sampled_from([1, 7, 8, 9, 16, 31, 64, 65, 91, 130])
heads = st.sampled_from([1, 2, 8, 11])


@st.composite
def graphs(draw):
    """With parallel edges, loops, and nodes that have no edge."""
    torch.manual_seed(draw(st.integers(0, 1000)))
    columns, rows, edges = (
        draw(st.integers(1, 9)),
        draw(st.integers(1, 70)),
        draw(st.integers(0, 150)),
    )
    sources, targets, kinds = (torch.randint(count, (edges,)) for count in (columns, rows, KINDS))
    return Graph.joining(sources, targets, (columns, rows), None, kinds)


def agree(function, formula, *shapes):
    """In float32 the loops run, and in float64 the twins."""
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    expected = formula(*inputs)
    slopes = torch.randn_like(expected)
    wanted = expected, *torch.autograd.grad(expected, inputs, slopes)
    for dtype, tolerance in ((torch.float32, 2e-4), (torch.float64, 1e-9)):
        copies = [value.detach().to(dtype).requires_grad_() for value in inputs]
        output = function(*copies)
        found = (
            output,
            *torch.autograd.grad(output, copies, slopes.to(dtype), materialize_grads=True),
        )
        assert_close(
            [value.double() for value in found], list(wanted), atol=tolerance, rtol=tolerance
        )


def summed(graph, messages):
    return messages.new_zeros(graph.rows, messages.shape[1]).index_add(0, graph.targets, messages)


@given(graphs(), sizes, heads, st.booleans())
@example(RING, 8, 8, False)
def test_sums(graph, size, count, has_factors):
    def formula(x, weights, factors=None):
        messages = x[graph.sources] * weights.repeat_interleave(size, 1)
        return summed(graph, messages * factors[graph.kinds] if has_factors else messages)

    shapes = [(graph.columns, count * size), (len(graph.sources), count), (KINDS, count * size)]
    agree(lambda x, w, *f: aggregate(graph.weighted(w), x, *f), formula, *shapes[: 2 + has_factors])


@given(graphs(), sizes, heads)
@example(RING, 8, 8)
def test_dots(graph, size, count):
    agree(
        lambda x, y: edge_dots(graph, x, y, count),
        lambda x, y: (x[graph.sources] * y[graph.targets]).unflatten(1, (count, size)).sum(2),
        (graph.columns, count * size),
        (graph.rows, count * size),
    )


@given(graphs(), sizes)
def test_maxima(graph, size):
    def formula(x):
        parts = x[graph.sources].split(graph.degrees.tolist())
        return torch.stack([part.amax(0) if len(part) else 0 * x[0] for part in parts])

    agree(lambda x: aggregate_max(graph, x), formula, (graph.columns, size))


@given(graphs(), heads, st.booleans(), st.sampled_from([1, 30]))
def test_softmax(graph, count, has_own_term, scale):
    def formula(by_source, by_target, by_edge=0):
        logits = leaky_relu(
            scale * by_source[graph.sources] + by_target[graph.targets] + by_edge, 0.2
        )
        return torch.cat([part.softmax(0) for part in logits.split(graph.degrees.tolist())])

    shapes = [(size, count) for size in (graph.columns, graph.rows, len(graph.sources))]
    agree(
        lambda s, t, e=None: edge_softmax(graph, scale * s, t, e, 0.2),
        formula,
        *shapes[: 2 + has_own_term],
    )


@given(graphs().filter(lambda graph: len(graph.sources)), st.sampled_from([1, 1000]))
def test_relational_sums_in_one_block_and_in_many(graph, block):
    def formula(x, matrices, weights):
        return summed(
            graph, torch.einsum("e,ei,eio->eo", weights, x[graph.sources], matrices[graph.kinds])
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(relational, "_RUNS_A_BLOCK", block)
        shapes = (graph.columns, 9), (KINDS, 9, 5), (len(graph.sources),)
        agree(
            lambda x, m, w: relational.relational_aggregate(graph.weighted(w), x, m),
            formula,
            *shapes,
        )


@given(st.lists(st.integers(0, 6)))
def test_grouping(keys):
    keys = torch.tensor(keys, dtype=torch.int64)
    assert_close(grouped(keys, 8), grouped_twin(keys, 8))


def test_logistic_loss():
    labels, weights = (torch.arange(50) % 2).float(), torch.rand(50)
    agree(
        lambda x: logistic_loss(x, labels.to(x), weights.to(x)),
        lambda x: binary_cross_entropy_with_logits(x, labels.to(x), weights.to(x), reduction="sum"),
        (50,),
    )


def test_products_in_huge_pages(monkeypatch):
    monkeypatch.setattr(buffers, "_MAPPED_FLOATS", 1)
    agree(lambda x, w: buffers.times(x, w).add_(1), lambda x, w: x @ w + 1, (20, 7), (7, 5))
    assert buffers.new_floats(torch.zeros(1), 3, 5).data_ptr() % 64 == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Graph.of(torch.tensor([[0], [3]]), 3), "from 0 to 2"),
        (lambda: Graph.of(torch.tensor([[0], [-1]]), 3), "from 0 to 2"),
        (lambda: Graph.of(torch.zeros(3, 2, dtype=torch.int64), 3), r"\[2, edges\]"),
        (lambda: Graph.of(torch.tensor([[0], [1]]), 3, torch.ones(2)), "one value for each"),
        (lambda: aggregate(Graph.of(torch.tensor([[0], [2]]), 3), torch.ones(2, 4)), "rows"),
        (lambda: aggregate(one_edge(), torch.ones(2, 4), torch.ones(5, 4)), "from 0 to 4"),
        (lambda: aggregate(one_edge(), torch.ones(2, 4), torch.ones(6, 3)), "wide"),
        (lambda: aggregate(one_edge().weighted(torch.ones(1, 3)), torch.ones(2, 4)), "heads"),
        (lambda: aggregate(one_edge().weighted(torch.ones(2)), torch.ones(2, 4)), "each edge"),
    ],
)
def test_what_the_loops_would_read_past_is_refused(call, message):
    with pytest.raises(DataError, match=message):
        call()


def one_edge():
    return Graph.of(torch.tensor([[0], [1]]), 2, None, torch.tensor([5]))
