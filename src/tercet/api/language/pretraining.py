"""Teaching a pretrained encoder a user's text and graph."""

import logging
import os
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from tercet.api.language.graphs import background_of, named_as, opened, with_vectors
from tercet.api.language.model import LanguageModel
from tercet.api.language.runs import Run, RunOptions
from tercet.api.language.saving import Parts
from tercet.api.model import Model
from tercet.api.training import train
from tercet.data.graph import KnowledgeGraph
from tercet.data.questions import several
from tercet.data.sentences import TextPair, read_text_pairs
from tercet.data.texts import Texts
from tercet.data.word_files import read_corpus
from tercet.errors import SettingError, suggestion
from tercet.language.aware.background import Background
from tercet.language.aware.corpus import Corpus
from tercet.language.aware.encoder import Encoder
from tercet.language.aware.methods import METHODS, Method
from tercet.language.aware.pretraining import pretrain
from tercet.language.aware.steps import Steps
from tercet.language.aware.study import CHARACTERS_A_TOKEN, Study
from tercet.language.backbone import Backbone
from tercet.language.checkpoint import MASKED_MODEL, Checkpoint
from tercet.language.fine_tuning import usual_rate
from tercet.training.checkpoints import Checkpoints
from tercet.training.devices import choose_device
from tercet.training.modules import seeded

logger = logging.getLogger(__name__)

DEFAULT_METHOD = "ernie-baidu"
_TOKENS, _FEWEST_TOKENS, _PASSAGES = 64, 8, 16
_FEWEST_STEPS, _PASSES = 100, 2


def pretrain_lm(
    text: Any = None,
    graph: Any = None,
    method: str | None = None,
    *,
    backbone: str | None = None,
    names: Any = None,
    descriptions: Any = None,
    entities: Any = None,
    pairs: Any = None,
    steps: int | None = None,
    max_tokens: int | None = None,
    **options: Unpack[RunOptions],
) -> LanguageModel:
    """Continue an encoder's pretraining on the lines of `text` and the graph's `descriptions`.

    `entities` is the model whose vectors ernie-thu and knowbert inject. Without it, one is trained.
    `pairs` are files of labelled pairs of texts, each a further task for ernie2.
    """
    start, run = time.perf_counter(), Run.of(options, steps=steps, max_tokens=max_tokens)
    name, recipe = _checked_method(method, graph, pairs, (names, descriptions, entities))
    if run.choices.get("max_tokens", _TOKENS) < _FEWEST_TOKENS:
        raise SettingError(f"max_tokens must be at least {_FEWEST_TOKENS}.")
    background = (
        None if graph is None else _background(run, recipe, graph, names, descriptions, entities)
    )
    lines, tasks = _lines(run, text, background), _tasks(run, pairs)
    checkpoint, place = Checkpoint.find(str(backbone or MASKED_MODEL)), choose_device(run.device)
    network, _ = Backbone.load_for_masking(checkpoint, place)
    tokens, seed = min(run.choices.get("max_tokens", _TOKENS), network.longest), run.choices["seed"]
    corpus = Corpus(lines, CHARACTERS_A_TOKEN * tokens)
    record = {"sentences": len(corpus), "seed": seed}
    if background and recipe.links:
        record["linked"] = _share_linked(background, corpus)

    def work(checkpoints: Checkpoints) -> Parts:
        graph = background and _placed(run, recipe, background)
        size = run.choices.get("batch_size", _PASSAGES)
        plan = Steps([tokens] * len(corpus), size, seed, checkpoints, run.progress)
        usual = min(max(_PASSES * plan.in_an_epoch, _FEWEST_STEPS), plan.affordable(network))
        rate = run.choices.get("learning_rate", usual_rate(network))
        with seeded(seed, place):
            injection = (
                recipe.injection(network, graph).to(place) if recipe.injection and graph else None
            )
            study = Study(Encoder(network, injection), corpus, graph, tokens, tasks)
            done = pretrain(study, recipe, plan, run.choices.get("steps", usual), rate)
        training = record | done | {"seconds": time.perf_counter() - start}
        description = {"model": name, "backbone": checkpoint.name, "training": training}
        return Parts(study.encoder, None, checkpoint.tokenizer_files(), description)

    run.choices["method"] = name
    known = background.contents if background else ()
    return run.finish([lines, tasks, checkpoint.fingerprint, *known], work)


def _checked_method(
    method: str | None, graph: Any, pairs: Any, of_graph: tuple[Any, ...]
) -> tuple[str, Method]:
    name = str(method or DEFAULT_METHOD).lower()
    if name not in METHODS:
        hint = suggestion(name, METHODS) or f" Use one of: {', '.join(METHODS)}."
        raise SettingError(f"There is no method {name!r}.{hint}")
    if graph is None and METHODS[name].needs_graph:
        raise SettingError(f"{name} needs a graph. Give --graph a file of facts, or a model.")
    if graph is None and any(given is not None for given in of_graph):
        raise SettingError("Names, descriptions and entities belong to a graph. Give --graph too.")
    if pairs is not None and not METHODS[name].further:
        raise SettingError(f"pairs has no effect with {name}. Only ernie2 takes it.")
    return name, METHODS[name]


def _background(
    run: Run, method: Method, graph: Any, names: Any, descriptions: Any, entities: Any
) -> Background:
    graph = opened(graph)
    source = graph if entities is None and isinstance(graph, Model) else opened(entities)
    background = named_as(background_of(graph, run.reader, names, descriptions), source, run.reader)
    if method.uses_vectors and source is not None:
        return with_vectors(background, source, run.reader)
    return background


def _placed(run: Run, method: Method, graph: Background) -> Background:
    """On the run's device, and with vectors if the method needs some."""
    if method.uses_vectors and graph.vectors is None:
        facts = KnowledgeGraph(graph.names, graph.facts.numpy()).to_frame().iloc[:, :3]
        model = train(
            facts, "complex", seed=run.choices["seed"], device=run.device, progress=run.progress
        )
        graph = with_vectors(graph, model, run.reader)
    if (place := choose_device(run.device)).type == "cpu":
        return graph
    return replace(
        graph,
        facts=graph.facts.to(place),
        vectors=None if graph.vectors is None else graph.vectors.to(place),
    )


def _lines(run: Run, text: Any, background: Background | None) -> list[str]:
    lines = [] if text is None else read_corpus(text, run.reader.dialect.encoding)
    described = Texts.of(background.names).descriptions if background else []
    seen = {line.strip() for line in lines}
    if not (lines := lines + [line for line in described if line and line not in seen]):
        raise SettingError("There is no text to learn from. Give --text, or --descriptions.")
    return lines


def _tasks(run: Run, pairs: Any) -> dict[str, list[TextPair]]:
    if pairs is not None and not isinstance(pairs, Mapping):
        pairs = {
            f"{number} {Path(one).name}" if isinstance(one, str | os.PathLike) else str(number): one
            for number, one in enumerate(several(pairs), 1)
        }
    return {name: read_text_pairs(source, run.reader) for name, source in (pairs or {}).items()}


def _share_linked(background: Background, corpus: Corpus) -> float:
    """Of the sentences, those that name an entity."""
    sample = corpus.sample()
    if not (linked := sum(bool(background.linker.link(sentence)) for sentence in sample)):
        logger.warning(
            "The text names none of the graph's entities. If its labels are codes, give --names."
        )
    return linked / len(sample)
