"""Commands that look at facts, and part them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import tercet
from tercet.cli.options import Data, Json, Values, reads_files
from tercet.cli.output import counts, harmless, notice, print_json, print_table

_ROWS_SHOWN = 10
_EXAMPLES_SHOWN = 3


@reads_files
def inspect(data: Data, as_json: Json = False, *, reading: Values) -> None:
    """Count the facts in a file, account for every row, and look for flaws and leaks."""
    summary = tercet.inspect(data, **reading)
    if as_json:
        print_json(summary)
        return
    parts = {"train": summary, **summary["splits"]}
    print_table(
        [
            ({"split": name} if len(parts) > 1 else {})
            | {key: part[key] for key in ("facts", "entities", "relations")}
            | ({"unseen": part.get("unseen")} if len(parts) > 1 else {})
            | {"rows read": part["rows_read"], "dropped": counts(part["dropped"])}
            for name, part in parts.items()
        ]
    )
    _print_findings(summary)
    sizes = summary["facts_by_relation"].items()
    _print_some("Relations", [{"relation": name, "facts": size} for name, size in sizes])
    _print_some("Symmetric relations, with the share of facts mirrored", summary["symmetric"])
    _print_some("Inverse relations, with the share of facts reversed", summary["inverse"])
    leaks = [
        {"split": name} | {kind.replace("_", " "): n for kind, n in part["leakage"].items()}
        for name, part in summary["splits"].items()
    ]
    _print_some("Leakage: facts that another split gives away", leaks[::-1])


def _print_findings(summary: Values) -> None:
    lines = []
    if degree := summary["degree"]:
        hubs = ", ".join(f"{label} ({count:,})" for label, count in degree["hubs"].items())
        lines += [
            "Facts for each entity: least {min:,}, median {median:g}, mean {mean:.1f}, most "
            "{max:,}; entities with only one: {once:,}".format(**degree),
            f"Hubs: {hubs}",
        ]
    if summary["self_loops"]:
        lines.append(f"Facts from an entity to itself: {summary['self_loops']:,}")
    if summary["weighted"]:
        lines.append("The facts have weights.")
    for title, key, count, joint in (
        ("Duplicate rows", "duplicates", "rows", " "),
        ("Groups of near-twin labels, which count as different", "near_twins", "groups", " | "),
    ):
        if examples := summary[key]["examples"][:_EXAMPLES_SHOWN]:
            lines.append(f"{title}: {summary[key][count]:,}, such as")
            lines += [f"  {joint.join(example)}" for example in examples]
    print("", *map(harmless, lines), sep="\n")


def _print_some(title: str, rows: Sequence[Any]) -> None:
    if rows:
        print(f"\n{title}")
        print_table(rows[:_ROWS_SHOWN])
    if len(rows) > _ROWS_SHOWN:
        print(f"and {len(rows) - _ROWS_SHOWN:,} more (--json lists all)")


@reads_files
def split(
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder.")],
    valid: Annotated[float, Option(help="The share for validation.")] = 0.1,
    test: Annotated[float, Option(help="The share for testing.")] = 0.1,
    relation: Annotated[str | None, Option(help="Hold out facts of this relation only.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same split.")] = 0,
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Part a file into train, valid and test. A fact and its mirror image stay together."""
    graph = tercet.split(
        data, output, valid=valid, test=test, relation=relation, seed=seed, **reading
    )
    parts = {"train": graph, "valid": graph.valid, "test": graph.test}
    sizes = {name: len(part or ()) for name, part in parts.items()}
    if as_json:
        print_json(sizes | {"dropped": graph.dropped})
    else:
        print_table([sizes | {"rows dropped": counts(graph.dropped)}])
    notice(f"Saved in {output}")
