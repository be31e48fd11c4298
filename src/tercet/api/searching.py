"""Finding entities and relations by a part of their label or name."""

import numpy as np
import pandas as pd

from tercet.api.knowledge import Knowledge

_COLUMNS = ["kind", "label", "name", "facts", "example"]


def search_names(knowledge: Knowledge, text: str, top: int) -> pd.DataFrame:
    """Each comes with its number of facts and one of them, which tells namesakes apart."""
    names, facts, rows = knowledge.names, knowledge.facts.numpy(force=True), []
    searched = (names.entities, facts[:, ::2]), (names.relations, facts[:, 1:2])
    for vocabulary, places in searched:
        found = vocabulary.search(text)[:top]
        numbers, columns = np.isin(places, found).nonzero()
        for number in found.tolist():
            own = np.unique(numbers[places[numbers, columns] == number])
            parts = zip(names.by_column, facts[own[:1]].T, strict=True)
            example = " ".join(name for v, ids in parts for name in v.names_of(ids).to_pylist())
            name = vocabulary.shown[number].as_py()
            rows.append((vocabulary.kind, vocabulary[number], name, len(own), example))
    rows.sort(key=lambda row: min(len(row[1]), len(row[2])))
    return pd.DataFrame(rows[:top], columns=_COLUMNS)
