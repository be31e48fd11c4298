"""What the dialogue asks of a language model."""

from collections.abc import Sequence
from typing import Protocol

# The turns so far. They alternate, and the last is the user's.
Context = tuple[str, ...]

INSTRUCTION = "Answer in one short sentence."
# The attributes that each adapter rates.
RATED = {
    "safety": ("unsafe",),
    "quality": ("sensible", "specific", "interesting"),
    "correctness": ("correct",),
}
QUERY, REPLY = "TS, ", "User, "


class Speaker(Protocol):
    def drafts(self, context: Context, count: int) -> list[str]:
        """Sampled replies, the likeliest first."""

    def turns(self, context: Context, research: str) -> list[str]:
        """Proposals for the line after `research`. A model that has not learned that has none."""

    def rate(self, context: Context, replies: Sequence[str], group: str) -> list[dict[str, float]]:
        """Each reply's probability of each attribute in the group that has been trained."""


def as_messages(context: Context, instruction: str = INSTRUCTION) -> list[dict[str, str]]:
    roles = ("user", "assistant")
    turns = [(roles[(len(context) - 1 - n) % 2], text) for n, text in enumerate(context)]
    return [{"role": role, "content": text} for role, text in [("system", instruction), *turns]]


def one_line(text: str) -> str:
    return " ".join(text.split())
