"""Translation from English, by T5."""

import re
from functools import cached_property
from typing import Any

import torch

from tercet.dialog.tools import Result, Standing, said
from tercet.errors import TercetError
from tercet.language.checkpoint import Checkpoint, explained, transformers
from tercet.language.english import AUXILIARIES, QUESTION_WORDS, keys_of

TRANSLATOR = "google-t5/t5-small"

_LANGUAGES = ("French", "German", "Romanian")
_MOST_TOKENS = 128
_REQUEST = re.compile(
    r"(?:please )?(?:can you )?"
    r"(?P<lead>translate:?|how (?:do (?:you|i|we)|to) say|say|what(?: i|')s)?"
    r" ?(?P<text>.+) (?:in|into|to) (?P<language>[a-z]+)",
    re.IGNORECASE,
)
_QUOTES = "\"'\u201c\u201d\u2018\u2019"


class Translator:
    """The model is loaded when it is first needed."""

    def __init__(self, name: str = TRANSLATOR) -> None:
        self._name = name

    def __call__(self, query: str) -> Result | None:
        if not (found := _REQUEST.fullmatch(" ".join(query.split()).rstrip("?!. "))):
            return None
        text, language, lead = found["text"], found["language"].title(), found["lead"] or ""
        is_sure = lead.lower().startswith(("translate", "how"))
        if language not in _LANGUAGES:
            refusal = f"I can only translate English into {', '.join(_LANGUAGES)}."
            return Result(refusal, standing=Standing.UNKNOWN) if is_sure else None
        # "Which films are in French?" is a question for the graph.
        is_plain = (QUESTION_WORDS | AUXILIARIES).isdisjoint(keys := keys_of(text)) and len(
            keys
        ) <= 4
        if not (is_sure or is_plain or text[0] in _QUOTES):
            return None
        try:
            translation = self._translate(text := text.strip(_QUOTES), language)
        except TercetError as fault:
            return Result(f"I cannot translate. {fault}", standing=Standing.UNKNOWN)
        return said("translator", f'"{text}" in {language} is "{translation}".')

    def _translate(self, text: str, language: str) -> str:
        tokenizer, network = self._model
        # T5 learned from whole sentences, and stumbles on a bare word in lower case.
        stop = "" if text.endswith((".", "?", "!")) else "."
        prompt = f"translate English to {language}: {text[:1].upper()}{text[1:]}{stop}"
        with torch.no_grad():
            inputs = tokenizer(prompt, return_tensors="pt")
            tokens = network.generate(**inputs, max_new_tokens=_MOST_TOKENS + 2 * len(text))[0]
        return str(tokenizer.decode(tokens, skip_special_tokens=True)).removesuffix(stop).strip()

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        folder, library = Checkpoint.find(self._name).folder, transformers()
        library.utils.logging.disable_progress_bar()
        with explained(self._name):
            network = library.AutoModelForSeq2SeqLM.from_pretrained(folder)
            return library.AutoTokenizer.from_pretrained(folder), network
