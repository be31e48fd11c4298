"""What the routes take and give. docs/server.md states the limits."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from tercet.data.questions import MOST_CHARACTERS

MOST_ROWS, MOST_EXPLAINED = 1000, 100

Name = Annotated[str, Field(min_length=1, max_length=4096)]
Words = Annotated[str, Field(min_length=1, max_length=MOST_CHARACTERS)]
Top = Annotated[int, Field(ge=1, le=MOST_ROWS)]
Few = Annotated[int, Field(ge=1, le=MOST_EXPLAINED)]
Side = Literal["head", "tail"]
Fact = tuple[str, str, str]


class Given(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SearchQuery(Given):
    text: Words
    top: Few = 10


class EntityQuery(Given):
    name: Name
    top: Top = 10


class SuggestionQuery(Given):
    name: Name
    top: Few = 10


class FactsQuery(EntityQuery):
    relation: Name
    side: Side = "tail"
    start: Annotated[int, Field(ge=0, le=2**31)] = 0


class PredictQuery(Given):
    head: str = Field("", max_length=4096, description="Leave out one of the three, or blank.")
    relation: str = Field("", max_length=4096)
    tail: str = Field("", max_length=4096)
    top: Top = 10
    type: Name | None = None
    typed: bool = False
    include_known: bool = False
    explain: bool = False


class TripleQuery(Given):
    head: Name
    relation: Name
    tail: Name


class ExplainQuery(TripleQuery):
    top: Few = 10


class ScoreBody(Given):
    triples: list[tuple[Name, Name, Name]] = Field(min_length=1, max_length=MOST_ROWS)
    side: Side | None = None
    allow_unknown: StrictBool = False


class AskQuery(Given):
    question: Words
    top: Top = 10
    predict: bool = True


class ChatBody(Given):
    message: Words
    conversation: Name | None = Field(None, description="From an earlier reply, to go on from it.")


class Decision(TripleQuery):
    accept: StrictBool | None = Field(description="Whether it is true. Null takes a decision back.")


class Message(BaseModel):
    detail: str


class Entity(BaseModel):
    label: str
    name: str
    facts: int


class Health(BaseModel):
    status: Literal["ready"]
    version: str
    model: str
    facts: int
    entities: int
    relations: int
    mrr: float | None
    baseline_mrr: float | None
    hubs: list[Entity]


class Found(Entity):
    kind: Literal["entity", "relation"]
    example: str


class Group(BaseModel):
    relation: str
    relation_name: str
    side: Side
    count: int
    entities: list[Entity]


class EntityPage(Entity):
    description: str | None
    types: list[str]
    groups: list[Group]


class Triple(BaseModel):
    """The names come where the model has any."""

    head: str
    relation: str
    tail: str
    head_name: str = ""
    relation_name: str = ""
    tail_name: str = ""


class Strength(BaseModel):
    kind: Literal["path", "analogy"]
    confidence: float
    support: int
    cases: int


class Reason(Strength):
    rule: str
    facts: list[Fact]
    analogue: str | None
    named_rule: str = ""
    named_facts: list[Fact] = []


class Prediction(Triple):
    score: float
    probability: float
    reasons: list[Reason] = []


class Score(Triple):
    score: float | None
    probability: float | None
    unknown: bool = False


class Reviewed(Prediction):
    accept: bool | None


class Sentence(Triple):
    sentence: str


class WordedReason(Strength):
    facts: list[Sentence]


class Evidence(BaseModel):
    triple: Sentence
    reasons: list[WordedReason]


class Neighbour(BaseModel):
    entity: str
    similarity: float
    entity_name: str = ""


class Support(BaseModel):
    answer: str
    entity: str
    facts: list[Fact]
    predicted: list[Fact]
    probability: float
    sentences: list[str]


class Topic(BaseModel):
    name: str
    entities: list[str]


class Answer(BaseModel):
    question: str
    text: str
    answers: list[str]
    evidence: list[Support]
    predicted: bool
    count: int
    topics: list[Topic]


class Citation(BaseModel):
    source: str
    text: str
    facts: list[Fact]
    predicted: list[Fact]


class Reply(BaseModel):
    conversation: str
    checks_safety: bool
    text: str
    citations: list[Citation]
    groundedness: float | None
    draft: str
    candidates: list[dict[str, Any]]
    research: list[str]
    author: str
    seconds: float


class Map(BaseModel):
    """The last five have an item for each point. `group` is a place in `groups`, or -1."""

    entities: int
    has_types: bool
    groups: list[str]
    label: list[str]
    name: list[str]
    x: list[float]
    y: list[float]
    group: list[int]
