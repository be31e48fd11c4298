"""Each model's score as its paper writes it, for one triple, in float64."""

import numpy as np
from numpy.linalg import det, inv, norm


def as_complex(vector):
    return vector[0::2] + 1j * vector[1::2]


def clipped(vector):
    return vector / max(1, norm(vector))


def transh(h, r, t):
    w = r["normal"]
    shift = r["shift"] - (w @ r["shift"]) * w
    return -(norm((h - (w @ h) * w) + shift - (t - (w @ t) * w)) ** 2)


def transr(h, r, t):
    matrix = r["matrix"].T
    return -(norm(clipped(matrix @ h) + r["shift"] - clipped(matrix @ t)) ** 2)


def transd(h, r, t):
    def projected(entity):
        vector, w = np.split(entity, 2)
        return clipped((np.outer(r["direction"], w) + np.eye(len(w))) @ vector)

    return -(norm(projected(h) + r["shift"] - projected(t)) ** 2)


def kg2e(h, r, t):
    (head_mean, head_variance), (tail_mean, tail_variance) = np.split(h, 2), np.split(t, 2)
    entities, relation = np.diag(head_variance + tail_variance), np.diag(r["variance"])
    gap = r["shift"] - (tail_mean - head_mean)
    trace, distance = np.trace(inv(relation) @ entities), gap @ inv(relation) @ gap
    return -(trace + distance - np.log(det(entities) / det(relation)) - len(gap)) / 2


def complex_(h, r, t):
    return (as_complex(h) * as_complex(r["factor"]) * as_complex(t).conj()).sum().real


FORMULAS = {
    "transe": lambda h, r, t: -norm(h + r["shift"] - t, 2),
    "transe-l1": lambda h, r, t: -norm(h + r["shift"] - t, 1),
    "transh": transh,
    "transr": transr,
    "transd": transd,
    "kg2e": kg2e,
    "rescal": lambda h, r, t: h @ r["matrix"] @ t,
    "distmult": lambda h, r, t: (h * r["factor"] * t).sum(),
    "complex": complex_,
    "rotate": lambda h, r, t: -abs(as_complex(h) * np.exp(1j * r["angle"]) - as_complex(t)).sum(),
}


def literal_score(name, scorer, head, relation, tail, side):
    """The score of a fact, given as ids, as an answer on the side "head" or "tail"."""
    if scorer.reciprocal:
        relation = 2 * relation + (side == "head")
        head, tail = (tail, head) if side == "head" else (head, tail)
    entities = scorer.entities.values.double().numpy(force=True)
    parts = {
        key: table.values[relation].double().numpy(force=True)
        for key, table in scorer.relations.items()
    }
    return FORMULAS[name](entities[head], parts, entities[tail])
