"""Training a network without labels: nodes that a short walk joins get near vectors."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize

from tercet.graphs.plans import Design, Plan
from tercet.graphs.runners import Runner, Scene, new_runner
from tercet.graphs.walks import STOPPED, random_walks
from tercet.kernels.graph import Graph
from tercet.kernels.rows import distinct, take_rows
from tercet.kernels.softmax import softmax_loss
from tercet.training.loop import Course, fit
from tercet.training.modules import adam_for, seeded

_STEPS, _NEGATIVES, _SCALE = 3, 256, 1.5
_MOST_ANCHORS = 1 << 16


class _Objective:
    """GraphSAGE's pairs, under a softmax of cosines where the paper has a logistic loss."""

    def __init__(self, runner: Runner, steps: Graph) -> None:
        self._runner, self._steps = runner, steps
        self._starts = steps.degrees.nonzero()[:, 0]
        self.steps_per_epoch = runner.steps(self._starts)

    def batches(self) -> Iterator[Tensor]:
        return iter(self._runner.batches(self._starts))

    def loss(self, anchors: Tensor) -> Tensor:
        device = anchors.device
        if len(anchors) > _MOST_ANCHORS:
            anchors = anchors[torch.randint(len(anchors), (_MOST_ANCHORS,), device=device)]
        walks = random_walks(self._steps, anchors, 1 + _STEPS)[:, 1:]
        steps = (torch.rand(len(walks), 1, device=device) * (walks != STOPPED).sum(1, True)).long()
        partners = walks.gather(1, steps)[:, 0]
        rivals = torch.randint(self._steps.rows, (_NEGATIVES,), device=device)
        nodes, places = distinct(torch.cat([anchors, partners, rivals]))
        vectors = take_rows(normalize(self._runner.training_outputs(nodes)), places)
        own, near, far = vectors.split([len(anchors), len(anchors), _NEGATIVES])
        is_skipped = (rivals == anchors[:, None]) | (rivals == partners[:, None])
        scores = (own * near).sum(1, keepdim=True), own @ far.T
        return softmax_loss(*scores, is_skipped, far.new_zeros(_NEGATIVES), _SCALE) / len(anchors)


def learn_nearness(
    design: Design, plan: Plan, scene: Scene, steps: Graph, progress: bool | None
) -> Runner:
    """`steps` is the graph to walk on."""
    with seeded(plan.seed, scene.device):
        runner = new_runner(design, plan, scene, plan.dim)
        course = Course(adam_for(runner.network, plan.learning_rate, plan.weight_decay))
        fit(_Objective(runner, steps), course, plan.epochs, decay=True, progress=progress)
    return runner
