"""Tables of results as files for other programs: CSV, Parquet and N-Triples."""

import csv
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from tercet.data.headers import ROLES
from tercet.errors import SettingError, import_extra
from tercet.storage.files import free_path, written_whole

DEFAULT_BASE = "urn:tercet:"

_FORMATS = (".csv", ".parquet", ".nt")
# What a spreadsheet would take for a formula, in a cell or after the separator of another locale.
_FORMULA = re.compile(r"(^\s*|[;\t\r\n]\s*)(?=[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def check_table_path(path: str | os.PathLike[str], *, replace: bool = False) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise SettingError(f"{path} must end in {', '.join(_FORMATS)}, which says the format.")
    free_path(path, replace=replace)


def export(
    rows: pd.DataFrame,
    path: str | os.PathLike[str],
    *,
    base: str = DEFAULT_BASE,
    replace: bool = False,
) -> None:
    """Write what `predict`, `score` or `discover` gave, as .csv, .parquet or .nt.

    In N-Triples, a label that is no IRI is put after `base`. A file that exists is an error,
    unless `replace` is set.
    """
    check_table_path(path, replace=replace)
    if "reasons" in rows:
        rows = rows.assign(reasons=[json.dumps(r, ensure_ascii=False) for r in rows["reasons"]])
    with written_whole(path, replace=replace) as draft:
        if draft.suffix.lower() == ".parquet":
            rows.to_parquet(draft, index=False)
        elif draft.suffix.lower() == ".nt":
            _write_triples(rows, draft, base)
        else:
            # Excel needs the byte order mark to read UTF-8.
            safe = rows.map(_inert)
            safe.to_csv(draft, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC)


def _inert(cell: Any) -> Any:
    is_text = isinstance(cell, str) and not _NUMBER.fullmatch(cell)
    return _FORMULA.sub(r"\1'", cell) if is_text else cell


def _write_triples(rows: pd.DataFrame, path: Path, base: str) -> None:
    oxigraph = import_extra("pyoxigraph", "rdf")

    def term(label: str, role: str) -> str:
        """The label itself where that is a term which may have this role."""
        written = label if label.startswith(("_:", '"')) else f"<{label}>"
        line = " ".join(written if role == other else "<a:a>" for other in ROLES) + " ."
        try:
            (quad,) = oxigraph.parse(line, oxigraph.RdfFormat.N_TRIPLES)
            if str(quad[ROLES.index(role)]) == written:
                return written
        except (SyntaxError, ValueError):
            pass
        try:
            return str(oxigraph.NamedNode(base + quote(label, safe="")))
        except ValueError:
            raise SettingError(f"base must start an IRI, as {DEFAULT_BASE} does.") from None

    if not set(ROLES) <= set(rows.columns):
        raise SettingError("N-Triples needs rows with a head, a relation and a tail.")
    terms = [
        rows[role].map({label: term(label, role) for label in rows[role].unique()})
        for role in ROLES
    ]
    notes = (
        [f" # probability {p:.4f}" for p in rows["probability"]]
        if "probability" in rows
        else [""] * len(rows)
    )
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(map("{} {} {} .{}\n".format, *terms, notes))
