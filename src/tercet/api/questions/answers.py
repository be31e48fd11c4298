"""What a question gets back."""

from dataclasses import dataclass, field
from typing import Any

from tercet.answering.questioner import Finding, Questioner
from tercet.answering.wording import as_prediction, as_unknown, labelled, sentences_for
from tercet.api.results import Figures
from tercet.data.graph import Names
from tercet.language.verbaliser import listing
from tercet.pages.rendering import render


@dataclass(frozen=True, repr=False, eq=False)
class Answer(Figures):
    """Its fields can be read as attributes or keys. docs/questions.md defines each."""

    question: str
    text: str
    answers: list[str] = field(default_factory=list)
    evidence: list[dict[str, Any]] = field(default_factory=list)
    predicted: bool = False
    count: int = 0
    topics: list[dict[str, Any]] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return dict(self)

    def __repr__(self) -> str:
        return f"<Answer: {self.text}>"

    def _repr_html_(self) -> str:
        rows = [
            {"answer": e["answer"], "evidence": " ".join(e["sentences"])} for e in self.evidence
        ]
        return render("notebook", title=self.text, rows=rows)


def as_answer(
    question: str, finding: Finding, questioner: Questioner, names: Names, top: int
) -> Answer:
    entities, verbaliser = names.entities, questioner.verbaliser
    topics = [
        {"name": topic.name, "entities": [entities[n] for n in topic.entities]}
        for topic in finding.topics
    ]
    if not len(finding.entities):
        return Answer(question, as_unknown(finding, verbaliser), topics=topics)
    evidence = []
    for entity in finding.entities[:top].tolist():
        facts, guessed, probability = support = finding.support(entity)
        evidence.append(
            {
                "answer": entities.shown[entity].as_py(),
                "entity": entities[entity],
                "facts": [labelled(fact, names) for fact in facts if fact not in guessed],
                "predicted": [labelled(fact, names) for fact in guessed],
                "probability": probability,
                "sentences": sentences_for(support, verbaliser),
            }
        )
    answers, count = [row["answer"] for row in evidence], len(finding.entities)
    text = listing(answers + [f"{count - top:,} more"] * (count > top))
    if is_predicted := bool(evidence[0]["predicted"]):
        text = as_prediction(answers[0], evidence[0]["probability"])
    return Answer(question, text, answers, evidence, is_predicted, count, topics)
