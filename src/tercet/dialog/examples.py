"""Turns of the research loop, made from questions that the graph answers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tercet.dialog.research import line
from tercet.dialog.speaker import QUERY, REPLY
from tercet.dialog.tools import Result

_DRAFTS = ("{wrong}", "I think it is {other}.", "That would be {other}, as far as I know.")


def research_turns(
    cases: Sequence[tuple[str, Result]], random: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """For each question, a correct and an incorrect turn at each of the two steps.

    The draft and the incorrect turns borrow from another of the questions.
    """
    for question, result in cases:
        others = (cases[n] for n in random.permutation(len(cases))[:20])
        unlike = (pair for pair in others if set(pair[1].answers).isdisjoint(result.answers))
        if (pair := next(unlike, None)) is None:
            continue
        other = pair[1].answers[0]
        wrong = other.join(result.statement.rsplit(result.answers[0], 1))
        draft = str(random.choice(_DRAFTS)).format(wrong=wrong, other=other)
        lines = [line("BASE ", draft), line(QUERY, question), line("RESULT ", result.statement)]
        steps = [
            (lines[:1], lines[1], [line(REPLY, draft), line(QUERY, pair[0])]),
            (lines, line(REPLY, result.statement), [line(REPLY, draft), line(REPLY, wrong)]),
        ]
        for before, right, mistakes in steps:
            for turn, correct in ((right, 1), (mistakes[random.integers(2)], 0)):
                research = "\n".join(before)
                yield {
                    "context": question,
                    "research": research,
                    "response": turn,
                    "correct": correct,
                }
