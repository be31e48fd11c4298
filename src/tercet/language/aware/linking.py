"""KnowBert's linker learns first, from the mentions that can mean only one entity."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from tercet.language.aware.encoder import Mentions
from tercet.language.aware.recontextualiser import Recontextualiser
from tercet.language.aware.study import Step, Study, Task

_DECOYS, _HIDDEN = 3, 0.5


class Linking(Task):
    """Each must tell its entity from random ones. Half of the names are hidden, so that the
    context must decide, as it must between namesakes. The backbone does not learn."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        block = study.encoder.injection
        assert isinstance(block, Recontextualiser)
        self.linker, self._number = block.linker, block.number

    def forward(self, step: Step) -> Tensor:
        backbone, vectors, random = self.study.backbone, self.study.graph.vectors, step.random
        assert vectors is not None
        assert backbone.marks.mask is not None
        passages = [self.study.passage(first) for first in step.firsts]
        links = [[k for k in passage.links if len(k.entities) == 1] for passage in passages]
        if not any(links):
            return 0 * self.linker.pool.bias.sum()
        ids, is_token = backbone.padded([passage.ids for passage in passages])
        mentions = Mentions.of(links, ids.shape[1], ids.device)
        is_hidden = ids.new_tensor(random.random(mentions.is_link.shape) < _HIDDEN).bool()
        ids = ids.masked_fill((mentions.covers & is_hidden[..., None]).any(1), backbone.marks.mask)
        with torch.no_grad():
            found = backbone.network.base_model(ids, is_token, output_hidden_states=True)
        spans = self.linker.spans(self.linker.down(found.hidden_states[self._number + 1]), mentions)
        decoys = ids.new_tensor(random.integers(len(vectors), size=(*is_hidden.shape, _DECOYS)))
        entities = torch.cat([mentions.entities, decoys], 2)
        priors = torch.full(entities.shape, 1 / (1 + _DECOYS), device=ids.device)
        scores = self.linker.scores(spans, vectors[entities], priors)[mentions.is_link]
        is_wrong = (decoys != mentions.entities)[mentions.is_link]
        return softplus(-scores[:, 0]).mean() + (softplus(scores[:, 1:]) * is_wrong).mean()
