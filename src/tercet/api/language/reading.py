"""Learning to read a graph's relations from sentences."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from tercet.api.language.finetuning import FEWEST_ROWS, contents_of, fit_labeller
from tercet.api.language.graphs import background_of
from tercet.api.language.model import LanguageModel, as_lm
from tercet.api.language.runs import Run, RunOptions
from tercet.api.language.saving import Parts
from tercet.data.headers import folded
from tercet.data.reading import Reader
from tercet.data.sentences import Marked, Span, read_marked
from tercet.data.side import read_descriptions
from tercet.data.vocabulary import Vocabulary
from tercet.data.word_files import read_corpus
from tercet.errors import DataError, SettingError
from tercet.language.aware.background import Background
from tercet.language.aware.labeller import Case, Question
from tercet.language.aware.sightings import (
    Sighting,
    in_description,
    in_prose,
    sighting,
    stated_by_graph,
)
from tercet.language.checkpoint import SENTENCE_MODEL
from tercet.training.checkpoints import Checkpoints

_NO_RELATION = {"none", "norelation", "na", "other"}

# The relations that each question of a case should be given.
Lesson = tuple[Case, list[list[int]]]


def learn_reader(
    graph: Any,
    text: Any = None,
    *,
    descriptions: Any = None,
    sentences: Any = None,
    names: Any = None,
    start: Any = None,
    epochs: int | None = None,
    **options: Unpack[RunOptions],
) -> LanguageModel:
    """A reader for `tercet.extract`, from labelled `sentences` or by distant supervision: in `text`
    and `descriptions`, a sentence that names both ends of a fact is taken to state it."""
    run = Run.of(options, epochs=epochs)
    if text is None and descriptions is None and sentences is None:
        raise SettingError(
            "There is nothing to learn from. Give --text, --descriptions or --sentences."
        )
    background = background_of(graph, Reader(encoding=run.reader.dialect.encoding), names)
    lessons = distant(
        background, sightings_in(background, text, descriptions, run.reader), run.choices["seed"]
    )
    if sentences is not None:
        lessons += labelled(background, sorted(read_marked(sentences, run.reader)))
    require_enough(lessons)
    origin = as_lm(start or SENTENCE_MODEL, run.device)
    data = [lessons, list(background.names.relations), *contents_of(origin)]
    return run.finish(
        data, lambda checkpoints: fit_reader(origin, background, lessons, run, checkpoints)
    )


def sightings_in(graph: Background, text: Any, descriptions: Any, reader: Reader) -> list[Sighting]:
    """Each once, in an order that the input's plays no part in."""
    encoding, found = reader.dialect.encoding, []
    if text is not None:
        found += [one for line in read_corpus(text, encoding) for one in in_prose(graph, line)]
    if descriptions is not None:
        rows = read_descriptions(descriptions, graph.names.entities, encoding)
        found += [one for entity, own in rows for one in in_description(graph, entity, own)]
    distinct = {(one.text, *one.mentions): one for one in found}
    return [distinct[key] for key in sorted(distinct)]


def distant(graph: Background, sightings: Sequence[Sighting], seed: int) -> list[Lesson]:
    """At most as many sentences without a fact as with one."""
    stated = stated_by_graph(graph, [pair for one in sightings for pair in one.pairs])
    lessons = [(one.case, [stated.get(pair, []) for pair in one.pairs]) for one in sightings]
    telling, others = ([one for one in lessons if any(one[1]) == flag] for flag in (True, False))
    return telling + [
        others[n] for n in np.random.default_rng(seed).permutation(len(others))[: len(telling)]
    ]


def labelled(graph: Background, rows: Sequence[Marked]) -> list[Lesson]:
    """The pairs that a sentence has no row for show what is not said, unless the graph has them."""
    if len(rows[0].spans) != 2:
        raise DataError("A reader learns from the columns 'text', 'head', 'tail' and 'relation'.")
    by_text: dict[str, dict[tuple[Span, ...], list[int]]] = {}
    for row in rows:
        relation = relation_of(row.labels[0], graph.names.relations)
        by_text.setdefault(row.text, {}).setdefault(row.spans, []).extend(
            [] if relation is None else [relation]
        )
    seen = [sighting(graph, text) for text in by_text]
    stated = stated_by_graph(graph, [pair for one in seen for pair in one.pairs])
    for one, groups in zip(seen, by_text.values(), strict=True):
        told = list(groups)
        others = dict(zip(one.case.groups, one.pairs, strict=True))
        for spans in (*others, *(own[::-1] for own in told)):
            if others.get(spans) not in stated and not any(_overlap(spans, own) for own in told):
                groups[spans] = []
    return [(Case(text, list(groups)), list(groups.values())) for text, groups in by_text.items()]


def relation_of(label: str, relations: Vocabulary) -> int | None:
    """By its label or name, in any letter case. None for a word that says there is none."""
    if relations.knows(label):
        return relations.id_of(label)
    alike = [number for number, own in enumerate(relations) if folded(own) == folded(label)]
    if len(alike) == 1:
        return alike[0]
    return None if folded(label) in _NO_RELATION else relations.id_of(label)


def require_enough(lessons: Sequence[Lesson], least: int = FEWEST_ROWS) -> None:
    if (count := sum(any(relations) for _, relations in lessons)) < least:
        raise DataError(
            f"Learning to read needs {least} sentences that state a fact of the graph, and there "
            f"are {count}. Give more text, or labelled --sentences. If the graph's labels are "
            "codes, give it --names."
        )


def fit_reader(
    origin: LanguageModel,
    graph: Background,
    lessons: Sequence[Lesson],
    run: Run,
    checkpoints: Checkpoints,
) -> Parts:
    answers = [own for _, relations in lessons for own in relations]
    used = sorted({relation for own in answers for relation in own})
    truth = np.zeros((len(answers), len(used)), bool)
    for number, own in enumerate(answers):
        if own:
            truth[number, np.searchsorted(used, own)] = True
    question = Question([graph.names.relations[n] for n in used], 2, several=True, signs=False)
    return fit_labeller(origin, question, [case for case, _ in lessons], truth, run, checkpoints)


def _overlap(first: Sequence[Span], second: Sequence[Span]) -> bool:
    return all(a[0] < b[1] and b[0] < a[1] for a, b in zip(first, second, strict=True))
