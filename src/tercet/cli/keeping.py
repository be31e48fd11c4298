"""Commands that keep a model up to date, and take things out of it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tercet
from tercet.cli.options import (
    DescriptionFile,
    Device,
    Json,
    ModelFolder,
    NameFiles,
    NewFolder,
    OneRelation,
    SetFile,
    TypeFile,
    Values,
    reads_files,
)
from tercet.cli.output import counts, notice, print_json, print_table, report_written

_STAGES = {"valid_before": "before", "valid_after": "after", "valid_new": "the new valid file"}


@reads_files
def update(
    folder: ModelFolder,
    output: NewFolder,
    new: Annotated[
        Path | None, Argument(metavar="[NEW]", help="Facts to add: a file or a folder of splits.")
    ] = None,
    retract: Annotated[Path | None, Option(metavar="FILE", help="Facts to take back.")] = None,
    retract_entity: Annotated[
        list[str] | None, Option(metavar="NAME", help="Take back all its facts. Can be repeated.")
    ] = None,
    retract_relation: Annotated[
        list[str] | None, Option(metavar="NAME", help="Take back all its facts. Can be repeated.")
    ] = None,
    names: NameFiles = None,
    descriptions: DescriptionFile = None,
    types: TypeFile = None,
    freeze: Annotated[bool, Option("--freeze", help="Leave every old vector as it is.")] = False,
    new_graph: Annotated[
        bool, Option("--new-graph", help="NEW replaces the graph, and the rules carry over.")
    ] = False,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Add or retract facts, entities and relations without training again."""
    from tercet.storage.runs import claimed

    with claimed(output := output.expanduser()):
        model = tercet.load(folder, device=device).update(
            new,
            retract,
            retract_entities=retract_entity or (),
            retract_relations=retract_relation or (),
            names=names or None,
            descriptions=descriptions,
            types=types,
            freeze=freeze,
            new_graph=new_graph,
            progress=True,
            **reading,
        )
        model.save(output)
    report = model.training["updates"][-1]
    if as_json:
        print_json(report)
    else:
        _print_update(report)
    notice(f"Saved in {output}")


def _print_update(report: Values) -> None:
    keys = "added", "already_known", "retracted", "new_entities", "new_relations", "seconds"
    print_table([{key.replace("_", " "): report[key] for key in keys}])
    if report["dropped"]:
        print(f"Rows dropped: {counts(report['dropped'])}")
    if rows := [{"validation": word} | report[key] for key, word in _STAGES.items() if report[key]]:
        print()
        print_table(rows)


def export(
    folder: ModelFolder,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="Vectors: .parquet, .npz, .txt, or a folder for TensorBoard. "
            "Predictions: .csv, .parquet or .nt.",
        ),
    ],
    format_: Annotated[
        str | None, Option("--format", help="For vectors: parquet, numpy, word2vec or projector.")
    ] = None,
    relations: Annotated[bool, Option("--relations", help="The relations' vectors.")] = False,
    sets: SetFile = None,
    pool: Annotated[str | None, Option(help="For --sets: mean (the default) or sum.")] = None,
    predictions: Annotated[
        bool, Option("--predictions", help="The likeliest missing facts, and no vectors.")
    ] = False,
    relation: OneRelation = None,
    top: Annotated[int | None, Option(help="How many predictions. The default is 1,000.")] = None,
    base: Annotated[
        str | None, Option(metavar="IRI", help="In N-Triples, put this before plain labels.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Write over an existing file.")] = False,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Write named vectors, or predictions, for other programs."""
    from tercet.api.exporting import DEFAULT_BASE, check_table_path

    predictions |= format_ is None and output.suffix.lower() in (".csv", ".nt")
    is_for_vectors = relations or format_ or sets or pool
    if is_for_vectors if predictions else (relation, top, base) != (None, None, None):
        raise tercet.SettingError(
            "--relations, --sets and --format are for vectors; --relation, --top and --base go "
            "with --predictions. Predictions are what .csv and .nt files hold."
        )
    model = tercet.load(folder, device=device)
    if not predictions:
        count = model.export_vectors(
            output, format_, relations=relations, sets=sets, pool=pool, replace=replace
        )
        report_written(count, "vectors", output, as_json)
        return
    check_table_path(output, replace=replace)
    rows = model.discover(relation, 1000 if top is None else top)
    tercet.export(rows, output, base=base or DEFAULT_BASE, replace=replace)
    report_written(len(rows), "predictions", output, as_json)
