"""An embedding whose entity vectors are a learned function of fixed text vectors."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from tercet.kernels.updates import within_bounds
from tercet.links.extras import EntityEncoder
from tercet.links.factorized import Factorized
from tercet.links.methods.job import Job, Record
from tercet.links.retrieval import Retriever
from tercet.links.settings import Settings
from tercet.training.modules import ParameterTable, seeded
from tercet.training.tables import RowTable

_ROWS_A_BLOCK = 1 << 14


class Projection(nn.Module):
    """Of a centred unit vector x: W x + b, and with `units` also O relu(H x + c)."""

    centre: Tensor

    def __init__(self, centre: Tensor, dim: int, units: int) -> None:
        super().__init__()
        self.register_buffer("centre", centre)
        self.direct, self.hidden = nn.Linear(len(centre), dim), nn.Sequential()
        nn.init.orthogonal_(self.direct.weight)
        if units:
            self.hidden.extend([nn.Linear(len(centre), units), nn.ReLU(), nn.Linear(units, dim)])
            nn.init.normal_(self.hidden[0].get_parameter("weight"), std=0.5)

    def forward(self, vectors: Tensor) -> Tensor:
        inputs = normalize(vectors - self.centre)
        outputs: Tensor = self.direct(inputs)
        return outputs + self.hidden(inputs) if len(self.hidden) else outputs

    def state(self) -> dict[str, Tensor]:
        return self.state_dict(prefix="projection.")

    @classmethod
    def restored(cls, tensors: Mapping[str, Tensor]) -> "Projection":
        own = named(tensors, "projection.")
        with seeded(0, own["centre"].device):
            made = cls(own["centre"], len(own["direct.bias"]), len(own.get("hidden.0.bias", ())))
        made.to(own["centre"].device).load_state_dict(own)
        return made


def named(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """Those whose names have the prefix, without it."""
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


class _Projected(EntityEncoder):
    def __init__(self, target: RowTable, inputs: Tensor, projection: Projection) -> None:
        self._target, self._inputs, self._projection = target, inputs, projection
        self.paces = {ParameterTable(weights): 1.0 for weights in projection.parameters()}

    def __getitem__(self, ids: Tensor) -> Tensor:
        return within_bounds(self._projection(self._inputs[ids]), self._target.bounds)

    @torch.no_grad()
    def write(self) -> None:
        for ids in torch.arange(len(self._inputs), device=self._inputs.device).split(_ROWS_A_BLOCK):
            self._target.values[ids] = self[ids]


def fit_projection(
    job: Job, kind: type[Factorized], settings: Settings, inputs: Tensor, units: int
) -> tuple[Projection, Retriever, Record]:
    """`inputs` has a vector for each entity."""
    with seeded(settings.seed, job.device):
        projection = Projection(inputs.mean(0), settings.dim, units).to(job.device)
    learner = job.learner(
        kind, settings, encoder=lambda model: _Projected(model.entities, inputs, projection)
    )
    return projection, *job.run(learner)
