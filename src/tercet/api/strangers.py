"""Cold start: a model with one more entity, which it knows only by name and description."""

from dataclasses import replace

import pyarrow as pa

from tercet.api.knowledge import Knowledge
from tercet.api.updating import admit
from tercet.data.column import as_label
from tercet.data.graph import Names
from tercet.data.side import with_newcomers
from tercet.data.vocabulary import Vocabulary
from tercet.errors import SettingError, UnknownNameError
from tercet.links.predictor import Predictor


def with_stranger(
    predictor: Predictor, known: Knowledge, head: str | None, tail: str | None, description: str
) -> tuple[Predictor, Knowledge]:
    """A lone head or tail is new even if another entity has that display name."""
    if predictor.text is None:
        raise SettingError("This model does not read text. Train one with --descriptions.")
    if not isinstance(description, str):
        raise SettingError(f"description must be text, not {description!r}.")
    entities, ends = known.names.entities, [as_label(e) for e in (head, tail) if e is not None]
    new = [
        end for end in ends if end not in entities and (len(ends) == 1 or not entities.knows(end))
    ]
    if not new:
        listing = " and ".join(map(repr, ends))
        raise SettingError(
            f"A description is for a new entity, and the model knows {listing}. "
            "Leave it out, or change the entity's text with tercet update --descriptions."
        )
    if len(new) > 1:
        raise SettingError(f"Only one of the two can be new. {entities.complaint(new[1])}")
    label, text = (part.encode(errors="replace").decode() for part in (new[0], description))
    entities = with_newcomers(entities, pa.array([label], pa.string()), text.strip())
    knowledge = replace(known, names=Names(entities, known.names.relations))
    return admit(predictor, knowledge), knowledge


def require_known(entities: Vocabulary, *ends: str | None) -> None:
    """An unknown name may be a slip, so it is only new when it comes with a description."""
    for end in (as_label(end) for end in ends if end is not None):
        if not entities.knows(end):
            hint = "If it is new, add --description TEXT (description=)."
            raise UnknownNameError(f"{entities.complaint(end)} {hint}")
