"""Commands that use a trained model."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import tercet
from tercet.cli.options import (
    Candidates,
    Device,
    Explain,
    Json,
    ModelFolder,
    TableFile,
    Top,
    Typed,
    Values,
    reads_files,
)
from tercet.cli.output import give_rows, print_frame, print_json, print_metrics, print_table


@reads_files
def evaluate(
    folder: ModelFolder,
    test: Annotated[
        Path, Argument(metavar="TEST", help="Facts the model has not seen, or a folder of splits.")
    ],
    by_relation: Annotated[bool, Option("--by-relation", help="Show each relation too.")] = False,
    candidates: Candidates = None,
    typed: Typed = False,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Measure how well a model ranks test facts, beside a counting baseline."""
    model = tercet.load(folder, device=device)
    result = model.evaluate(test, candidates=candidates, typed=typed, **reading)
    if as_json:
        print_json(result.to_dict())
        return
    print_metrics(result, "Test")
    for rows in (result.by_side, result.by_category, *([result.by_relation] * by_relation)):
        print()
        print_table(rows)
    print(f"\n{result.protocol}")


@reads_files
def predict(
    folder: ModelFolder,
    head: Annotated[str | None, Option(help="The entity that the fact starts from.")] = None,
    relation: Annotated[str | None, Option(help="The relation.")] = None,
    tail: Annotated[str | None, Option(help="The entity that the fact leads to.")] = None,
    description: Annotated[
        str | None, Option(metavar="TEXT", help="The head or tail is new, and this describes it.")
    ] = None,
    queries: Annotated[
        Path | None, Option(metavar="FILE", help="Many questions: rows with one cell blank or ?.")
    ] = None,
    top: Top = 10,
    candidates: Candidates = None,
    candidate: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this may answer. Can be repeated.")
    ] = None,
    type_: Annotated[str | None, Option("--type", help="Only this type may answer.")] = None,
    typed: Typed = False,
    include_known: Annotated[bool, Option("--include-known", help="List known facts too.")] = False,
    explain: Explain = False,
    output: TableFile = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Suggest new facts. Give two of head, relation and tail; the third is predicted."""
    if queries is not None and (head, relation, tail) != (None, None, None):
        raise tercet.SettingError("Give --queries, or two of --head, --relation and --tail.")
    if queries is not None and description is not None:
        raise tercet.SettingError("For many new entities, use tercet update --descriptions first.")
    if candidates and candidate:
        raise tercet.SettingError("Give --candidates or --candidate, not both.")
    if queries is None and (idle := reading.keys() - {"encoding"}):
        raise tercet.SettingError(f"--{min(idle)} has no effect without --queries.")
    model = tercet.load(folder, device=device)
    options: Values = {"candidates": candidates or candidate or None, "type": type_, "typed": typed}
    options |= {"top": top, "include_known": include_known, "explain": explain}
    if queries is None:
        find = partial(
            model.predict, head, relation, tail, description=description, **options, **reading
        )
    else:
        find = partial(model.predict_many, queries, **options, **reading)
    give_rows(find, output, as_json)


@reads_files
def score(
    folder: ModelFolder,
    file: Annotated[Path, Argument(metavar="FILE", help="The triples to score.")],
    side: Annotated[
        Literal["head", "tail"] | None,
        Option(help="Score as an answer on this side. Without it, the mean of both."),
    ] = None,
    allow_unknown: Annotated[
        bool, Option("--allow-unknown", help="Mark rows with unknown names instead of stopping.")
    ] = False,
    output: TableFile = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Score each row of a file, in order. Higher is likelier."""
    model = tercet.load(folder, device=device)
    give_rows(
        lambda: model.score(file, side, allow_unknown=allow_unknown, **reading), output, as_json
    )


def similar(
    folder: ModelFolder,
    name: Annotated[str, Argument(metavar="NAME", help="An entity.")],
    top: Top = 10,
    as_json: Json = False,
) -> None:
    """List the entities that the model finds most like this one."""
    print_frame(tercet.load(folder, device="cpu").similar(name, top), as_json)


def search(
    folder: ModelFolder,
    text: Annotated[str, Argument(metavar="TEXT", help="Words of a label or a name.")],
    top: Top = 10,
    as_json: Json = False,
) -> None:
    """Find entities and relations by a part of their label or name."""
    print_frame(tercet.load(folder, device="cpu").search(text, top), as_json)
