"""Each layer equals PyG's, or a dense formula, in its output and in every gradient."""

import pytest
import torch
from torch.func import functional_call
from torch.nn.functional import leaky_relu
from torch.testing import assert_close
from torch_geometric import nn as pyg
from torch_geometric.utils import remove_self_loops, to_undirected

import tercet
from tercet import nn
from tercet.graphs.inputs import dropout
from tercet.graphs.layers import aggregators, geniepath

NODES, IN, OUT, KINDS = 14, 5, 6, 3


class Case:
    """A directed graph with a loop and a lone node. `dense[v, u]` marks an edge from u to v."""

    def __init__(self):
        self.dense = (torch.rand(NODES, NODES) < 0.3).float().fill_diagonal_(0)
        self.dense[-1], self.dense[:, -1], self.dense[2, 2] = 0, 0, 1
        self.index = self.dense.nonzero().T.flip(0).contiguous()
        self.weights, self.kinds = (
            torch.rand(self.index.shape[1]) + 0.5,
            torch.randint(KINDS, self.index.shape[1:]),
        )
        self.looped = self.dense.clone().fill_diagonal_(1)
        self.undirected = to_undirected(remove_self_loops(self.index)[0])


def through(module, weights, *inputs):
    """PyG's layer, run on our parameters."""
    assert weights.keys() == dict(module.named_parameters()).keys()
    return functional_call(module, weights, inputs)


def masked_softmax(logits, mask):
    return (logits.masked_fill(mask == 0, -1e9).softmax(1) * mask).nan_to_num()


def sage_weights(layer):
    return {"lin_l.weight": layer.weight.T, "lin_l.bias": layer.bias, "lin_r.weight": layer.own.T}


def mean(c, x):
    layer = nn.MeanLayer(IN, OUT)
    rows = c.dense / c.dense.sum(1, keepdim=True).clamp(min=1)
    return layer, [c.index], lambda: rows @ x @ layer.weight + x @ layer.own + layer.bias


def gcn(c, x, weights=()):
    layer = nn.GCN(IN, OUT)
    own = {"lin.weight": layer.weight.T, "bias": layer.bias}
    return (
        layer,
        [c.index, *weights],
        lambda: through(pyg.GCNConv(IN, OUT), own, x, c.index, *weights),
    )


def weighted_gcn(c, x):
    return gcn(c, x, [c.weights.requires_grad_()])


def sage(c, x):
    layer = nn.SAGE(IN, OUT)
    return layer, [c.index], lambda: through(pyg.SAGEConv(IN, OUT), sage_weights(layer), x, c.index)


def sage_concat(c, x):
    layer, rows = nn.SAGE(IN, OUT, concat=True), c.dense / c.dense.sum(1, keepdim=True).clamp(min=1)
    return (
        layer,
        [c.index],
        lambda: torch.cat([rows @ x @ layer.weight, x @ layer.own], 1) + layer.bias,
    )


def sage_pool(c, x):
    layer = nn.SAGE(IN, OUT, "pool", inner=IN)
    dense, peer = layer.aggregator.dense, pyg.SAGEConv(IN, OUT, "max", project=True)
    own = sage_weights(layer) | {"lin.weight": dense.weight.T, "lin.bias": dense.bias}
    return layer, [c.index], lambda: through(peer, own, x, c.index)


def sage_lstm(c, x):
    layer = nn.SAGE(IN, OUT, "lstm", inner=4)
    cell = layer.aggregator
    own = {"weight_ih_l0": cell.dense.weight.T, "weight_hh_l0": cell.recurrent.T}
    own |= {"bias_ih_l0": cell.dense.bias, "bias_hh_l0": torch.zeros(16)}

    def formula():
        lists = (x[row > 0] for row in c.dense)
        last = [
            through(torch.nn.LSTM(IN, 4), own, rows)[0][-1] if len(rows) else torch.zeros(4)
            for rows in lists
        ]
        return torch.stack(last) @ layer.weight + x @ layer.own + layer.bias

    return layer, [c.index], formula


def sage_attention(c, x):
    layer = nn.SAGE(IN, OUT, "attention", inner=4)

    def formula():
        queries, keys, values = (
            x @ layer.aggregator.dense.weight + layer.aggregator.dense.bias
        ).chunk(3, 1)
        return (
            masked_softmax(queries @ keys.T / 2, c.dense) @ values @ layer.weight
            + x @ layer.own
            + layer.bias
        )

    return layer, [c.index], formula


