"""A conversation with a graph."""

import copy
import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from tercet.api.questions.asker import Asker
from tercet.api.questions.tuning import DialogModel, as_dialog_model
from tercet.api.results import Figures
from tercet.data.questions import checked_question, several
from tercet.data.word_files import read_corpus
from tercet.dialog.calculator import calculate
from tercet.dialog.drafting import best_of, rated
from tercet.dialog.endpoint import EndpointSpeaker
from tercet.dialog.graph_tool import GraphTool
from tercet.dialog.grounding import groundedness
from tercet.dialog.research import Research
from tercet.dialog.speaker import Speaker
from tercet.dialog.tools import Documents, Snippet, Tool, own_tool
from tercet.dialog.translator import Translator
from tercet.errors import SettingError, unknown_option
from tercet.language.english import sentences_of
from tercet.training.options import checked_number

_CANDIDATES, _TURNS_KEPT = 4, 8


class ChatOptions(TypedDict, total=False):
    """docs/chat.md explains each."""

    backbone: str | None
    tuning: DialogModel | str | os.PathLike[str] | None
    endpoint: str | None
    documents: Any
    tools: Mapping[str, Callable[[str], Any]] | None
    candidates: int | None
    predict: bool
    seed: int
    device: str
    encoding: str


@dataclass(frozen=True, repr=False, eq=False)
class Reply(Figures):
    """Its fields can be read as attributes or keys. docs/chat.md defines each."""

    text: str
    citations: list[dict[str, Any]]
    groundedness: float | None
    draft: str
    candidates: list[dict[str, Any]]
    research: list[str]
    author: str
    seconds: float

    def to_dict(self) -> dict[str, Any]:
        return dict(self)

    def __str__(self) -> str:
        return f"{self.text} {''.join(f'[{n + 1}]' for n in range(len(self.citations)))}".strip()

    def __repr__(self) -> str:
        return f"<Reply: {self}>"


class Chat:
    """Made by `Model.chat`. `checks_safety` says whether a trained rating filters the drafts."""

    def __init__(self, asker: Asker, **options: Unpack[ChatOptions]) -> None:
        for name in options:
            if name not in (known := ChatOptions.__annotations__):
                raise unknown_option(name, known)
        count = options.get("candidates")
        self._count = _CANDIDATES if count is None else checked_number("candidates", count)
        self._asker, self._predicts = asker, options.get("predict", True)
        self._own: list[Tool] = []
        for name, function in (options.get("tools") or {}).items():
            self.add_tool(name, function)
        self._first: list[Tool] = [calculate, Translator()]
        self._last = _documents(options.get("documents"), options.get("encoding", "utf-8"))
        self._speaker, self.checks_safety = _speaker(options)
        self.reset()

    def reset(self) -> None:
        """Forget the conversation."""
        asker, self.history = self._asker, list[str]()
        guess = asker.guess if self._predicts else None
        self._graph = GraphTool(asker.questioner, asker.knowledge.names, guess)

    def another(self) -> "Chat":
        """A new conversation that shares this one's language model and tools."""
        chat = copy.copy(self)
        chat._own = list(self._own)
        chat.reset()
        return chat

    def add_tool(self, name: str, function: Callable[[str], Any]) -> None:
        """It is called with each query, and gives a sentence, or None if it has nothing to say."""
        if not callable(function):
            raise SettingError(f"The tool {name!r} must be a function from text to text or None.")
        self._own.append(own_tool(str(name), function))

    def say(self, message: str) -> Reply:
        start, speaker = time.perf_counter(), self._speaker
        context = (*self.history[-_TURNS_KEPT:], checked_question(message))
        drafts = rated(speaker, context, speaker.drafts(context, self._count))
        draft = best.text if (best := best_of(drafts)) else ""
        tools: list[Tool] = [*self._own, *self._first, self._graph, *self._last]
        research = Research(speaker, tools, context, draft)
        text, snippets = research.run()
        self.history += [context[-1], text]
        sources = [context[-1], *(snippet.text for snippet in snippets)]
        sources += [research.result.statement] if research.result else []
        return Reply(
            text,
            [snippet._asdict() for snippet in snippets],
            groundedness(text, sources) if snippets else None,
            draft,
            # An unsafe candidate's words are never given out.
            [{"text": None if one.is_unsafe else one.text, **one.ratings} for one in drafts],
            research.lines,
            research.author,
            time.perf_counter() - start,
        )


def _speaker(options: ChatOptions) -> tuple[Speaker, bool]:
    backbone, tuning, endpoint = (
        options.get("backbone"),
        options.get("tuning"),
        options.get("endpoint"),
    )
    seed, device = checked_number("seed", options.get("seed", 0)), options.get("device", "auto")
    if endpoint is not None and not backbone:
        raise SettingError("Name the endpoint's model with --backbone (backbone=).")
    if endpoint is None and backbone and tuning is not None:
        raise SettingError("A tuning already names its backbone. Leave --backbone out.")
    tuned = None if tuning is None else as_dialog_model(tuning, device)
    checks_safety = tuned is not None and "safety" in tuned.training
    if endpoint is None:
        return (tuned or DialogModel.untuned(backbone, device)).speaker(seed), checks_safety
    key, judge = os.environ.get("TERCET_API_KEY"), tuned.speaker(seed) if tuned else None
    return EndpointSpeaker(str(endpoint), str(backbone), key, judge), checks_safety


def _documents(sources: Any, encoding: str) -> list[Tool]:
    """Files, or a mapping from a title to its text."""
    if sources is None:
        return []
    if isinstance(sources, Mapping):
        texts = {
            str(title): read_corpus(str(text).splitlines(), encoding)
            for title, text in sources.items()
        }
    elif all(isinstance(source, str | os.PathLike) for source in several(sources)):
        texts = {str(source): read_corpus(source, encoding) for source in several(sources)}
    else:
        raise SettingError("documents must be files, or a mapping from titles to texts.")
    return [
        Documents(
            [Snippet(title, one) for title, lines in texts.items() for one in _sentences(lines)]
        )
    ]


def _sentences(lines: list[str]) -> list[str]:
    """A line that goes on in lower case, or after a comma, was only wrapped."""
    text = "\n".join(line.strip() for line in lines)
    return sentences_of(re.sub(r"\n(?=[a-z])|(?<=,)\n", " ", text))
