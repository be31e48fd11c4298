"""The research loop: `TS, query` lines go to the tools, until a `User, reply` line ends it.

At each step Tercet has a line of its own to propose: it asks the user's message, then each claim
of the draft, and then replies. A model's line competes with it only if the results bear it out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tercet.dialog.drafting import UNSAFE
from tercet.dialog.grounding import claims_of, is_borne_out, mended, strange_claims
from tercet.dialog.speaker import QUERY, REPLY, Context, Speaker, one_line
from tercet.dialog.tools import Result, Snippet, Standing, Tool
from tercet.language.english import PRONOUNS, keys_of, sentences_of

MOST_QUERIES = 4
REFUSAL = "I would rather not answer that."

_CHARACTERS_A_LINE = 400


def line(mark: str, text: str) -> str:
    return mark + one_line(text)[:_CHARACTERS_A_LINE]


@dataclass
class Research:
    """`draft` is empty if no candidate was safe. `result` is the one that answers the user."""

    speaker: Speaker
    tools: Sequence[Tool]
    context: Context
    draft: str
    lines: list[str] = field(default_factory=list)
    result: Result | None = None
    # What the tools said of each of the draft's sentences that has been checked.
    checks: dict[str, Result | None] = field(default_factory=dict)
    author: str = "tercet"
    _is_asked: bool = False

    def run(self) -> tuple[str, list[Snippet]]:
        """The reply, and what it cites."""
        self.lines = [line("BASE ", self.draft)]
        for left in range(MOST_QUERIES, -1, -1):
            own, claim = self._own_turn(left)
            turn = self._choose(own, left)
            if turn.startswith(REPLY):
                break
            found = [result for tool in self.tools if (result := tool(turn.removeprefix(QUERY)))]
            best = max(found, key=lambda result: result.standing, default=None)
            self.lines += [line("", turn), line("RESULT ", best.statement if best else "none")]
            if claim and turn == own:
                self.checks[claim] = best
            else:
                self._take(best, is_message=turn == own)
        self.lines.append(line("", turn))
        results = [self.result] if self.result else self._decisive().values()
        return turn.removeprefix(REPLY), [one for result in results for one in result.snippets]

    def _take(self, result: Result | None, *, is_message: bool) -> None:
        """A model's query stands in for the message only if it finds something known."""
        if is_message or (result and result.standing is Standing.KNOWN and not self._is_asked):
            self.result, self._is_asked = result, True

    def _own_turn(self, left: int) -> tuple[str, str | None]:
        """With the draft's sentence that it checks, if it does."""
        if not self._is_asked:
            return QUERY + self.context[-1], None
        for sentence in sentences_of(self.draft) if left and not self.result else ():
            if sentence not in self.checks and (query := _as_query(sentence)):
                return QUERY + query, sentence
        return REPLY + self._own_reply(), None

    def _own_reply(self) -> str:
        if result := self.result:
            sentences = sentences_of(self.draft) if _may_be_reworded(result) else []
            fixes = (mended(one, result.answers, self._sources(result)) for one in sentences)
            return next(filter(None, fixes), result.statement)
        decisive, kept = self._decisive(), []
        for sentence in sentences_of(self.draft):
            if found := decisive.get(sentence):
                sources = [one.text for one in found.snippets]
                kept.append(mended(sentence, found.answers, sources) or found.statement)
            elif sentence in self.checks or not _as_query(sentence):
                kept.append(sentence)
        return " ".join(dict.fromkeys(kept)) or REFUSAL

    def _decisive(self) -> dict[str, Result]:
        checked = self.checks.items()
        return {s: r for s, r in checked if r and r.answers and r.standing is Standing.KNOWN}

    def _sources(self, result: Result) -> list[str]:
        """The question lends its wording, but not its names: they may be what is wrong."""
        message = self.context[-1]
        for claim in claims_of(message)[::-1]:
            message = message[: claim.start()] + message[claim.end() :]
        return [message, result.statement, *(one.text for one in result.snippets)]

    def _choose(self, own: str, left: int) -> str:
        """The model's line wins a tie, and one that has no rating."""
        has_say = not self._is_asked or (self.result and _may_be_reworded(self.result))
        research = "\n".join(self.lines)
        proposed = self.speaker.turns(self.context, research) if has_say else []
        allowed = [turn for turn in proposed if self._is_allowed(turn, left)]
        turns, best = list(dict.fromkeys([*allowed, own])), 0
        if len(turns) > 1:
            ratings = self.speaker.rate(
                self.context, [f"{research}\n{t}" for t in turns], "correctness"
            )
            best = max(range(len(turns)), key=lambda n: ratings[n].get("correct", 0))
        self.author = "model" if turns[best] in allowed else "tercet"
        return turns[best]

    def _is_allowed(self, turn: str, left: int) -> bool:
        if turn.startswith(QUERY):
            # The last query is kept for the message itself, and a new name would change the topic.
            is_new = line("", turn) not in self.lines and not self._is_asked
            return (
                left > 1 and is_new and not strange_claims(turn.removeprefix(QUERY), self.context)
            )
        if not turn.startswith(REPLY) or not self.result:
            return False
        reply = turn.removeprefix(REPLY)
        if not is_borne_out(reply, self.result.answers, self._sources(self.result)):
            return False
        return self.speaker.rate(self.context, [reply], "safety")[0].get("unsafe", 0) < UNSAFE


def _may_be_reworded(result: Result) -> bool:
    """A prediction keeps its warning, and a list that is cut short says so."""
    return result.standing is Standing.KNOWN and bool(result.answers) and result.is_whole


def _as_query(sentence: str) -> str | None:
    """A sentence that says something of a name or pronoun, with a gap for its last claim."""
    claims = claims_of(sentence)
    if not claims or "?" in sentence:
        return None
    before, after = sentence[: claims[-1].start()], sentence[claims[-1].end() :]
    has_subject = len(claims) > 1 or not PRONOUNS.isdisjoint(keys_of(before))
    return f"{before}what{after}" if has_subject else None
