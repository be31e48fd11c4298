"""Printing results for people and for programs."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from tercet.api.results import rows_of
from tercet.pages.cells import cell_text, heading_of

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, Any]

# Labels come from files, and must not be able to drive the terminal.
_CONTROL = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}
_WIDEST_PADDING = 120


def harmless(text: str) -> str:
    return text.translate(_CONTROL)


def notice(text: str) -> None:
    print(harmless(text), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def give_rows(find: Callable[[], "pd.DataFrame"], output: Path | None, as_json: bool) -> None:
    """Print them, or write them to a file whose name is checked first."""
    if output is None:
        print_frame(find(), as_json)
        return
    from tercet.api.exporting import check_table_path, export

    check_table_path(output)
    export(rows := find(), output)
    report_written(len(rows), "rows", output, as_json)


def report_written(count: int, things: str, output: Path, as_json: bool) -> None:
    notice(f"Wrote {count:,} {things} to {output}")
    if as_json:
        print_json({things: count})


def print_frame(frame: "pd.DataFrame", as_json: bool) -> None:
    rows = rows_of(frame)
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows)
    else:
        notice("There is nothing to list.")


def print_table(rows: Sequence[Row]) -> None:
    """Aligned columns, never cut or wrapped, so that a label can be copied whole."""
    columns = []
    for name in _shown_columns(rows[0]):
        cells = [heading_of(name), *(harmless(cell_text(name, row.get(name))) for row in rows)]
        width = min(max(map(cell_len, cells)), _WIDEST_PADDING)
        is_number = any(type(row.get(name)) in (int, float) for row in rows)
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        pairs = zip(gaps, cells, strict=True) if is_number else zip(cells, gaps, strict=True)
        columns.append([left + right for left, right in pairs])
    for line, row in zip(zip(*columns, strict=True), [{}, *rows], strict=True):
        print("  ".join(line).rstrip())
        print_reasons(row.get("reasons", []), indent="    ")


def _shown_columns(row: Row) -> list[str]:
    """A display name stands before its label."""
    names = ["query", *(shown for name in row for shown in (f"{name}_name", name))]
    hidden = ("reasons", "rule") if "named_rule" in row else ("reasons",)
    return [name for name in dict.fromkeys(names) if name in row and name not in hidden]


def print_reasons(reasons: Sequence[Mapping[Any, Any]], indent: str = "") -> None:
    for reason in reasons:
        counts = f"{reason['support']:,} of {reason['cases']:,}"
        rule, facts = (reason.get(f"named_{part}", reason[part]) for part in ("rule", "facts"))
        lines = [f"{reason['confidence']:.2f}  {rule}  ({counts})"]
        lines += [f"      {head}  {relation}  {tail}" for head, relation, tail in facts]
        print("\n".join(indent + harmless(line) for line in lines))


def print_metrics(evaluation: Row, title: str) -> None:
    baseline, unseen = evaluation["baseline"], evaluation["unseen"]
    rows = [{"": "model"} | {name: evaluation[name] for name in baseline}]
    if unseen and evaluation["without_unseen"]:
        rows.append({"": "model, without unseen"} | evaluation["without_unseen"])
    if relations := evaluation.get("relation_prediction"):
        rows.append({"": "model, predicting relations"} | relations)
    print(f"{title}: {evaluation['facts']:,} facts")
    print_table([*rows, {"": "counting baseline"} | baseline])
    if reranked := evaluation.get("reranked"):
        recall = evaluation["retriever_recall"]
        print(f"Only a retriever's best {reranked:,} were reranked. Its recall: {recall:.3f}")
    if unseen:
        print(f"Facts with a name that the model lacks, counted as misses: {unseen:,}")
    if outside := evaluation.get("outside"):
        print(f"Answers that were not among the candidates, counted as misses: {outside:,}")
    if overlap := evaluation["overlap"]:
        print(f"Facts that the model was given, which flatter these figures: {overlap:,}")
    if evaluation["dropped"]:
        print(f"Rows dropped: {counts(evaluation['dropped'])}")


def counts(by_reason: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in by_reason.items()) or "none"
