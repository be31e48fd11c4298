"""Options and printing that the commands for nodes and for graphs share."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tercet
from tercet.cli.options import Values, option_group
from tercet.cli.output import counts, notice, print_json, print_table

NetworkFolder = Annotated[Path, Argument(metavar="MODEL", help="The folder of a saved network.")]
SavedIn = Annotated[
    Path | None, Option("--output", "-o", metavar="DIR", help="Save the model here.")
]
VectorFile = Annotated[
    Path,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help=".txt (word2vec), .parquet, .npz, or a folder for TensorBoard.",
    ),
]
Replace = Annotated[bool, Option("--replace", help="Write over an existing file.")]
Directed = Annotated[bool, Option("--directed", help="An edge leads one way only.")]

FEATURES = (Path, "A table of the nodes' numbers, categories or text.")
LABELS = (Path, "Rows of an item and its class. Repeat an item that has several.")
SPLIT = (Path, "Rows of an item and train, valid or test.")

takes_network = option_group(
    "network",
    "The network (see docs/nodes.md)",
    dim=(int, "Numbers in a hidden state, or in a vector."),
    layers=(int, "How many layers, or steps of gated and geniepath."),
    heads=(int, "Attention heads of gat and rgat."),
    epochs=(int, "Run exactly this many."),
    patience=(int, "Epochs without a gain before stopping."),
    dropout=(float, "The share of inputs left out in training."),
    learning_rate=(float, "The learning rate."),
    weight_decay=(float, "The weight of the L2 penalty."),
    batch_size=(int, "Items in a step, for graphs or with a sampler."),
    seed=(int, "The same seed gives the same result. The default is 0."),
)


def reserved(folder: Path | None) -> AbstractContextManager[None]:
    """Check a model's folder before any work is spent."""
    from tercet.storage.runs import claimed

    return claimed(folder.expanduser()) if folder else nullcontext()


def load_for(group: str, folder: Path, device: str) -> "tercet.NetworkModel":
    model = tercet.load_network(folder, device=device)
    if (own := "graphs" if model.task == "graphs" else "nodes") != group:
        raise tercet.ModelFolderError(f"{folder} is a model of {own}. Use it with tercet {own}.")
    return model


def report_classifier(model: "tercet.NetworkModel", output: Path | None, as_json: bool) -> None:
    run = model.training
    if output is not None:
        model.save(output)
    if as_json:
        print_json(run)
    else:
        _print_classifier(run, model.task)
    if output is not None:
        notice(
            f"Saved in {output}. To label {model.task}: tercet {model.task} predict {output} DATA"
        )


def _print_classifier(run: Values, items: str) -> None:
    names = ["micro_f1", "macro_f1"] if run["multi_label"] else ["accuracy", "macro_f1"]
    print(
        f"{run[items]:,} {items}, {run['edges']:,} edges, "
        f"{run['classes']:,} classes; {run['seconds']:.1f} s"
    )
    if run["dropped"]:
        print(f"Rows dropped: {counts(run['dropped'])}")
    if run["valid"]:
        print(f"\nValidation: {run['valid']:,} {items}")
        print_table(
            [
                {"model": row["model"], **{name: row[f"valid_{name}"] for name in names}}
                | {"best epoch": row["best_epoch"], "chosen": row["model"] == run["model"]}
                for row in run["candidates"]
            ]
        )
    if not run["test"]:
        return
    folds = f", in {len(run['folds'])} folds" if run.get("folds") else ""
    print(f"\nTest: {run['test']:,} {items}{folds}")
    is_mixed = any(fold["model"] != run["model"] for fold in run.get("folds", ()))
    rows = {
        "each fold's choice" if is_mixed else run["model"]: "test",
        "the commonest class": "test_baseline",
    }
    print_table(
        [{"": row} | {n: run[f"{prefix}_{n}"] for n in names} for row, prefix in rows.items()]
    )
