import copy

import torch
from torch import nn
from torch.testing import assert_close

from tercet.training.modules import ParameterTable
from tercet.training.optimiser import RowOptimiser


def test_warm_up_clipping_and_sparse_gradients_equal_pytorchs():
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Embedding(6, 4), nn.Linear(4, 3))
    theirs, ours[0].sparse = copy.deepcopy(ours), True
    tables = [ParameterTable(weights) for weights in ours.parameters()]
    optimiser = RowOptimiser("sgd", tables, [0.1] * 3, warm_up=3, longest=2.0)
    lengths = []
    for step, scale in enumerate([5, 0.01, 1, 5]):
        ids = torch.randint(6, (5,))
        for network in (ours, theirs):
            (scale * network(ids).square().sum()).backward()
        optimiser.move(optimiser.next_pace())
        lengths.append(nn.utils.clip_grad_norm_(theirs.parameters(), 2.0))
        torch.optim.SGD(theirs.parameters(), 0.1 * min((step + 1) / 3, 1)).step()
        theirs.zero_grad()
    assert min(lengths) < 2 < max(lengths)
    assert_close(ours.state_dict(), theirs.state_dict())
