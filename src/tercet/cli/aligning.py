"""`tercet align`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tercet
from tercet.cli.options import Device, Json, TableFile, Values, reads_files
from tercet.cli.output import notice, print_frame, print_json, print_table, report_written

_ROWS_SHOWN = 20
_PARTS = {"held_out": "held-out pairs", "test": "test pairs"}


@reads_files
def align(
    left: Annotated[Path, Argument(metavar="DATA", help="A file or a folder of facts.")],
    right: Annotated[
        Path | None,
        Argument(
            metavar="[OTHER]", help="A second graph. Without it, find duplicates in the first."
        ),
    ] = None,
    pairs: Annotated[
        Path | None,
        Option("--pairs", "--seeds", metavar="FILE", help="Some entities known to be the same."),
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="More pairs, only to measure on.")
    ] = None,
    holdout: Annotated[
        float | None, Option(help="Measure on this share of --pairs. The default is 0.1.")
    ] = None,
    spelling: Annotated[
        bool, Option("--spelling", help="Labels that are written alike count too.")
    ] = False,
    top: Annotated[
        int | None, Option(min=1, help="How many rows: 20 on the screen, and else all.")
    ] = None,
    output: TableFile = None,
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Find the entities that are the same in two graphs, or twice in one."""
    from tercet.api.exporting import check_table_path

    if output is not None:
        check_table_path(output)
    options: Values = reading | {
        "test": test,
        "holdout": holdout,
        "spelling": spelling,
        "seed": seed,
    }
    found = tercet.align(left, right, pairs, device=device, **options)
    run, rows = found.training, found.matches[:top]
    if output is not None:
        tercet.export(rows, output)
        report_written(len(rows), "matches", output, as_json=False)
    if as_json:
        print_json(run | {"matches": len(rows) if output else rows.to_dict("records")})
        return
    if figures := [{"": name} | run[part] for part, name in _PARTS.items() if part in run]:
        print_table(figures)
        print()
    if output is None:
        print_frame(rows[: top or _ROWS_SHOWN], as_json=False)
        if top is None and len(rows) > _ROWS_SHOWN:
            notice(f"These are the best of {len(rows):,}. To keep them all: -o matches.csv")
