"""Every Numba loop against its PyTorch twin, run in float64: values and gradients."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from tercet.kernels import known, norms, pairs, products, ranks, rows, softmax, updates
from tercet.kernels.matmul import by_convolution, row_products
from tercet.kernels.rules import Bounds, Rule
from tercet.kernels.terms import Term

seeds = st.integers(0, 2**31)
sizes = st.integers(2, 40)


def assert_same(kernel, twin, *inputs, tolerance=1e-4):
    single = [tensor.clone().requires_grad_() for tensor in inputs]
    double = [tensor.double().requires_grad_() for tensor in inputs]
    actual, expected = kernel(*single), twin(*double)
    torch.testing.assert_close(actual, expected.float(), rtol=tolerance, atol=tolerance)
    weights = torch.randn(actual.shape) * (torch.rand(actual.shape) > 0.2)
    slopes = torch.autograd.grad(actual, single, weights)
    wanted = torch.autograd.grad(expected, double, weights.double())
    torch.testing.assert_close(slopes, [s.float() for s in wanted], rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("term", Term)
@pytest.mark.parametrize("own", [False, True])
@given(seeds, sizes, sizes, sizes)
def test_pair_sums(term, own, seed, count, pool, half_dim):
    torch.manual_seed(seed)
    queries, candidates = torch.randn(count, 2 * half_dim), torch.randn(pool, 2 * half_dim)
    if term is Term.LOG_SUM:
        queries, candidates = queries.abs() + 0.05, candidates.abs() + 0.05
    candidates[0] = queries[0]  # A distance of zero must have a slope of zero.
    index = torch.randint(pool, (count, 1 + seed % 9)) if own else None
    assert_same(
        lambda q, c: pairs.pair_sums(term, q, c, index),
        lambda q, c: pairs.pair_sums_twin(term, q, c, index),
        queries,
        candidates,
    )


@pytest.mark.parametrize("term", [Term.PRODUCT, Term.SQUARED, Term.ABSOLUTE, Term.MODULUS])
@pytest.mark.parametrize("own", [False, True])
def test_pair_sums_pass_nan_on(term, own):
    candidates = torch.randn(20, 16)
    candidates[3, 5] = torch.nan
    index = torch.arange(20).repeat(4, 1) if own else None
    sums = pairs.pair_sums(term, torch.randn(4, 16), candidates, index)
    assert sums.isnan().tolist() == [[column == 3 for column in range(20)]] * 4


@given(seeds, sizes, sizes)
def test_take_rows_and_distinct(seed, count, pool):
    torch.manual_seed(seed)
    index = torch.randint(pool, (count,))
    assert_same(
        lambda m: rows.take_rows(m, index),
        lambda m: rows.take_rows_twin(m, index),
        torch.randn(pool, 3, 5),
    )
    ids = torch.randint(pool, (count, 3))
    torch.testing.assert_close(rows.distinct(ids), rows.distinct_twin(ids))
    wanted, (padded, places) = rows.distinct_twin(ids), rows.distinct_padded(ids, pool)
    torch.testing.assert_close((padded[: len(wanted[0])], places), wanted)
    assert len(padded) == min(pool, ids.numel())
    assert torch.isin(padded, ids).all()


@given(seeds, sizes, sizes)
def test_complex_product_and_its_second_derivative(seed, count, half_dim):
    torch.manual_seed(seed)
    x, y, z = torch.randn(3, count, 2 * half_dim)
    assert_same(products.complex_product, products.complex_product_twin, x, y)

    def slope_of(product):
        return lambda x, y, z: sum(torch.autograd.grad(product(x, y), (x, y), z, create_graph=True))

    assert_same(
        slope_of(products.complex_product), slope_of(products.complex_product_twin), x, y, z
    )


@given(seeds, st.integers(2, 200), sizes, sizes, st.integers(1, 5))
def test_indexed_product(seed, count, height, width, pool):
    torch.manual_seed(seed)
    index = torch.randint(pool, (count,))
    inputs = torch.randn(count, height), torch.randn(pool, height, width)
    for product in (
        products.indexed_product,
        products.indexed_product_twin,
        products.gathered_product,
    ):
        assert_same(
            lambda v, m, product=product: product(v, m, index),
            lambda v, m: torch.einsum("bi,bij->bj", v, m[index]),
            *inputs,
        )


@given(seeds, sizes, sizes, st.sampled_from([0.1, 1.0, 30.0]))
def test_softmax_loss(seed, count, width, scale):
    torch.manual_seed(seed)
    skipped, offsets = torch.rand(count, width) < 0.3, torch.randn(width)
    skipped[0] = True
    assert_same(
        lambda p, n: softmax.softmax_loss(p, n, skipped, offsets, scale),
        lambda p, n: softmax.softmax_loss_twin(p, n, skipped, offsets.double(), scale),
        torch.randn(count, 1 + seed % 3) - 3,
        torch.randn(count, width) - 3,
        tolerance=1e-3,
    )


@pytest.mark.parametrize("fault", [torch.nan, torch.inf])
def test_softmax_loss_is_not_finite_when_a_score_is_not(fault):
    negatives = torch.zeros(2, 20)
    negatives[1, 7] = fault
    loss = softmax.softmax_loss(torch.zeros(2, 1), negatives, negatives < -1, torch.zeros(20), 1)
    assert not loss.isfinite()


@given(seeds, sizes, sizes, st.booleans())
def test_norms(seed, count, half_dim, is_complex):
    torch.manual_seed(seed)
    weights, vectors = torch.rand(count), torch.randn(count, 2 * half_dim)
    vectors[0] = 0
    assert_same(
        lambda x: norms.weighted_cubes(x, weights, is_complex),
        lambda x: norms.weighted_cubes_twin(x, weights.double(), is_complex),
        vectors,
    )
    assert_same(norms.squared_lengths, lambda x: (x * x).sum(1, keepdim=True), vectors)


def random_keys(queries, entities):
    density = torch.rand(queries, 1) ** 3
    is_known = torch.rand(queries, entities) < density
    is_known[queries // 2, 0] = True
    return is_known, is_known.flatten().nonzero()[:, 0], torch.arange(queries) * entities


@given(seeds, sizes, st.integers(2, 300), st.integers(1, 9))
def test_mark_known(seed, queries, entities, width):
    torch.manual_seed(seed)
    is_known, keys, bases = random_keys(queries, entities)
    for candidates in (
        torch.randint(entities, (width,)),
        torch.randint(entities, (queries, width)),
    ):
        expected = is_known.gather(1, candidates.expand(queries, width))
        assert torch.equal(known.mark_known(keys, entities, bases, candidates), expected)
        assert torch.equal(known.mark_known_twin(keys, bases, candidates), expected)


@given(seeds, sizes, sizes, st.sampled_from([torch.nan, torch.inf, -torch.inf]))
def test_filtered_ranks(seed, queries, entities, fault):
    torch.manual_seed(seed)
    is_known, keys, bases = random_keys(queries, entities)
    scores = torch.randint(5, (queries, entities)).float()
    scores[0, -1] = fault
    asked, targets = torch.randint(queries, (60,)), torch.randint(entities, (60,))
    expected = []
    for row, target in zip(asked, targets, strict=True):
        rivals = scores[row][~is_known[row] & (torch.arange(entities) != target)]
        rank = rankdata(-np.append(rivals, scores[row, target]), "average")[-1]
        expected.append(np.nan if row == 0 else rank)
    for rank in (ranks.filtered_ranks, ranks.filtered_ranks_twin):
        np.testing.assert_array_equal(rank(scores, keys, bases, asked, targets), expected)


@pytest.mark.parametrize("rule", Rule)
@given(
    seeds,
    st.integers(1, 3),
    st.sampled_from([(), (Bounds(1, 1),), (Bounds(0, 1), Bounds(0.05, 0.5, each_value=True))]),
)
def test_update_rows(rule, seed, lookups, bounds):
    torch.manual_seed(seed)
    start = torch.randn(30, 22)
    tables = start.clone(), start.double()
    states = [updates.new_state(rule, table) for table in tables]
    untouched = torch.ones(30, dtype=torch.bool)
    for _ in range(3):
        gradients = [torch.randn(4 + number, 22) for number in range(lookups)]
        ids = torch.randint(25, (sum(map(len, gradients)),))
        untouched[ids] = False
        updates.update_rows(rule, 0.1, tables[0], states[0], bounds, ids, gradients)
        doubles = [gradient.double() for gradient in gradients]
        updates.update_rows_twin(rule, 0.1, tables[1], states[1], bounds, ids, doubles)
    torch.testing.assert_close(tables[0], tables[1].float(), rtol=1e-4, atol=1e-4)
    assert torch.equal(tables[0][untouched], start[untouched])


@pytest.mark.parametrize("shape", [(1, 5), (7, 5), (3, 4, 5), (700, 130)])
@pytest.mark.parametrize("product", [row_products, by_convolution])
def test_each_route_to_a_product_equals_the_plain_one_in_float64(product, shape):
    random = torch.Generator().manual_seed(0)
    inputs = [torch.randn(s, generator=random).requires_grad_() for s in (shape, (200, shape[-1]))]
    found, wanted = product(*inputs), inputs[0].double() @ inputs[1].double().T
    slopes = [torch.autograd.grad(result.sin().sum(), inputs) for result in (found, wanted)]
    torch.testing.assert_close(found, wanted.float(), rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(*slopes, rtol=1e-3, atol=1e-3)
