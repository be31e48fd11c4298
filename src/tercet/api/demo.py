"""The demonstration: hide some facts of the sample graph, and look for them."""

import pandas as pd

from tercet.api.model import Model
from tercet.api.reading import sample_graph
from tercet.api.training import train

_HIDDEN_SHARE = 0.03
_QUESTIONS_A_RELATION = 2


def run_demo() -> tuple[Model, pd.DataFrame]:
    """The model, and its best answers to a random few of the questions that hidden facts answer."""
    shown, hidden = sample_graph().split(_HIDDEN_SHARE)
    model = train(shown, effort="quick")
    questions = hidden.to_frame().drop_duplicates(["head", "relation"])
    by_relation = questions.sample(frac=1, random_state=0).groupby("relation")
    asked = by_relation.head(_QUESTIONS_A_RELATION).sort_values(["relation", "head"])
    pairs = zip(asked["head"], asked["relation"], strict=True)
    answers = pd.concat([model.predict(*pair, top=1) for pair in pairs], ignore_index=True)
    truth = set(hidden)
    triples = zip(answers["head"], answers["relation"], answers["tail"], strict=True)
    return model, answers.assign(was_hidden=[triple in truth for triple in triples])
