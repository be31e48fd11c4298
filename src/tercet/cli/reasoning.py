"""Commands that give reasons, rules and verdicts, or search the whole graph."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tercet
from tercet.cli.options import (
    Device,
    Explain,
    Json,
    ModelFolder,
    OneRelation,
    TableFile,
    Top,
    Values,
    reads_files,
)
from tercet.cli.output import (
    give_rows,
    notice,
    print_frame,
    print_json,
    print_reasons,
    print_table,
    report_written,
)


def explain(
    folder: ModelFolder,
    head: Annotated[str, Argument(metavar="HEAD")],
    relation: Annotated[str, Argument(metavar="RELATION")],
    tail: Annotated[str, Argument(metavar="TAIL")],
    top: Top = 10,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Show the paths and analogies in the graph that speak for a triple."""
    reasons = tercet.load(folder, device=device).explain(head, relation, tail, top)
    if as_json:
        print_frame(reasons, as_json)
    elif reasons.empty:
        notice("No path or analogy in the graph speaks for this triple.")
    else:
        print_reasons(reasons.to_dict("records"))


def rules(
    folder: ModelFolder,
    relation: OneRelation = None,
    top: Annotated[int | None, Option(help="How many: 20, or all when written to a file.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write a new file that --rules can read."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List or export the path rules mined from the graph, the most confident first."""
    model = tercet.load(folder, device="cpu")
    if output is None:
        print_frame(model.rules(relation, 20 if top is None else top), as_json)
        return
    report_written(model.export_rules(output, relation, top), "rules", output, as_json)


def discover(
    folder: ModelFolder,
    relation: OneRelation = None,
    entity: Annotated[str | None, Option(help="Only facts about this entity.")] = None,
    top: Top = 20,
    explain: Explain = False,
    output: TableFile = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """List the facts likeliest to be missing from the whole graph."""
    model = tercet.load(folder, device=device)
    give_rows(
        lambda: model.discover(relation, top, entity=entity, explain=explain), output, as_json
    )


def audit(
    folder: ModelFolder,
    relation: OneRelation = None,
    top: Top = 20,
    output: TableFile = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """List the known facts likeliest to be wrong. It trains four quick models to judge them."""
    model = tercet.load(folder, device=device)
    give_rows(lambda: model.audit(relation, top, progress=True), output, as_json)


@reads_files
def classify(
    folder: ModelFolder,
    file: Annotated[
        Path, Argument(metavar="TRUE", help="Triples to judge: true ones, or with a label column.")
    ],
    negatives: Annotated[Path | None, Option(metavar="FALSE", help="False triples.")] = None,
    fit: Annotated[
        tuple[Path, Path] | None,
        Option(
            metavar="TRUE FALSE", help="Fit the thresholds on these. Give a labelled file twice."
        ),
    ] = None,
    rows: Annotated[bool, Option("--rows", help="Give each verdict, not the figures.")] = False,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Judge triples true or false, and measure the verdicts where the truth is given."""
    true, false = fit or (None, None)
    model = tercet.load(folder, device=device)
    result = model.classify(file, negatives, fit=true, fit_negatives=false, **reading)
    if rows or result.accuracy is None:
        print_frame(result.rows, as_json)
    elif as_json:
        print_json(result.to_dict())
    else:
        print_table(
            [{k: result[k] for k in ("triples", "accuracy", "f1", "auc", "calibration_error")}]
        )
    notice(
        "Thresholds fitted on {true:,} true and {false:,} false triples ({negatives}).".format(
            **result.fitted_on
        )
    )
    if result.unseen:
        notice(f"Triples with a name that the model lacks, judged false: {result.unseen:,}")
    if result.overlap:
        notice(f"Triples that the model was given as facts: {result.overlap:,}")
