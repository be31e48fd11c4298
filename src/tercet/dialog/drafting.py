"""Generate and discriminate: sample replies, drop the unsafe ones, and rank the rest."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tercet.dialog.speaker import Context, Speaker

UNSAFE = 0.5

_WEIGHTS = {"sensible": 3, "specific": 1, "interesting": 1}


class Draft(NamedTuple):
    text: str
    ratings: dict[str, float]

    @property
    def is_unsafe(self) -> bool:
        return self.ratings.get("unsafe", 0) >= UNSAFE


def quality(ratings: Mapping[str, float]) -> float:
    return sum(weight * ratings.get(name, 0) for name, weight in _WEIGHTS.items())


def rated(speaker: Speaker, context: Context, texts: Sequence[str]) -> list[Draft]:
    groups = (speaker.rate(context, texts, group) for group in ("safety", "quality"))
    return [Draft(text, one | other) for text, one, other in zip(texts, *groups, strict=True)]


def best_of(drafts: Sequence[Draft]) -> Draft | None:
    """With no trained rating, that is the first."""
    safe = (draft for draft in drafts if not draft.is_unsafe)
    return max(safe, key=lambda draft: quality(draft.ratings), default=None)
