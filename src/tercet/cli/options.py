"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Command = Callable[..., None]
Values = dict[str, Any]

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A file of facts, a folder with train, valid and test files, or dataset:NAME.",
        readable=False,
    ),
]
ModelFolder = Annotated[Path, Argument(metavar="DIR", help="A folder written by tercet train.")]
NewFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The model's folder.")]
TableFile = Annotated[
    Path | None,
    Option(
        "--output", "-o", metavar="FILE", help="Write the rows to a .csv, .parquet or .nt file."
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Top = Annotated[int, Option(help="How many rows to give.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Predict = Annotated[bool, Option(help="Offer a marked prediction where the graph lacks a fact.")]
OneRelation = Annotated[str | None, Option("--relation", help="Only this relation.")]
Explain = Annotated[bool, Option("--explain", help="Give the best reasons for each row.")]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N. auto takes CUDA when present.")]
NameFiles = Annotated[
    list[Path] | None,
    Option("--names", metavar="FILE", help="Labels and their display names. Can be repeated."),
]
DescriptionFile = Annotated[
    Path | None,
    Option("--descriptions", metavar="FILE", help="Entities and their descriptions."),
]
TypeFile = Annotated[
    Path | None, Option("--types", metavar="FILE", help="Entities and their types.")
]
SetFile = Annotated[
    Path | None,
    Option("--sets", metavar="FILE", help="Rows of a member and its set: a vector for each set."),
]
Candidates = Annotated[
    Path | None, Option(metavar="FILE", help="Only these may answer: one on each line.")
]
Typed = Annotated[
    bool, Option("--typed", help="Only entities of a type that suits the relation may answer.")
]


def option_group(
    name: str, panel: str | None, **options: tuple[Any, str]
) -> Callable[[Command], Command]:
    """A decorator that gives a command these options, each a type and its help.

    Those that the user has set arrive together, in the command's parameter `name`.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            values = {key: given.pop(key) for key in options}
            command(**given, **{name: {k: v for k, v in values.items() if v not in (None, [])}})

        signature = inspect.signature(command)
        parameters = [p for p in signature.parameters.values() if p.name != name]
        for key, (kind, text) in options.items():
            annotation = Annotated[kind | None, Option(help=text, rich_help_panel=panel)]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(
                    key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
                )
            )
        with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_options

    return decorate


_OF_ANY_TABLE: Values = {
    "separator": (str, "tab, comma, semicolon, pipe, space or one character. Usually found."),
    "encoding": (str, "The text encoding, such as cp1252 or utf-16, if it is not UTF-8."),
    "sheet": (str, "The sheet of a workbook that has several."),
}
reads_rows = option_group("reading", "Reading files", **_OF_ANY_TABLE)
reads_files = option_group(
    "reading",
    "Reading files",
    columns=(str, "The head, relation and tail columns: header names, or positions from 1."),
    header=(bool, "Whether the first row is a header, where that is unclear."),
    weight=(str, "The column of weights, if its header is not weight; or none."),
    literals=(bool, "Keep RDF literals, as entities."),
    **_OF_ANY_TABLE,
)
