"""Relation extraction: new facts from text, weighed with the link model's evidence."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from tercet.api.language.finetuning import FEWEST_ROWS
from tercet.api.language.graphs import background_of
from tercet.api.language.model import LanguageModel, as_lm
from tercet.api.language.reading import (
    distant,
    fit_reader,
    learn_reader,
    relation_of,
    require_enough,
    sightings_in,
)
from tercet.api.language.runs import Run
from tercet.api.model import Model
from tercet.api.sources import as_model
from tercet.data.reading import ReadingOptions
from tercet.errors import SettingError
from tercet.kernels.adjacency import Array
from tercet.language.aware.background import Background
from tercet.language.aware.sightings import Sighting
from tercet.language.checkpoint import SENTENCE_MODEL
from tercet.metrics.calibration import sigmoid
from tercet.training.checkpoints import Checkpoints

_FAINTEST, _SUREST = 0.02, 1 - 1e-6
_SENTENCES_A_ROUND = 2048

# Of each triple, the best probability that a sentence gives it, and that sentence.
Found = dict[tuple[int, int, int], tuple[float, str]]


def extract(
    model: Any,
    text: Any = None,
    *,
    descriptions: Any = None,
    reader: Any = None,
    sentences: Any = None,
    start: Any = None,
    least: float = 0.5,
    seed: int = 0,
    device: str = "auto",
    progress: bool | None = None,
    **reading: Unpack[ReadingOptions],
) -> pd.DataFrame:
    """The facts that `text` or `descriptions` state and the model's graph lacks, the best first.

    The `reader` comes from `learn_reader` or `finetune_lm`. Without one, a reader is learned from
    labelled `sentences` or, without those, from the text itself by distant supervision. Rows whose
    `score` is under `least` are left out.
    """
    options: Any = {"seed": seed, "device": device, "progress": progress, **reading}
    run = Run.of(options)
    if not isinstance(least, Real) or not 0 <= least <= 1:
        raise SettingError(f"least must be from 0 to 1, not {least!r}.")
    if text is None and descriptions is None:
        raise SettingError("There is nothing to read. Give a text, or --descriptions.")
    if reader is not None and (sentences is not None or start is not None):
        raise SettingError("A reader has already learned. Leave out --sentences and --start.")
    model = as_model(model, device)
    graph = background_of(model, run.reader)
    sightings = sightings_in(graph, text, descriptions, run.reader)
    if sentences is not None:
        reader = learn_reader(model, sentences=sentences, start=start, **options)
    found: Found = {}
    shares = (
        _taking_turns(graph, sightings, start, run)
        if reader is None
        else [(as_lm(reader, device), sightings)]
    )
    for one, share in shares:
        _read(one, graph, share, progress, found)
    frame = _weighed(model, found)
    return frame[frame["score"] >= least].reset_index(drop=True)


def _taking_turns(
    graph: Background, sightings: Sequence[Sighting], start: Any, run: Run
) -> Iterator[tuple[LanguageModel, Sequence[Sighting]]]:
    """A reader is taught that its own sentences state no new fact, so each half of them is read
    by the reader of the other."""
    lessons = distant(graph, sightings, run.choices["seed"])
    require_enough(lessons, 2 * FEWEST_ROWS)
    order = np.random.default_rng(run.choices["seed"]).permutation(len(lessons))
    halves = [[lessons[number] for number in half] for half in np.array_split(order, 2)]
    taught, origin = (
        {case.text for case, _ in halves[0]},
        as_lm(start or SENTENCE_MODEL, run.device),
    )
    for number, half in enumerate(halves):
        reader = LanguageModel(fit_reader(origin, graph, half, run, Checkpoints()))
        yield reader, [one for one in sightings if (one.text in taught) == number]


def _read(
    reader: LanguageModel,
    graph: Background,
    sightings: Sequence[Sighting],
    progress: bool | None,
    found: Found,
) -> None:
    labeller = reader._labeller(2)
    relations = [relation_of(label, graph.names.relations) for label in reader.labels]
    for start in range(0, len(sightings), _SENTENCES_A_ROUND):
        some = sightings[start : start + _SENTENCES_A_ROUND]
        chances = labeller.chances(labeller.sheets([one.case for one in some]), progress)
        asked = [(*pair, one.sentence) for one in some for pair in one.pairs]
        for row, label in np.argwhere(chances >= _FAINTEST):
            (head, tail, sentence), relation = asked[row], relations[label]
            if relation is not None:
                triple = head, relation, tail
                found[triple] = max(found.get(triple, (0, "")), (chances[row, label], sentence))


def _weighed(model: Model, found: Found) -> pd.DataFrame:
    knowledge = model._knowledge
    triples = np.array(sorted(found), np.int64).reshape(-1, 3)
    triples = triples[~knowledge.names.among(triples, knowledge.facts.numpy(force=True))]
    triples = triples[knowledge.is_open(triples)]
    best = [found[head, relation, tail] for head, relation, tail in triples.tolist()]
    by_text = np.array([chance for chance, _ in best]).clip(max=_SUREST)
    by_graph = _graph_odds(model, triples)
    columns = {
        "score": sigmoid((np.log(by_text / (1 - by_text)) + by_graph) / 2),
        "text_score": by_text,
        "graph_score": sigmoid(by_graph),
    }
    frame = knowledge.names.frame(triples, **columns).assign(sentence=[one for _, one in best])
    return frame.sort_values("score", ascending=False, kind="stable")


def _graph_odds(model: Model, triples: Array) -> Array:
    """The log odds that the graph lacks each triple, against 1 in the root of its entities.

    That is midway between a sure answer and a random one, and says nothing either way.
    """
    if not len(triples):
        return np.zeros(0)
    tails, heads = model._predictor.assessor.assess_both(model._knowledge.placed(triples))
    return np.asarray((tails.log_odds + heads.log_odds + np.log(len(model.entities))) / 2)
