"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_READING = "Reading files"

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A file of facts, or a folder with train, valid and test files.",
        readable=False,
    ),
]
ModelFolder = Annotated[Path, Argument(metavar="DIR", help="A folder written by tercet train.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value.")]
Top = Annotated[int, Option(help="How many rows to give.")]
OneRelation = Annotated[str | None, Option("--relation", help="Only this relation.")]
Explain = Annotated[bool, Option("--explain", help="Give the best reasons for each row.")]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N. auto takes CUDA when present.")]
Columns = Annotated[
    str | None,
    Option(
        metavar="H,R,T",
        help="The head, relation and tail columns: header names, or positions from 1.",
        rich_help_panel=_READING,
    ),
]
Header = Annotated[
    bool | None,
    Option(
        help="Whether the first row is a header, where that is unclear.", rich_help_panel=_READING
    ),
]
Separator = Annotated[
    str | None,
    Option(
        help="tab, comma, semicolon, pipe, space or one character. Usually found from the file.",
        rich_help_panel=_READING,
    ),
]
Encoding = Annotated[str, Option(help="The file's text encoding.", rich_help_panel=_READING)]
