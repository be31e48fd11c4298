"""`tercet nodes`: vectors and classes for the nodes of one graph."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from tercet.cli.options import (
    Device,
    Json,
    SetFile,
    TableFile,
    Top,
    Values,
    option_group,
    reads_files,
)
from tercet.cli.output import counts, give_rows, notice, print_json, report_written

if TYPE_CHECKING:
    import pandas as pd

app = Typer(no_args_is_help=True, help="Embed or classify the nodes of a graph.")

_Edges = Annotated[
    Path,
    Argument(
        metavar="EDGES", help="A file of edges or facts, or a folder with one.", readable=False
    ),
]
_Method = Annotated[
    str | None,
    Option(
        help="node2vec (the default), deepwalk, adjacency, multi-hop, or a network: gcn, sage..."
    ),
]
_Node = Annotated[str | None, Option(metavar="NAME", help="Only this node's.")]
_Indicators = Annotated[bool, Option(help="Without features, a network also knows nodes by name.")]
_NODES = (Path, "A list or a table of nodes, which may have no edge.")

_takes_files = option_group("files", None, features=FEATURES, nodes=_NODES)
_takes_sampler = option_group(
    "sampling",
    "The network (see docs/nodes.md)",
    sampler=(str, "full, neighbours, fastgcn or control-variates."),
    fanout=(int, "Neighbours that a sampler draws for each node."),
)
_takes_walks = option_group(
    "shallow",
    "Shallow methods",
    walks=(int, "Walks from each node."),
    length=(int, "Nodes in a walk."),
    window=(int, "How far apart in a walk two nodes still count as near."),
    negatives=(int, "Negatives for each pair."),
    p=(float, "node2vec: above 1, walks seldom step back."),
    q=(float, "node2vec: below 1, walks move away; above, they stay near."),
    hops=(int, "multi-hop: the longest walk that counts."),
)


@app.command()
@reads_files
@_takes_walks
@_takes_sampler
@takes_network
@_takes_files
def embed(
    edges: _Edges,
    output: VectorFile,
    method: _Method = None,
    directed: Directed = False,
    holdout: Annotated[
        float, Option(help="First run without this share of the edges, and give their AUC.")
    ] = 0,
    sets: SetFile = None,
    pool: Annotated[
        str | None, Option(help="For --sets: mean (the default), sum or virtual.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the network, to embed new nodes later.")
    ] = None,
    using: Annotated[
        Path | None, Option(metavar="DIR", help="Train nothing, and use this saved network.")
    ] = None,
    indicators: _Indicators = True,
    replace: Replace = False,
    device: Device = "auto",
    as_json: Json = False,
    *,
    files: Values,
    network: Values,
    sampling: Values,
    shallow: Values,
    reading: Values,
) -> None:
    """Write a vector for each node, learned without labels."""
    from tercet.api.networks.choices import is_shallow
    from tercet.api.vectors import check_vector_path

    check_vector_path(output, None, replace)
    options = network | sampling | shallow
    if using is not None:
        if options or method or directed or holdout or save or not indicators:
            raise tercet.SettingError(
                "--using trains nothing, so leave out the options of training."
            )
        vectors = load_for("nodes", using, device).vectors(edges, sets, pool, files | reading)
        vectors.write(output, None, replace)
        report_written(len(vectors.values), "vectors", output, as_json)
        return
    if save is not None and is_shallow(method, files.get("features")):
        raise tercet.SettingError(
            "A shallow method has no network to save. Use --method sage, or another."
        )
    options |= {"directed": directed, "indicators": indicators, "sets": sets, "pool": pool}
    with reserved(save):
        found = tercet.embed_nodes(
            edges,
            method,
            holdout=holdout,
            device=device,
            progress=True,
            **options,
            **files,
            **reading,
        )
        if save and found.model:
            found.model.save(save)
    found.export(output, replace=replace)
    _report_embedding(found.training)
    report_written(found.training["vectors"], "vectors", output, as_json=False)
    if as_json:
        print_json(found.training)


@app.command()
@reads_files
@_takes_walks
@_takes_sampler
@takes_network
@_takes_files
def links(
    edges: _Edges,
    method: _Method = None,
    node: _Node = None,
    top: Top = 20,
    directed: Directed = False,
    holdout: Annotated[
        float, Option(help="The share of the edges that measure the AUC, or 0.")
    ] = 0.1,
    output: TableFile = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    files: Values,
    network: Values,
    sampling: Values,
    shallow: Values,
    reading: Values,
) -> None:
    """List the likeliest missing edges, by the nodes' vectors."""
    options: Values = (
        files | network | sampling | shallow | reading | {"directed": directed, "holdout": holdout}
    )

    def find() -> "pd.DataFrame":
        found = tercet.embed_nodes(edges, method, device=device, progress=True, **options)
        _report_embedding(found.training)
        return found.missing_edges(top, node)

    give_rows(find, output, as_json)


def _report_embedding(run: Values) -> None:
    notice(
        f"Trained {run['method']} on {run['nodes']:,} nodes and {run['edges']:,} edges "
        f"in {run['seconds']:.1f} s"
    )
    if run["dropped"]:
        notice(f"Rows dropped: {counts(run['dropped'])}")
    if "auc" in run:
        notice(
            f"AUC on {run['held_out']:,} held-out edges: {run['auc']:.3f} "
            f"(by degrees alone: {run['baseline_auc']:.3f})"
        )


@app.command()
@reads_files
@_takes_walks
@_takes_sampler
@takes_network
@option_group("files", None, labels=LABELS, split=SPLIT, features=FEATURES, nodes=_NODES)
def classify(
    data: Annotated[
        Path,
        Argument(
            metavar="DIR",
            help="A folder with edges, labels, features and split files; or the edges alone.",
        ),
    ],
    model: Annotated[
        str | None,
        Option(help="gcn, sage, gat, rgcn, node2vec and more. Without it, a few are compared."),
    ] = None,
    output: SavedIn = None,
    directed: Directed = False,
    test_share: Annotated[
        float | None, Option(help="Without a split, test on this share. The default is 0.2.")
    ] = None,
    indicators: _Indicators = True,
    device: Device = "auto",
    as_json: Json = False,
    *,
    files: Values,
    network: Values,
    sampling: Values,
    shallow: Values,
    reading: Values,
) -> None:
    """Learn the classes of nodes, or of a knowledge graph's entities."""
    options: Values = files | network | sampling | shallow | reading
    options |= {"directed": directed, "indicators": indicators, "test_share": test_share}
    with reserved(output):
        trained = tercet.classify_nodes(data, model, device=device, progress=True, **options)
        report_classifier(trained, output, as_json)


@app.command()
@reads_files
@_takes_files
def predict(
    folder: NetworkFolder,
    edges: _Edges,
    node: _Node = None,
    attention: Annotated[
        bool, Option("--attention", help="For gat and rgat: each neighbour's weight.")
    ] = False,
    output: TableFile = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    files: Values,
    reading: Values,
) -> None:
    """Label the nodes of any graph with a saved model."""
    model = load_for("nodes", folder, device)
    ask = model.attention if attention else model.predict
    give_rows(lambda: ask(edges, node=node, **files, **reading), output, as_json)
