"""MHGRN (Feng et al. 2020): messages along every walk of up to three steps.

A walk from j to i has the weight a = start(j) * prod step(r) * prod turn(r, r') * end(i), and the
message W[k, r_k] ... W[1, r_1] x_j. For each length, node i gets sum(a * message) / (c + sum(a)).
The paper has no c. Without it, the end's factor cancels, and so does the weight of a lone walk.
"""

from collections.abc import Sequence
from typing import NamedTuple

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
)
from tercet.answering.choices.grounding import Statement
from tercet.answering.choices.scene import Role, Scene, sums_by
from tercet.links.evidence.index import spread
from tercet.links.evidence.paths import MOST_STEPS, facts_on
from tercet.training.devices import require_memory

DOUBT = 0.1
_MESSAGE = 32


class Factors(NamedTuple):
    """`starts` and `ends` are by node, and `steps` by edge. A turn is from one edge to the next."""

    starts: Tensor
    steps: Tensor
    ends: Tensor
    turns: Tensor
    before: Tensor
    after: Tensor


class MHGRN(GraphEncoder):
    size = WIDTH

    def __init__(self, sources: Sources, text_width: int) -> None:
        super().__init__(sources, text_width)
        width = sources.index.width
        # Five copies: the weights, their gradient, Adam's two moments and the best so far.
        numbers = 5 * width * (width + MOST_STEPS * _MESSAGE**2)
        require_memory(4 * numbers, sources.facts.device, "Use another --method")
        self.sources, self.concepts = sources, ConceptLayer(text_width)
        self.by_role = nn.Linear(WIDTH, len(Role) * _MESSAGE)
        self.of_statement = nn.Linear(WIDTH, 2 * len(Role) + width)
        self.turns = nn.Parameter(torch.zeros(width, width))
        noise = torch.randn(MOST_STEPS, width, _MESSAGE, _MESSAGE) / _MESSAGE**0.5
        self.matrices = nn.Parameter(noise)
        self.padding = nn.Parameter(torch.randn(MOST_STEPS, _MESSAGE, WIDTH) / _MESSAGE**0.5)
        self.over_lengths, self.own = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.over_nodes = Attention(WIDTH)

    def gather(self, statements: Sequence[Statement], progress: bool | None) -> Evidence:
        grounding = self.sources.ground(statements, MOST_STEPS, progress)
        return self.sources.scenes(statements, grounding, progress)

    def forward(self, statements: Tensor, scene: Scene) -> Tensor:
        nodes, is_chosen = self.concepts(scene), scene.roles == Role.CHOSEN
        messages = self.messages(self.typed(nodes, scene), self.factors(statements, scene), scene)
        lengths, owners = (messages[:, is_chosen] @ self.padding), scene.owners[is_chosen]
        weights = (lengths * self.over_lengths(statements)[owners]).mean(2, keepdim=True).softmax(0)
        outputs = nn.functional.gelu(self.own(nodes[is_chosen]) + (weights * lengths).sum(0))
        pooled: Tensor = self.over_nodes(statements, outputs, owners)
        return pooled

    def typed(self, nodes: Tensor, scene: Scene) -> Tensor:
        every: Tensor = self.by_role(nodes).view(len(nodes), len(Role), _MESSAGE)
        return every[torch.arange(len(nodes)), scene.roles]

    def factors(self, statements: Tensor, scene: Scene) -> Factors:
        relations, starts, ends = scene.edges
        logits = self.of_statement(statements).sigmoid()
        of_starts, of_ends, of_steps = logits.split([len(Role), len(Role), len(self.turns)], 1)
        by_end, counts = ends.argsort(stable=True), ends.bincount(minlength=len(scene.owners))
        ranges = (part[starts].numpy(force=True) for part in (counts.cumsum(0) - counts, counts))
        after, places = map(scene.placed, spread(*ranges))
        before, node = by_end[places], (scene.owners, scene.roles)
        turns = (
            self.turns.sigmoid()
            .flatten()
            .index_select(0, relations[before] * len(self.turns) + relations[after])
        )
        steps = of_steps[scene.owners[starts], relations]
        return Factors(of_starts[node], steps, of_ends[node], turns, before, after)

    def messages(self, inputs: Tensor, factors: Factors, scene: Scene) -> Tensor:
        """[length, node, width]. An edge carries the sum of the walks that end in it, and in a
        last column that of their weights, so the work is linear in the length."""
        relations, starts, ends = scene.edges
        present, sizes = (
            part.tolist() for part in relations.unique_consecutive(return_counts=True)
        )
        carried = nn.functional.pad(inputs, (0, 1), value=1) * factors.starts[:, None]
        carried, found = carried.index_select(0, starts), []
        for hop, matrices in enumerate(self.matrices):
            if hop:
                turned = carried.index_select(0, factors.before) * factors.turns[:, None]
                carried = sums_by(turned, factors.after, len(starts))
            groups = zip(carried[:, :-1].split(sizes), matrices[present].unbind(), strict=True)
            moved = torch.cat([carried[:0, :-1], *(group @ matrix for group, matrix in groups)])
            carried = torch.cat([moved, carried[:, -1:]], 1) * factors.steps[:, None]
            sums = sums_by(carried, ends, len(inputs)) * factors.ends[:, None]
            found.append(sums[:, :-1] / (DOUBT + sums[:, -1:]))
        return torch.stack(found)

    def exhibits(self, statement: Tensor, scene: Scene) -> list[Exhibit]:
        """For each length, the heaviest walk from the question to the choice, by max-product."""
        factors, (relations, starts, ends) = self.factors(statement, scene), scene.edges
        weights = (factors.starts * (scene.roles == Role.ASKED))[starts] * factors.steps
        closing = (factors.ends * (scene.roles == Role.CHOSEN))[ends]
        edges, entities, found = [[edge] for edge in range(len(starts))], scene.entities, []
        for _ in range(MOST_STEPS if edges else 0):
            weight, last = (weights * closing).max(0)
            if weight > 0:
                walk = edges[int(last)]
                path = [int(n) for e in walk for n in (entities[starts[e]], relations[e])]
                path.append(int(entities[ends[walk[-1]]]))
                found.append(Exhibit("path", float(weight), facts_on(path)))
            options = weights.new_zeros(len(edges), len(edges))
            options[factors.after, factors.before] = weights[factors.before] * factors.turns
            best, sources = options.max(1)
            weights = best * factors.steps
            edges = [[*edges[source], edge] for edge, source in enumerate(sources.tolist())]
        return found
