"""Commands that train models."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

import tercet
from tercet.cli.options import Columns, Data, Device, Encoding, Header, Json, Separator
from tercet.cli.output import counts, notice, print_frame, print_json, print_metrics


def _advanced(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Advanced (see docs/training.md)")


def train(
    context: Context,
    data: Data,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The model's folder.")],
    effort: Annotated[
        str, Option(help="quick, standard or high: time against accuracy.")
    ] = "standard",
    model: Annotated[str | None, Option(help="A name from tercet models.")] = None,
    dim: Annotated[int | None, Option(help="Real numbers in an entity's vector.")] = None,
    epochs: Annotated[int | None, Option(help="Run exactly this many, with no stopping.")] = None,
    negatives: Annotated[int | None, Option(help="Rivals for each query.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    holdout: Annotated[
        float | None, Option(help="The share of one file's facts kept for validation.")
    ] = None,
    device: Device = "auto",
    as_json: Json = False,
    columns: Columns = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = "utf-8",
    rules: Annotated[Path | None, _advanced("Your own rules, for plogicnet.")] = None,
    sampling: Annotated[str | None, _advanced("Negatives: shared, own or all.")] = None,
    corrupt: Annotated[
        str | None, _advanced("For own negatives: uniform, bernoulli, head, tail, relation or any.")
    ] = None,
    skip_known: Annotated[bool | None, _advanced("Never use a training fact as negative.")] = None,
    loss: Annotated[str | None, _advanced("softmax, margin, logistic or adversarial.")] = None,
    margin: Annotated[float | None, _advanced("The margin, or the logistic offset.")] = None,
    scale: Annotated[float | None, _advanced("Multiplies scores in the loss.")] = None,
    temperature: Annotated[float | None, _advanced("Sharpens the adversarial weights.")] = None,
    penalty: Annotated[str | None, _advanced("none, n3, dura or l2.")] = None,
    penalty_weight: Annotated[float | None, _advanced("The penalty's weight.")] = None,
    reciprocal: Annotated[bool | None, _advanced("Learn each relation's inverse apart.")] = None,
    relation_loss: Annotated[float | None, _advanced("Weight of predicting relations.")] = None,
    optimiser: Annotated[str | None, _advanced("adagrad, row-adagrad, adam or sgd.")] = None,
    learning_rate: Annotated[float | None, _advanced("The entities' learning rate.")] = None,
    relation_rate: Annotated[float | None, _advanced("The relations' rate, as a multiple.")] = None,
    decay: Annotated[bool | None, _advanced("Lower the rate linearly to zero.")] = None,
    batch_size: Annotated[int | None, _advanced("Facts in a step.")] = None,
    run_length: Annotated[int | None, _advanced("Batch facts in runs of one relation.")] = None,
    patience: Annotated[int | None, _advanced("Checks without a gain before stopping.")] = None,
) -> None:
    """Train a model on your facts. Options left out follow from the model and the graph."""
    from tercet.storage.folder import check_destination

    check_destination(output.expanduser())
    own = ("data", "output", "as_json")
    options = {k: v for k, v in context.params.items() if k not in own and v is not None}
    trained = tercet.train(data, progress=True, **options)
    trained.save(output)
    if as_json:
        print_json({"model": trained.name, "settings": trained.settings, **trained.training})
        return
    _print_run(trained)
    notice(f"Saved in {output}")


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Also save the model here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Train on the bundled geography graph, then show metrics and suggestions."""
    from tercet.api.demo import run_demo

    notice("Training on a sample of GeoNames (CC BY 4.0), with some facts hidden.")
    trained, suggestions = run_demo()
    if output is not None:
        trained.save(output)
    if as_json:
        print_json({**trained.training, "suggestions": suggestions.to_dict("records")})
        return
    _print_run(trained)
    print("\nThe best new answer to some questions that the hidden facts leave open")
    print_frame(suggestions, as_json=False)
    print("\nNow with your own facts:  tercet train facts.csv -o my-model")


def _print_run(model: "tercet.Model") -> None:
    run = model.training
    kept = f", kept epoch {run['best_epoch']}" if run["best_epoch"] != run["epochs"] else ""
    print(
        f"Trained {model.name} on {run['facts']:,} facts ({len(model.entities):,} entities, "
        f"{len(model.relations):,} relations) in {run['seconds']:.1f} s: "
        f"{run['epochs']} epochs{kept}"
    )
    if evidence := run.get("evidence"):
        print(f"Mined {evidence['rules']:,} rules of up to {evidence['path_length']} steps")
    if run["dropped"]:
        print(f"Rows dropped: {counts(run['dropped'])}")
    if run["valid"]:
        print()
        print_metrics(run["valid"], "Validation")


def models(as_json: Json = False) -> None:
    """List the models that train can use."""
    print_frame(tercet.models(), as_json)
