"""Each entity's text, as vectors and as words."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from torch import Tensor
from torch.nn.functional import normalize

from tercet.data.texts import Texts

if TYPE_CHECKING:
    from tercet.links.text.wording import Wording


@dataclass(frozen=True)
class TextIndex:
    """`vectors` [2, entities, width] are of each name with its description, and of the name alone.

    `centre` [2, 1, width] is their mean over the entities that were trained on.
    """

    texts: Texts
    vectors: Tensor
    centre: Tensor

    @cached_property
    def units(self) -> Tensor:
        """Centred, and of length 1."""
        return normalize(self.vectors - self.centre, dim=2)

    def joined(self, entities: Tensor) -> Tensor:
        """[n, 2 * width]"""
        return self.units.transpose(0, 1)[entities].flatten(1)

    @cached_property
    def wording(self) -> "Wording":
        from tercet.links.text.wording import Wording  # Models without text need no SciPy.

        return Wording(self.texts)
