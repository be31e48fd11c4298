"""A reviewer's verdicts on triples, in a SQLite file that is made with the first of them."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tercet.errors import DataError

DECISIONS = "review.sqlite3"

Triple = tuple[str, str, str]

_TABLE = """CREATE TABLE IF NOT EXISTS decisions (
    head TEXT, relation TEXT, tail TEXT, is_true INTEGER, PRIMARY KEY (head, relation, tail))"""


class Decisions:
    def __init__(self, path: Path) -> None:
        self._path = path

    def all(self) -> dict[Triple, bool]:
        """In the order in which they were made."""
        if not self._path.exists():
            return {}
        with self._opened() as store:
            rows = store.execute("SELECT * FROM decisions ORDER BY rowid").fetchall()
        return {(head, relation, tail): bool(is_true) for head, relation, tail, is_true in rows}

    def record(self, triple: Triple, is_true: bool | None) -> None:
        """None takes a decision back."""
        with self._opened() as store:
            store.execute("DELETE FROM decisions WHERE (head, relation, tail) = (?, ?, ?)", triple)
            if is_true is not None:
                store.execute("INSERT INTO decisions VALUES (?, ?, ?, ?)", (*triple, is_true))

    def as_json_lines(self) -> str:
        """Labelled rows. CSV would have to alter a label that looks like a formula."""
        rows = (
            {"head": head, "relation": relation, "tail": tail, "label": is_true}
            for (head, relation, tail), is_true in self.all().items()
        )
        return "".join(json.dumps(row) + "\n" for row in rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path)) as store, store:
                store.execute(_TABLE)
                yield store
        except sqlite3.Error as fault:
            raise DataError(
                f"Decisions cannot be kept in {self._path}: {fault}. Give another file with "
                "--decisions."
            ) from None
