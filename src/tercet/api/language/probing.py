"""The cloze probe: how well a masked-LM head completes facts."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from tercet.api.language.graphs import background_of, described
from tercet.data.graph import KnowledgeGraph, Names
from tercet.data.reading import Reader
from tercet.data.sentences import read_templates
from tercet.kernels.adjacency import Array
from tercet.language.aware.background import Background
from tercet.language.aware.cloze import Gap, score_fillers
from tercet.language.aware.encoder import Encoder
from tercet.language.english import keys_of
from tercet.language.verbaliser import Verbaliser
from tercet.metrics.ranking import ranking_metrics
from tercet.training.progress import progress_bar

_HEADS_A_ROUND = 128


def probe_facts(
    encoder: Encoder,
    facts: Any,
    graph: Any,
    names: Any,
    descriptions: Any,
    templates: Any,
    reader: Reader,
    progress: bool | None,
) -> dict[str, Any]:
    start, plain = time.perf_counter(), Reader(encoding=reader.dialect.encoding)
    own = encoder.injection.background if encoder.injection else None
    behind = own if graph is None else background_of(graph, plain)
    test = reader.test_graph(facts, behind.names.relations if behind else ())
    known, given = _joined(behind, test)
    known = described(known, names, descriptions, reader)
    asked = test.ids_under(known)
    wording = {} if templates is None else read_templates(templates, plain)
    ranks, counted, rivals = _ranks(encoder, known, asked, given, wording, progress)

    def figures(chosen: Array) -> dict[str, float] | None:
        if not chosen.any():
            return None
        return {"facts": int(chosen.sum()), **ranking_metrics(ranks[chosen], len(known.entities))}

    found: dict[str, Any] = {**(figures(ranks > 0) or {}), "candidates": float(rivals.mean())}
    found["baseline"] = ranking_metrics(counted, len(known.entities)) if len(given) else None
    found["overlap"] = int(known.among(asked, given).sum())
    if known.entities.descriptions is not None:
        is_stated = _is_stated(known, asked)
        found |= {"stated": figures(is_stated), "unstated": figures(~is_stated)}
    return found | {"seconds": time.perf_counter() - start}


def _joined(behind: Background | None, test: KnowledgeGraph) -> tuple[Names, Array]:
    if behind is None:
        return test.names, test.ids[:0]
    entities, relations = behind.names.by_column[:2]
    return Names(
        entities.extended(test.entities), relations.extended(test.relations)
    ), behind.facts.numpy(force=True)


def _ranks(
    encoder: Encoder,
    names: Names,
    asked: Array,
    given: Array,
    templates: Mapping[str, str],
    progress: bool | None,
) -> Array:
    """Of each tail among its relation's, without the other true ones: its rank by the model, its
    rank by how common it is in the graph, and the number of candidates."""
    words, every, found = (
        Verbaliser(names),
        np.concatenate([asked, given]),
        np.empty((3, len(asked))),
    )
    with progress_bar(len(asked), progress) as advance:
        for relation in np.unique(asked[:, 1]).tolist():
            facts, rows = every[every[:, 1] == relation], np.flatnonzero(asked[:, 1] == relation)
            tails, places = np.unique(facts[:, 2], return_inverse=True)
            counts = np.bincount(places[len(rows) :], minlength=len(tails))
            fillers, heads = [words.entities[tail] for tail in tails], np.unique(asked[rows, 0])
            template = templates.get(names.relations[relation])
            for some in np.array_split(heads, len(heads) // _HEADS_A_ROUND + 1):
                gaps = [_gap(words, head, relation, template) for head in some]
                for head, scores in zip(
                    some, score_fillers(encoder, gaps, fillers, False), strict=True
                ):
                    is_rival = ~np.isin(tails, facts[facts[:, 0] == head, 2])
                    for row in rows[asked[rows, 0] == head]:
                        target = np.searchsorted(tails, asked[row, 2])
                        found[:2, row] = [
                            _rank(own[target], own[is_rival]) for own in (scores, counts)
                        ]
                        found[2, row] = 1 + is_rival.sum()
                        advance("probing")
    return found


def _rank(score: float, rivals: Array) -> float:
    return float(1 + (rivals > score).sum() + (rivals == score).sum() / 2)


def _gap(words: Verbaliser, head: int, relation: int, template: str | None) -> Gap:
    if template is None:
        return Gap(words.opening([head], relation), ".")
    return Gap(*(part.replace("[X]", words.entities[head]) for part in template.split("[Y]")))


def _is_stated(names: Names, facts: Array) -> Array:
    """Whether the head's description has the tail's name."""
    assert names.entities.descriptions is not None
    texts, shown = (
        names.entities.descriptions.take(facts[:, 0]).fill_null("").to_pylist(),
        Verbaliser(names).entities,
    )
    pairs = zip(texts, facts[:, 2], strict=True)
    return np.array([_spaced(shown[tail]) in _spaced(text) for text, tail in pairs])


def _spaced(text: str) -> str:
    return f" {' '.join(keys_of(text))} "