def gat(c, x, concat=True):
    layer, peer = (
        nn.GAT(IN, OUT, 3, concat=concat),
        pyg.GATConv(IN, OUT // 3 if concat else OUT, 3, concat),
    )
    own = {
        "lin.weight": layer.weight.T,
        "bias": layer.bias,
        "att_src": layer.source[None],
        "att_dst": layer.target[None],
    }
    return layer, [c.index], lambda: through(peer, own, x, c.index)


def averaged_gat(c, x):
    return gat(c, x, concat=False)


def gated(c, x):
    layer = nn.Gated(OUT, 3)
    own = {f"rnn.{name}": value for name, value in layer.cell.named_parameters()}
    own["weight"] = layer.weight.expand(3, -1, -1)
    return layer, [c.index], lambda: through(pyg.GatedGraphConv(OUT, 3), own, x, c.index)


def genie(c, x):
    layer = nn.GeniePath(IN, OUT, 2)

    def formula():
        state, memory = x @ layer.start.weight + layer.start.bias, 0
        for step in layer.steps:
            logits = ((state @ step.target)[:, None] + state @ step.source).tanh() @ step.direction[
                :, 0
            ]
            breadth = (masked_softmax(logits, c.looped) @ state @ step.weight).tanh()
            i, f, o, content = (breadth @ step.gates.weight + step.gates.bias).chunk(4, 1)
            memory = f.sigmoid() * memory + i.sigmoid() * content.tanh()
            state = o.sigmoid() * memory.tanh()
        return state

    return layer, [c.index], formula


def chebnet(c, x, terms=4):
    layer = nn.ChebNet(IN, OUT, terms)
    own = {f"lins.{k}.weight": layer.weight[k].T for k in range(terms)} | {"bias": layer.bias}
    return (
        layer,
        [c.undirected],
        lambda: through(pyg.ChebConv(IN, OUT, terms), own, x, c.undirected),
    )


def one_term_chebnet(c, x):
    return chebnet(c, x, 1)


def spectral(c, x, count=NODES):
    layer, adjacency = nn.Spectral(IN, OUT, 3, count), torch.zeros(NODES, NODES).double()
    adjacency[*c.undirected] = 1
    scales = adjacency.sum(1).clamp(min=1).rsqrt()
    values, vectors = torch.linalg.eigh(torch.eye(NODES) - scales[:, None] * adjacency * scales)
    values, vectors = values[:count], vectors[:, :count]
    hats = [(1 - (3 * values / values[-1] - k).abs()).clamp(min=0) for k in range(3)]
    filters = [(vectors @ hat.diag() @ vectors.T).float() for hat in hats]
    filtered = lambda: sum(f @ x @ w for f, w in zip(filters, layer.weight, strict=True))  # noqa: E731
    return layer, [c.undirected], lambda: filtered() + x @ layer.own + layer.bias


def low_spectral(c, x):
    return spectral(c, x, 4)


def monet(c, x):
    layer, index = nn.MoNet(IN, OUT, 2), c.looped.nonzero().T.flip(0)
    peer, places = pyg.GMMConv(IN, OUT, 2, 2), c.looped.sum(1).rsqrt()[index.T]

    def formula():
        own = {
            "g": torch.cat([*layer.weight], 1),
            "mu": layer.centres,
            "sigma": layer.log_spreads.exp(),
        }
        return through(
            peer, own | {"bias": layer.bias, "root.weight": torch.zeros(OUT, IN)}, x, index, places
        )

    return layer, [c.index], formula


def rgcn(c, x, bases=None):
    layer, peer = nn.RGCN(IN, OUT, KINDS, bases=bases), pyg.RGCNConv(IN, OUT, KINDS, bases)
    own = {"weight": layer.weight, "root": layer.own, "bias": layer.bias} | (
        {"comp": layer.mixes} if bases else {}
    )
    return layer, [c.index, c.kinds], lambda: through(peer, own, x, c.index, c.kinds)


def rgcn_with_bases(c, x):
    return rgcn(c, x, 2)


def diagonal_rgcn(c, x):
    layer = nn.RGCN(IN, OUT, KINDS, diagonal=True)

    def formula():
        own = {
            "weight": layer.weight * layer.factors[:, None],
            "root": layer.own,
            "bias": layer.bias,
        }
        return through(pyg.RGCNConv(IN, OUT, KINDS), own, x, c.index, c.kinds)

    return layer, [c.index, c.kinds], formula


def rgat(c, x):
    layer = nn.RelationalGAT(IN, OUT, KINDS, 2)

    def formula():
        values, rows = (x @ layer.weight).view(NODES, 2, -1), []
        for node in range(NODES):
            sources, kinds = (part[c.index[1] == node] for part in (c.index[0], c.kinds))
            scores = (values[sources] * layer.source).sum(2) + (values[node] * layer.target).sum(1)
            logits = (
                leaky_relu(scores + layer.logits[kinds], 0.2) - kinds.bincount()[kinds, None].log()
            )
            messages = values[sources] * layer.factors[kinds].view(-1, 2, OUT // 2)
            rows.append((logits.softmax(0)[:, :, None] * messages).sum(0).flatten())
        return torch.stack(rows) + x @ layer.own + layer.bias

    return layer, [c.index, c.kinds], formula


CASES = [
    *(mean, gcn, weighted_gcn, sage, sage_concat, sage_pool, sage_lstm, sage_attention, gat),
    *(averaged_gat, gated, genie, chebnet, one_term_chebnet, spectral, low_spectral, monet),
    *(rgcn, rgcn_with_bases, diagonal_rgcn, rgat),
]


def build(case):
    torch.manual_seed(0)
    x = (torch.randn(NODES, IN) * (torch.rand(NODES, IN) < 0.7)).requires_grad_()
    layer, edges, formula = case(Case(), x)
    for parameter in layer.eval().parameters():
        parameter.data.normal_(0, 0.5)
    return x, layer, edges, formula


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_output_and_gradients(case, monkeypatch):
    monkeypatch.setattr(aggregators, "_NODES_A_BLOCK", 4)
    monkeypatch.setattr(geniepath, "_EDGES_A_BLOCK", 4)
    x, layer, edges, formula = build(case)
    leaves, slopes = (
        [x, *layer.parameters(), *(e for e in edges if e.requires_grad)],
        torch.randn(NODES, OUT),
    )
    found, expected = (
        [out, *torch.autograd.grad(out, leaves, slopes)] for out in (layer(x, *edges), formula())
    )
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    if case is not gated:
        sparse = layer(x.detach().to_sparse(), *edges)
        weights = torch.autograd.grad(sparse, leaves[1:], slopes)
        assert_close([sparse, *weights], [found[0], *found[2:]], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_twins_and_a_graph_without_edges(case):
    x, layer, edges, _ = build(case)
    alone = layer(x, *(part[..., :0] for part in edges))
    alone.sum().backward()
    assert alone.isfinite().all()
    expected = layer(x, *edges).double()
    assert_close(layer.double()(x.double(), *edges), expected, atol=1e-4, rtol=1e-4)


def test_every_layer_has_a_case():
    layers = {
        kind for kind in vars(nn).values() if isinstance(kind, type) and issubclass(kind, nn.Layer)
    }
    assert {type(build(case)[1]) for case in CASES} == layers - {nn.Layer}


def test_attention_weights_are_pygs():
    x, layer, (index,), _ = build(gat)
    peer = pyg.GATConv(IN, 2, 3)
    own = {
        "lin.weight": layer.weight.T,
        "bias": layer.bias,
        "att_src": layer.source[None],
        "att_dst": layer.target[None],
    }
    _, theirs = functional_call(peer, own, (x, index), {"return_attention_weights": True})
    found, expected = (
        torch.zeros(NODES, NODES, 3).index_put(tuple(e), w)
        for e, w in (layer.attention(x, index), theirs)
    )
    assert_close(found, expected)


@pytest.mark.parametrize("case", [rgcn, diagonal_rgcn, rgat], ids=lambda case: case.__name__)
def test_an_edge_of_no_weight_is_hidden(case):
    x, layer, (index, kinds), _ = build(case)
    is_shown = torch.rand(len(kinds)) < 0.5
    assert_close(
        layer(x, index, kinds, is_shown.float()), layer(x, index[:, is_shown], kinds[is_shown])
    )


def test_a_changed_edge_index_is_noticed():
    x, layer, (index,), _ = build(gcn)
    with torch.inference_mode():
        before = layer(x, index)
    layer(x, index).sum().backward()
    index.numpy()[0, :5] = 7
    assert_close(layer(x, index), layer(x, index.clone()))
    assert not torch.allclose(layer(x, index), before)


@pytest.mark.parametrize("how", ["sum", "mean"])
def test_pooling_is_pygs(how):
    x, batch = torch.randn(9, 4), torch.tensor([2, 0, 0, 2, 2, 3, 0, 3, 3])
    assert_close(
        nn.pool(x, batch, how),
        (pyg.global_add_pool if how == "sum" else pyg.global_mean_pool)(x, batch),
    )


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    kept = dropout(torch.ones(400, 501), 0.75, True)
    assert kept.unique().tolist() == [0, 4]
    assert kept.mean() == pytest.approx(1, abs=0.01)


def test_misuse_is_named():
    x, index = torch.ones(2, IN), torch.tensor([[0], [1]])
    with pytest.raises(tercet.DataError, match="needs edge_type"):
        nn.RGCN(IN, OUT, KINDS)(x, index)
    with pytest.raises(tercet.SettingError, match="equal parts"):
        nn.GAT(IN, 7, heads=2)
