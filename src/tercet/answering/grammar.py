"""What the wording around a topic says of each word's part in a question."""

from tercet.answering.topics import OTHER, TOPIC, Template
from tercet.language.english import AUXILIARIES, FUNCTION_WORDS, is_participle, root
from tercet.language.verbaliser import Form

# Words that ask to go out along a relation and back, and words that only allow it.
_SHARING = frozenset(["same", "share", "shares", "together", "co"])
_RETURNING = _SHARING | {"also", "other", "else"}
_FILLERS = _RETURNING | {"tell", "give", "list", "show", "name", "know", "listed", "many", "much"}
_ASKING = frozenset(["which", "what", "many"])
_DETERMINERS = _ASKING | {"the", "other", "all", "those", "any"}
# Words of questions, and what a relation that they ask for may be called.
_HINTS = {
    root(word): names.split()
    for words, names in {
        "when": "date year time",
        "where": "place location",
        "old": "age",
        "kind sort type": "type category class genre",
        "topic subject describe": "topic subject tag keyword description",
        "author": "write",
        "appear cast": "cast actor",
    }.items()
    for word in words.split()
}


def is_telling(key: str) -> bool:
    return root(key) in _HINTS or not (key in FUNCTION_WORDS or key in _FILLERS or key[0] == "<")


def hints_of(key: str) -> list[str]:
    return _HINTS.get(root(key), [])


class Wording:
    """`telling` are the places of the words that may ask for something.

    The `steps` among them surely ask for a step: "the wife of", "X's wife", "who wrote". The
    `kinds` may only say what kind of thing is meant: "which country", "the countries that".
    """

    def __init__(self, template: Template) -> None:
        self.template, self.topic = template, template.index(TOPIC)
        self.telling = [place for place, key in enumerate(template) if is_telling(key)]
        self.steps = [
            n
            for n in self.telling
            if self[n + 1] == "of" or self._is_owned(n) or self[n - 1] == "who"
        ]
        self.kinds = {
            n
            for n in self.telling
            if self[n - 1] in _DETERMINERS and n not in self.steps and not is_participle(self[n])
        }
        self.shares = not _SHARING.isdisjoint(template)
        self.says_also = not _RETURNING.isdisjoint(template)
        # As in "the films directed by the director of X".
        self.may_return = self.says_also or ("by" in template[: self.topic] and "of" in template)
        # Words apply in this order: the topic's possessives, leftwards, and then the rest.
        owned = max(filter(self._is_owned, range(len(template))), default=self.topic)
        order = [
            *range(self.topic, owned + 1),
            *range(self.topic)[::-1],
            *range(owned + 1, len(template)),
        ]
        self.turns = {place: turn for turn, place in enumerate(order)}

    def __getitem__(self, place: int) -> str:
        return self.template[place] if 0 <= place < len(self.template) else ""

    def is_the_topics(self, place: int) -> bool:
        """Among several topics a word goes with the nearest, or of two with the later."""
        words = [
            n for n, key in enumerate(self.template) if key not in ("the", "a", "an") or n == place
        ]
        names = (n for n in words if self[n] in (TOPIC, OTHER))
        return (
            min(names, key=lambda n: (abs(words.index(n) - words.index(place)), -n)) == self.topic
        )

    def way(self, place: int, form: Form, last_word: str) -> int:
        """Above zero if the word puts the topic at a relation's head. It is 2 or -2 where sure."""
        is_owned, after = self._is_owned(place), self[place + 1]
        is_object, is_named = (
            place < self.topic or is_owned,
            form is Form.STATE and last_word == "of",
        )
        is_kind = place in self.kinds and form is not Form.VERB and not is_named
        if is_kind and (is_object or self[place - 1] in _ASKING):
            return 1 + (self[place - 1] in _ASKING)
        if (is_owned or after in ("of", "for") or after in AUXILIARIES) and not is_named:
            at_head = is_object
        else:
            at_head = is_object == ((form is Form.PASSIVE) != (after == "by"))
        is_sure = form is Form.PASSIVE or (is_named and (is_owned or after == "of"))
        return (1 if at_head else -1) * (1 + is_sure)

    def _is_owned(self, place: int) -> bool:
        return place > self.topic and self[place - 1] == "s"
