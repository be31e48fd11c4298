"""Graph layers as `torch.nn.Module`s. docs/layers.md describes them.

layer = tercet.nn.GCN(16, 32)
layer(x, edge_index)
"""

from tercet.graphs.layers.base import Layer
from tercet.graphs.layers.chebnet import ChebNet
from tercet.graphs.layers.gat import GAT
from tercet.graphs.layers.gated import Gated
from tercet.graphs.layers.gcn import GCN
from tercet.graphs.layers.geniepath import GeniePath
from tercet.graphs.layers.mean import MeanLayer
from tercet.graphs.layers.monet import MoNet
from tercet.graphs.layers.rgat import RelationalGAT
from tercet.graphs.layers.rgcn import RGCN
from tercet.graphs.layers.sage import SAGE
from tercet.graphs.layers.spectral import Spectral
from tercet.graphs.pooling import pool
from tercet.kernels.graph import Graph
from tercet.kernels.messages import aggregate

__all__ = [
    "GAT",
    "GCN",
    "RGCN",
    "SAGE",
    "ChebNet",
    "Gated",
    "GeniePath",
    "Graph",
    "Layer",
    "MeanLayer",
    "MoNet",
    "RelationalGAT",
    "Spectral",
    "aggregate",
    "pool",
]
