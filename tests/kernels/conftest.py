import pytest
import torch


@pytest.fixture(scope="module", autouse=True)
def _two_threads():
    """The loops divide their work by the number of threads."""
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(usual)
