"""Commands that use a trained model."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import tercet
from tercet.cli.options import (
    Columns,
    Device,
    Encoding,
    Explain,
    Header,
    Json,
    ModelFolder,
    Separator,
    Top,
)
from tercet.cli.output import print_frame, print_json, print_metrics, print_table


def evaluate(
    folder: ModelFolder,
    test: Annotated[
        Path, Argument(metavar="TEST", help="Facts the model has not seen, or a folder of splits.")
    ],
    by_relation: Annotated[bool, Option("--by-relation", help="Show each relation too.")] = False,
    device: Device = "auto",
    as_json: Json = False,
    columns: Columns = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Measure how well a model ranks test facts, beside a counting baseline."""
    model = tercet.load(folder, device=device)
    result = model.evaluate(
        test, columns=columns, header=header, separator=separator, encoding=encoding
    )
    if as_json:
        print_json(result.to_dict())
        return
    print_metrics(result, "Test")
    for rows in (result.by_side, result.by_category, *([result.by_relation] * by_relation)):
        print()
        print_table(rows)
    print(f"\n{result.protocol}")


def predict(
    folder: ModelFolder,
    head: Annotated[str | None, Option(help="The entity that the fact starts from.")] = None,
    relation: Annotated[str | None, Option(help="The relation.")] = None,
    tail: Annotated[str | None, Option(help="The entity that the fact leads to.")] = None,
    top: Top = 10,
    include_known: Annotated[bool, Option("--include-known", help="List known facts too.")] = False,
    explain: Explain = False,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Suggest new facts. Give two of head, relation and tail; the third is predicted."""
    model = tercet.load(folder, device=device)
    found = model.predict(head, relation, tail, top, include_known=include_known, explain=explain)
    print_frame(found, as_json)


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
    device: Device = "auto",
    as_json: Json = False,
    columns: Columns = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Score each row of a file, in order. Higher is likelier."""
    scores = tercet.load(folder, device=device).score(
        file,
        side,
        allow_unknown=allow_unknown,
        columns=columns,
        header=header,
        separator=separator,
        encoding=encoding,
    )
    print_frame(scores, as_json)


def similar(
    folder: ModelFolder,
    name: Annotated[str, Argument(metavar="NAME", help="An entity.")],
    top: Top = 10,
    as_json: Json = False,
) -> None:
    """List the entities that the model finds most like this one."""
    print_frame(tercet.load(folder, device="cpu").similar(name, top), as_json)
