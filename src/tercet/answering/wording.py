"""A finding in words."""

from tercet.answering.questioner import Finding, Support
from tercet.data.graph import Names
from tercet.language.english import NEGATIONS
from tercet.language.verbaliser import Verbaliser, listing
from tercet.links.evidence.paths import Fact


def labelled(fact: Fact, names: Names) -> list[str]:
    return [vocabulary[n] for vocabulary, n in zip(names.by_column, fact, strict=True)]


def sentences_for(support: Support, verbaliser: Verbaliser) -> list[str]:
    return ["Predicted: " * (f in support.guessed) + verbaliser.fact(*f) for f in support.facts]


def as_prediction(answer: str, probability: float) -> str:
    return f"The graph does not say. Prediction: {answer}, with probability {probability:.2f}."


def as_unknown(finding: Finding, verbaliser: Verbaliser) -> str:
    return f"I do not know. {_why_not(finding, verbaliser)}"


def _why_not(finding: Finding, verbaliser: Verbaliser) -> str:
    if not finding.topics:
        return "The question names none of the graph's entities."
    names = listing([topic.name for topic in finding.topics])
    if finding.unread:
        name, _, template = finding.unread[0]
        if not NEGATIONS.isdisjoint(template):
            return "A graph cannot say what is not so."
        return f"The question is about {name}, but matches none of the graph's relations."
    if all(trail.is_whole for trail in finding.trails):
        return f"Nothing in the graph fits all of {names}."
    steps = next(trail for trail in finding.trails if not trail.is_whole).route.steps
    route = ", then ".join(repr(verbaliser.step(directed)) for directed in steps)
    return f"The graph has no path from {names} by {route}."
