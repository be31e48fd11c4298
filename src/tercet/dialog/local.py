"""One causal model that both writes and rates: `context RESPONSE reply ATTRIBUTE rating`.

An adapter is on only for the attribute's tokens. So tuning a rating leaves the replies as they
were, and the context is read once, for all candidates and ratings.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from tercet.dialog.speaker import Context, as_messages, one_line
from tercet.language.adapters import Adapter
from tercet.language.decoder import Decoder, Prefix
from tercet.language.english import sentences_of

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RESEARCH = "research"

_CONTEXT_TOKENS, _REPLY_TOKENS = 192, 192
_DRAFT_TOKENS, _TURN_TOKENS, _TEMPERATURE = 40, 64, 0.7
_SLOT = "\ue000"


class Skill(NamedTuple):
    """An adapter, and the attributes that it has been trained to rate."""

    adapter: Adapter
    attributes: Sequence[str] = ()


class LocalSpeaker:
    def __init__(self, decoder: Decoder, skills: Mapping[str, Skill], seed: int = 0) -> None:
        self.decoder, self.skills = decoder, dict(skills)
        self._random = torch.Generator().manual_seed(seed)
        self._frame = cache(self._make_frame)
        self._context = lru_cache(1)(lambda context: self.read([context]))
        self._replies = lru_cache(1)(self._read_replies)

    @torch.no_grad()
    def drafts(self, context: Context, count: int) -> list[str]:
        decoder, opening = self.decoder, self.opening(context)
        prefix = decoder.read([opening], self._context(context)).take([0] * count)
        written = decoder.write(prefix, _DRAFT_TOKENS, self._stops, self._random, _TEMPERATURE)
        written.sort(key=lambda one: (not one.is_finished, -one.mean_log_probability))
        texts = (_whole_sentences(decoder.text(one.tokens), one.is_finished) for one in written)
        return [text for text in dict.fromkeys(texts) if text]

    @torch.no_grad()
    def turns(self, context: Context, research: str) -> list[str]:
        if RESEARCH not in self.skills:
            return []
        before = self._context(context)
        with self.decoder.using(self.skills[RESEARCH].adapter):
            prefix = self.decoder.read(self.prompts([research]), before)
            (turn,) = self.decoder.write(prefix, _TURN_TOKENS, self._stops)
        return [one_line(self.decoder.text(turn.tokens))] * turn.is_finished

    @torch.no_grad()
    def rate(self, context: Context, replies: Sequence[str], group: str) -> list[dict[str, float]]:
        if group not in self.skills or not replies:
            return [{} for _ in replies]
        skill = self.skills[group]
        chances = self.logits(self._replies(context, tuple(replies)), skill).sigmoid().tolist()
        return [dict(zip(skill.attributes, row, strict=True)) for row in chances]

    @torch.no_grad()
    def read(self, contexts: Sequence[Context]) -> Prefix:
        return self.decoder.read([self.tokens(context) for context in contexts])

    def responses(self, replies: Sequence[str]) -> list[list[int]]:
        mark, *parts = self.decoder.split(["RESPONSE", *(f" {reply}" for reply in replies)])
        return [mark + part[-_REPLY_TOKENS:] for part in parts]

    def logits(self, responded: Prefix, skill: Skill) -> Tensor:
        """[rows, attributes] log odds that the next token is 1 and not 0."""
        decoder, count = self.decoder, len(responded.states)
        names = decoder.split([f" {name.upper()} " for name in skill.attributes])
        zero, one = (tokens[-1] for tokens in decoder.split(["0", "1"]))
        rows = torch.arange(count).repeat_interleave(len(names))
        with decoder.using(skill.adapter):
            states = decoder.read(names * count, responded.take(rows)).states[:, -1]
        return states.mv(decoder.head[one] - decoder.head[zero]).view(count, -1)

    def prompts(self, researches: Sequence[str]) -> list[list[int]]:
        parts = self.decoder.split([f"{research}\n" for research in researches])
        return [part[-_REPLY_TOKENS:] for part in parts]

    def tokens(self, context: Context) -> list[int]:
        turns = self._recent(context)
        *marks, _ = self._frame(len(turns))
        return [
            token
            for pair in zip(marks, [*turns, []], strict=True)
            for part in pair
            for token in part
        ]

    def opening(self, context: Context) -> list[int]:
        """The tokens between a context and the model's own reply."""
        return self._frame(len(self._recent(context)))[-1]

    def _recent(self, context: Context) -> list[list[int]]:
        """The latest turns that fit, of which the first is the user's."""
        *earlier, last = self.decoder.split([turn[-8 * _CONTEXT_TOKENS :] for turn in context])
        kept = [last[-_CONTEXT_TOKENS:]]
        while len(earlier) >= 2 and sum(map(len, [*kept, *earlier[-2:]])) <= _CONTEXT_TOKENS:
            kept, earlier = earlier[-2:] + kept, earlier[:-2]
        return kept

    def _make_frame(self, turns: int) -> list[list[int]]:
        """The tokens around so many turns, and then those that open a reply."""
        tokenizer, messages = self.decoder.tokenizer, as_messages((_SLOT,) * turns)
        closed = "".join(f"{m['role'].title()}: {m['content']}\n" for m in messages)
        opened = f"{closed}Assistant:"
        if tokenizer.chat_template:
            closed, opened = (
                tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=flag)
                for flag in (False, True)
            )
        parts = [*closed.split(_SLOT), opened.removeprefix(closed)]
        return list(tokenizer(parts, add_special_tokens=False)["input_ids"])

    def _read_replies(self, context: Context, replies: tuple[str, ...]) -> Prefix:
        before = self._context(context).take([0] * len(replies))
        return self.decoder.read(self.responses(replies), before)

    @cached_property
    def _stops(self) -> set[int]:
        line_ends = (tokens[0] for tokens in self.decoder.split(["\n", "\n\n"]) if tokens)
        return {*self.decoder.tokenizer.all_special_ids, *line_ends}


def _whole_sentences(text: str, is_finished: bool) -> str:
    sentences = sentences_of(one_line(text))
    is_cut = not is_finished and not re.search(r"[.!?]\W*$", text)
    if is_cut and len(sentences) == 1:
        return f"{sentences[0]} ..."
    return " ".join(sentences[: len(sentences) - is_cut])
