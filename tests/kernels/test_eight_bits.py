import pytest
import torch
from torch.testing import assert_close

from tercet.kernels import eight_bits


@pytest.mark.parametrize("width", [1, 7, 64, 389])
def test_rounding_equals_its_twin_and_stays_within_half_a_step(width):
    rows = torch.randn(9, width, generator=torch.Generator().manual_seed(width))
    rows *= torch.logspace(-6, 6, 9)[:, None]
    rows[3] = 0
    found, wanted = eight_bits.round_rows(rows), eight_bits.round_rows_twin(rows)
    assert_close(found.steps, wanted.steps, atol=0, rtol=1e-6)
    assert (found.whole != wanted.whole).float().mean() < 0.01
    assert ((found.whole * found.steps[:, None] - rows).abs() <= 0.501 * found.steps[:, None]).all()


def test_the_product_equals_its_twin_and_is_near_the_exact_one():
    random = torch.Generator().manual_seed(0)
    rows, weights, bias = (torch.randn(s, generator=random) for s in ((33, 96), (40, 96), (40,)))
    rounded = eight_bits.round_rows(rows), eight_bits.round_rows(weights)
    found = eight_bits.rounded_linear(*rounded, bias)
    assert_close(found, eight_bits.rounded_linear_twin(*rounded, bias))
    assert_close(found, rows @ weights.T + bias, atol=0.4, rtol=0)
    alone = eight_bits.rounded_linear(eight_bits.round_rows(rows[5:6]), rounded[1], bias)
    assert torch.equal(alone[0], found[5])
