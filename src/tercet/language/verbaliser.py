"""The verbaliser: facts and paths as English."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from tercet.data.graph import Names
from tercet.data.texts import readable
from tercet.language.english import AUXILIARIES, PREPOSITIONS, is_participle, keys_of

_MOST_PLAIN_WORDS = 4
_PLURALS = {"is": "are", "was": "were", "has": "have", "does": "do"}


class Form(Enum):
    """How a relation's name sits between head and tail."""

    VERB = auto()  # H treats T, H has genre T, H plays for T
    STATE = auto()  # H is part of T, H is in language T
    PASSIVE = auto()  # H is directed by T
    NOUN = auto()  # The spouse of H is T


def form_of(name: str) -> Form:
    keys = keys_of(name) or [""]
    first, last = keys[0], keys[-1]
    if last == "by":
        return Form.PASSIVE
    is_verb = first.endswith("s") and not first.endswith(("ss", "us", "is"))
    if len(keys) > _MOST_PLAIN_WORDS:
        return Form.NOUN
    if first in AUXILIARIES or is_verb:
        return Form.VERB
    if first in PREPOSITIONS or last in PREPOSITIONS or first == "not":
        return Form.STATE
    return Form.VERB if is_participle(first) else Form.NOUN


class Verbaliser:
    def __init__(self, names: Names) -> None:
        self.entities = readable(names.entities, parted=False)
        self.relations = [name.lower() for name in readable(names.relations)]
        self.forms = [form_of(name) for name in self.relations]

    def predicate(self, relation: int) -> str:
        """The words between head and tail."""
        name, form = self.relations[relation], self.forms[relation]
        if form is Form.NOUN:
            return f"has {name}"
        is_whole = form is Form.VERB or name.partition(" ")[0] in AUXILIARIES
        return name if is_whole else f"is {name}"

    def fact(self, head: int, relation: int, tail: int) -> str:
        return self.facts([head], relation, [tail])

    def facts(self, heads: Sequence[int], relation: int, tails: Sequence[int]) -> str:
        """One sentence for every head with every tail."""
        return f"{self.opening(heads, relation)} {listing([self.entities[n] for n in tails])}."

    def opening(self, heads: Sequence[int], relation: int) -> str:
        """The sentence up to its tails."""
        subject = listing([self.entities[n] for n in heads])
        if self.forms[relation] is Form.NOUN:
            return f"The {self.relations[relation]} of {subject} is"
        verb, space, rest = self.predicate(relation).partition(" ")
        if len(heads) > 1:
            verb = _PLURALS.get(verb) or re.sub(
                r"(?<=ch|sh|ss)es$|s$", "", re.sub("ies$", "y", verb)
            )
        return f"{subject} {verb}{space}{rest}"

    def step(self, directed: int) -> str:
        """A relation along a walk, which may run against it."""
        return "inverse " * (directed & 1) + self.relations[directed >> 1]

    def walk(self, path: Sequence[int]) -> list[str]:
        """Of entity, directed relation, entity and so on."""
        return [self.step(n) if place & 1 else self.entities[n] for place, n in enumerate(path)]


def listing(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
