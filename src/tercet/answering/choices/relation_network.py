"""A relation network (Santoro et al. 2017) over the paths of one or two steps."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tercet.answering.choices.encoder import (
    WIDTH,
    Attention,
    ConceptLayer,
    Evidence,
    Exhibit,
    GraphEncoder,
    Sources,
    path_exhibits,
)
from tercet.answering.choices.grounding import Statement
from tercet.answering.choices.scene import Scene


class RelationNetwork(GraphEncoder):
    """Attention from the statement over MLP([start; r1 * r2; end])."""

    size = WIDTH

    def __init__(self, sources: Sources, text_width: int) -> None:
        super().__init__(sources, text_width)
        self.sources, self.concepts = sources, ConceptLayer(text_width)
        self.relations = nn.Embedding(sources.index.width, WIDTH)
        self.join = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.GELU())
        self.attention = Attention(WIDTH)

    def gather(self, statements: Sequence[Statement], progress: bool | None) -> Evidence:
        return self.sources.scenes(
            statements, self.sources.ground(statements, 2, progress), progress
        )

    def forward(self, statements: Tensor, scene: Scene) -> Tensor:
        pooled: Tensor = self.attention(statements, self._paths(scene), scene.path_owners)
        return pooled

    def exhibits(self, statement: Tensor, scene: Scene) -> list[Exhibit]:
        weights = self.attention.weights(statement, self._paths(scene), scene.path_owners)
        return path_exhibits(scene, weights)

    def _paths(self, scene: Scene) -> Tensor:
        steps, nodes = scene.path_steps, self.concepts(scene)
        first, second = self.relations(steps[:, :2].clamp(min=0)).unbind(1)
        relations = first * second.where(steps[:, 1:2] >= 0, 1)
        starts, ends = (nodes.index_select(0, part) for part in scene.path_ends)
        paths: Tensor = self.join(torch.cat([starts, relations, ends], 1))
        return paths
