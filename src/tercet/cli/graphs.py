"""`tercet graphs`: classes and vectors for whole graphs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import tercet
from tercet.cli.network_options import (
    FEATURES,
    LABELS,
    SPLIT,
    Directed,
    NetworkFolder,
    Replace,
    SavedIn,
    VectorFile,
    load_for,
    report_classifier,
    reserved,
    takes_network,
)
from tercet.cli.options import Device, Json, TableFile, Values, option_group, reads_files
from tercet.cli.output import give_rows, report_written

app = Typer(no_args_is_help=True, help="Classify or embed whole graphs, such as molecules.")

_Collection = Annotated[
    Path, Argument(metavar="DIR", help="A folder in the TU format, or with edges and graphs files.")
]
_GRAPHS = (Path, "Rows of a node and its graph.")
_takes_files = option_group("files", None, features=FEATURES, graphs=_GRAPHS)


@app.command()
@reads_files
@takes_network
@option_group("files", None, labels=LABELS, split=SPLIT, features=FEATURES, graphs=_GRAPHS)
def classify(
    data: _Collection,
    model: Annotated[
        str | None,
        Option(help="gcn, sage, gat, gated, rgcn and more. Without it, a few are compared."),
    ] = None,
    pool: Annotated[str | None, Option(help="sum (the default), mean or virtual.")] = None,
    folds: Annotated[
        int | None, Option(help="Without a split, test in so many folds: 10, or 1 for no test.")
    ] = None,
    output: SavedIn = None,
    directed: Directed = False,
    device: Device = "auto",
    as_json: Json = False,
    *,
    files: Values,
    network: Values,
    reading: Values,
) -> None:
    """Learn the classes of graphs."""
    options: Values = (
        files | network | reading | {"pool": pool, "folds": folds, "directed": directed}
    )
    with reserved(output):
        trained = tercet.classify_graphs(data, model, device=device, progress=True, **options)
        report_classifier(trained, output, as_json)


@app.command()
@reads_files
@_takes_files
def predict(
    folder: NetworkFolder,
    data: _Collection,
    output: TableFile = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    files: Values,
    reading: Values,
) -> None:
    """Label graphs with a saved model."""
    model = load_for("graphs", folder, device)
    give_rows(lambda: model.predict(data, **files, **reading), output, as_json)


@app.command()
@reads_files
@_takes_files
def embed(
    folder: NetworkFolder,
    data: _Collection,
    output: VectorFile,
    replace: Replace = False,
    device: Device = "auto",
    as_json: Json = False,
    *,
    files: Values,
    reading: Values,
) -> None:
    """Write a saved model's vector for each graph."""
    vectors = load_for("graphs", folder, device).vectors(data, None, None, files | reading)
    vectors.write(output, None, replace)
    report_written(len(vectors.values), "vectors", output, as_json)
