import pytest
import torch

from tercet.api.language.graphs import background_of, with_vectors
from tercet.data.reading import Reader
from tercet.language.aware.corpus import Corpus
from tercet.language.aware.encoder import Encoder
from tercet.language.aware.study import Study
from tercet.language.backbone import Backbone
from tercet.language.checkpoint import Checkpoint
from tests.townsfolk import townsfolk_facts, townsfolk_prose, townsfolk_vectors


@pytest.fixture
def study(pieces):
    """Makes a study of the townsfolk, or of other lines and facts."""

    def make(injection=None, lines=None, facts=None, folder=pieces, **more):
        torch.manual_seed(0)
        backbone = Backbone.load_with_head(Checkpoint.find(folder), torch.device("cpu"))[0]
        graph = background_of(facts or townsfolk_facts(), Reader())
        graph = graph if facts else with_vectors(graph, townsfolk_vectors(), Reader())
        encoder = Encoder(backbone, injection and injection(backbone, graph))
        return Study(encoder, Corpus(lines or townsfolk_prose(), 160), graph, 32, **more)

    return make
