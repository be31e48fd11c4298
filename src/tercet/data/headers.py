"""The names that people give to the columns of a file of facts."""

import re
from collections.abc import Sequence

ROLES = ("head", "relation", "tail")

# Most specific first: beside "head", a column called "source" is provenance.
_USUAL_NAMES = (
    "head subject subj headentity entity1 node1 sourcenode startnode fromnode outv source src "
    "from start",
    "relation predicate pred relationship relationtype relationshiptype rel reltype edgetype "
    "property interaction edge type",
    "tail object obj tailentity entity2 node2 targetnode endnode tonode inv target dst "
    "destination to end",
)
_SPELLINGS = [
    [word + ending for ending in ("", "id", "name", "label") for word in words.split()]
    for words in _USUAL_NAMES
]
# Single letters are common labels too, so they count only as a whole set.
_INITIALS = ("hrt", "spo")
# What graph tools call an edge's relation. They count only beside a named head and tail.
EDGE_LABEL_NAMES = ("label", "labele", "kind", "key")
LABEL_NAMES = frozenset({"label", "truth", "true", "istrue", "correct", "class", "y"})
WEIGHT_NAMES = frozenset({"weight", "weights", "edgeweight"})
NUMBER_NAMES = WEIGHT_NAMES | {"confidence", "score", "count", "probability"}

# Neo4j and Gremlin write "name:ROLE(id space)" and "name:type".
_ANNOTATED = re.compile(
    r"(?P<name>.*):(?:(?P<role>start_id|end_id|type|id)|int|long|float|double|string|boolean)"
    r"(?:\((?P<space>.*)\))?"
)


def folded(name: str) -> str:
    name = name.casefold()
    if found := _ANNOTATED.fullmatch(name):
        name = found["role"] or found["name"]
    return re.sub(r"[\W_]", "", name)


def id_space(name: str) -> str | None:
    found = _ANNOTATED.fullmatch(name.casefold())
    return found["space"] if found and found["role"] else None


def find_roles(names: Sequence[str]) -> list[int | None]:
    """The position of the head, relation and tail columns, or None for each one not named."""
    numbered = list(enumerate(names))[::-1]
    plain = {folded(name): n for n, name in numbered}
    for initials in _INITIALS:
        if set(initials) <= set(plain):
            return [plain[initial] for initial in initials]
    # An exporter marks its own columns, which outrank any property that has a usual name.
    marked = {folded(name): n for n, name in numbered if re.match("[~_]|.*:[A-Z_]{4}", name)}
    if "label" in marked:
        marked["type"] = marked["label"]
    return [
        next((found[word] for found in (marked, plain) for word in words if word in found), None)
        for words in _SPELLINGS
    ]


def looks_like_header(names: Sequence[str]) -> bool:
    head, relation, tail = (position is not None for position in find_roles(names))
    return (head and tail) or (relation and (head or tail) and sum(map(bool, names)) == 3)
