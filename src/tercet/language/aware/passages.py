"""Text as the encoder takes it: tokens, the words that they form, and the entities named."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from tercet.language.backbone import Backbone
from tercet.language.linker import Linker

_MOST_CANDIDATES = 4
_TOKENS_BEFORE = 8


class Link(NamedTuple):
    """These tokens may mean any of the `entities`, the likeliest first."""

    tokens: range
    entities: tuple[int, ...]
    priors: tuple[float, ...]


class Passage(NamedTuple):
    """`ids` has the marks too, and `offsets` the characters of each token between them.

    In a pair of texts, `second` is where the latter begins. `label` is what a task asks of it.
    """

    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]
    words: list[range]
    links: Sequence[Link] = ()
    second: int = 0
    label: int = 0

    def tokens_of(self, start: int, stop: int) -> range:
        """Those that overlap some characters."""
        first = bisect_right(self.offsets, start, key=lambda span: span[1])
        return range(first + 1, bisect_left(self.offsets, stop, key=lambda span: span[0]) + 1)

    def text_of(self, tokens: range) -> str:
        return self.text[
            self.offsets[tokens.start - 1][0] : self.offsets[tokens.stop - 2][1]
        ].strip()

    def followed_by(self, other: "Passage", label: int) -> "Passage":
        """[CLS] this [SEP] other [SEP]. Only the words of a pair are known."""
        shift = len(self.ids) - 1
        words = [*self.words, *(range(w.start + shift, w.stop + shift) for w in other.words)]
        return Passage("", self.ids + other.ids[1:], [], words, (), len(self.ids), label)


class Annotator(NamedTuple):
    backbone: Backbone
    linker: Linker | None = None

    def __call__(self, text: str, most: int, focus: int = 0) -> Passage:
        """At `most` so many tokens with the marks. A longer text is read from near its `focus`."""
        found = self.backbone.tokenizer.encode(text, add_special_tokens=False)
        offsets, room = found.offsets, max(min(most, self.backbone.longest) - 2, 1)
        wanted = bisect_right(offsets, focus, key=lambda span: span[1]) - _TOKENS_BEFORE
        first = max(min(wanted, len(offsets) - room), 0)
        kept, words = slice(first, first + room), [range(1)]
        for _, pieces in groupby(found.word_ids[kept]):
            words.append(range(words[-1].stop, words[-1].stop + len(list(pieces))))
        passage = Passage(text, self.backbone.joined(found.ids[kept]), offsets[kept], words[1:])
        return passage._replace(links=self._links(passage))

    def _links(self, passage: Passage) -> list[Link]:
        if self.linker is None or not passage.offsets:
            return []
        start, stop = passage.offsets[0][0], passage.offsets[-1][1]
        return [
            Link(tokens, one.entities[:_MOST_CANDIDATES], one.priors[:_MOST_CANDIDATES])
            for one in self.linker.link(passage.text)
            if start <= one.start and one.stop <= stop
            if (tokens := passage.tokens_of(one.start, one.stop))
        ]
