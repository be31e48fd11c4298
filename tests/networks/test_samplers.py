import pytest
import torch
from torch.testing import assert_close

from tercet.graphs.networks import Network
from tercet.graphs.plans import DESIGNS, Plan, Sizes
from tercet.graphs.samplers import SAMPLERS, sample_edges
from tercet.kernels.graph import Graph

NODES = 60


def set_up(name, sampler, fanout, density=0.15, layers=2):
    torch.manual_seed(0)
    index = (torch.rand(NODES, NODES) < density).fill_diagonal_(False).nonzero().T
    graph = Graph.of(
        index, NODES, torch.rand(index.shape[1]) + 0.5, torch.randint(4, index.shape[1:])
    )
    plan, x = Plan(dim=8, heads=2, dropout=0, fanout=fanout, layers=layers), torch.randn(NODES, 5)
    network = Network(DESIGNS[name], plan, Sizes(5, 3, 4)).eval()
    return (
        SAMPLERS[sampler](network, x, graph, plan),
        network,
        lambda nodes: network(x, graph)[nodes],
    )


@pytest.mark.parametrize("name", DESIGNS)
def test_a_part_of_the_graph_gives_what_the_whole_does(name):
    sampler, _, exact = set_up(name, "full", 1, density=0.03)
    nodes = torch.tensor([9, 3, 40])
    for _ in range(3):
        assert_close(sampler.outputs(nodes), exact(nodes))


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("layers", [1, 3])
def test_a_large_enough_sample_is_exact(sampler, layers):
    sampled, _, exact = set_up("gcn", sampler, 10**6, layers=layers)
    nodes = torch.tensor([9, 3, 40])
    assert_close(sampled.outputs(nodes), exact(nodes))


def test_sampled_edges_are_distinct_and_unbiased():
    graph = set_up("gcn", "full", 1)[0].graph
    nodes, totals = torch.arange(NODES), torch.zeros(len(graph.sources))
    for _ in range(1500):
        edges, counts, scales = sample_edges(graph, nodes, 3)
        totals[edges] += scales / 1500
    assert len(edges.unique()) == len(edges)
    assert torch.equal(counts, graph.degrees.clamp(max=4))
    assert (totals - 1).abs().max() < 0.25
    assert_close(totals[graph.offsets[1:] - 1], torch.ones(NODES), atol=1e-3, rtol=0)


def test_fastgcn_is_noisy_and_unbiased():
    sampler, _, exact = set_up("gcn", "fastgcn", 3)
    nodes = torch.arange(5)
    with torch.no_grad():
        errors = torch.stack([sampler.outputs(nodes) for _ in range(400)]) - exact(nodes)
    assert errors.std(0).min() > 0.01
    assert (errors.mean(0).abs() < 4 * errors.std(0) / 400**0.5).all()


def test_control_variates_become_exact_once_the_weights_rest():
    sampler, network, exact = set_up("gcn", "control-variates", 1)
    nodes = torch.arange(NODES)
    network.stack[0].weight.data += 1
    assert not torch.allclose(sampler.outputs(nodes), exact(nodes), atol=0.01)
    assert_close(sampler.outputs(nodes), exact(nodes))
