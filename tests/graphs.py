"""Small graphs and hand-set models for the tests."""

import numpy as np
import torch

import tercet
from tercet.api.knowledge import Knowledge
from tercet.kernels.updates import within_bounds
from tercet.links.methods.job import Job, embedding_alone
from tercet.links.models import RESCAL
from tercet.links.predictor import Predictor
from tercet.links.retrieval import Retriever


def facts(text):
    """'a r b; b r c' as a list of triples."""
    return [tuple(row.split()) for row in text.split(";")]


def tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def team_facts(teams=8, size=6):
    """People in teams. Each fact follows from the others, and counting cannot guess it."""
    rows = []
    for team in range(teams):
        for person in (f"p{team}.{number}" for number in range(size)):
            rows += [
                (person, "member_of", f"team{team}"),
                (person, "works_in", f"city{team}"),
                (f"boss{team}", "leads", person),
                (person, "uses", f"tool{team}a"),
                (person, "uses", f"tool{team}b"),
            ]
    return rows


def family_facts(families=90, seed=0):
    """Three generations. Kinship follows exact paths, and a hobby mostly follows one's town."""
    random, rows = np.random.default_rng(seed), []
    for family in range(families):
        elder, parent, spouse, *children = (f"{role}{family}" for role in "gpsab")
        town = random.integers(8)
        rows += [
            (elder, "parent_of", parent),
            (parent, "married", spouse),
            (spouse, "married", parent),
        ]
        for child in children:
            rows += [(parent, "parent_of", child), (spouse, "parent_of", child)]
            rows.append((elder, "grandparent_of", child))
        for person in (elder, parent, spouse, *children):
            hobby = town if random.random() < 0.7 else random.integers(8)
            rows += [(person, "lives_in", f"town{town}"), (person, "plays", f"game{hobby}")]
    return rows


def random_facts(count, entities, relations, seed=0):
    drawn = np.random.default_rng(seed).integers(0, [entities, relations, entities], (count, 3))
    return sorted({(f"e{head}", f"r{relation}", f"e{tail}") for head, relation, tail in drawn})


def scramble(model, seed=0, spread=0.5):
    """Give a model random weights within its bounds, so that no formula holds by accident."""
    random = torch.Generator().manual_seed(seed)
    for table in model._embedding.tables():
        values = table.values.cpu() + spread * torch.randn(table.values.shape, generator=random)
        table.values.copy_(within_bounds(values.flatten(1), table.bounds).view_as(values))
    return model


def model_with_scores(known, scores):
    """A RESCAL model over one-hot entities that gives these scores, and 0 to any other triple."""
    names = tercet.read([*known, *scores]).names
    matrices = torch.zeros(len(names.relations), len(names.entities), len(names.entities))

    def ids(triple):
        return [part.id_of(label) for part, label in zip(names.by_column, triple, strict=True)]

    for triple, score in scores.items():
        head, relation, tail = ids(triple)
        matrices[relation, head, tail] = score
    scorer = RESCAL(torch.eye(len(names.entities)), {"matrix": matrices}, reciprocal=False)
    train = torch.tensor([ids(triple) for triple in known])
    knowledge = Knowledge(names, train, train[:0])
    # Names that are only in `scores` have no fact, but have not been retracted.
    vars(knowledge)["in_use"] = tuple(torch.ones(len(v), dtype=bool) for v in names.by_column[:2])
    job = Job(train, train[:0], knowledge.shape, {"reciprocal": False})
    fitted = embedding_alone(job, Retriever(scorer, job.settings(RESCAL)), {})
    description = {"model": "rescal", "settings": {}, "training": {}}
    return tercet.Model(Predictor.of(fitted, train[:0], seed=0), knowledge, description)
