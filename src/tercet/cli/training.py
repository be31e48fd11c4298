"""Commands that train models."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import tercet
from tercet.cli.options import (
    Data,
    DescriptionFile,
    Device,
    Json,
    NameFiles,
    NewFolder,
    TypeFile,
    Values,
    option_group,
    reads_files,
)
from tercet.cli.output import counts, notice, print_frame, print_json, print_metrics

_TRIALS_SHOWN = 10
# What shells give for a command that Ctrl-C has ended.
_INTERRUPTED = 130

_takes_choices = option_group(
    "choices",
    None,
    effort=(str, "quick, standard (the default) or high: time against accuracy."),
    model=(str, "A name from tercet models."),
    encoder=(str, "rgcn or rgat: a graph network in front of the model's entities."),
    dim=(int, "Real numbers in an entity's vector."),
    epochs=(int, "Run exactly this many, with no stopping."),
    negatives=(int, "Rivals for each query."),
    seed=(int, "The same seed gives the same model. The default is 0."),
    holdout=(float, "The share of one file's facts kept for validation."),
    settings=(Path, "A TOML file of these options, or a model's folder to take them from."),
)
_takes_text = option_group(
    "language",
    "Text (see docs/text.md)",
    backbone=(str, "A BERT-like model's hub name or folder."),
    max_tokens=(int, "How much of each entity's text is read."),
    text=(Path, "More prose to learn word vectors from."),
    word_vectors=(Path, "Your own word vectors, in word2vec's or GloVe's text form."),
)
_takes_advanced = option_group(
    "advanced",
    "Advanced (see docs/training.md)",
    rules=(Path, "Your own rules, for plogicnet and expressgnn."),
    sampling=(str, "Negatives: shared, own or all."),
    corrupt=(str, "For own negatives: uniform, bernoulli, head, tail, relation or any."),
    skip_known=(bool, "Never use a training fact as negative."),
    loss=(str, "softmax, margin, logistic or adversarial."),
    margin=(float, "The margin, or the logistic offset."),
    scale=(float, "Multiplies scores in the loss."),
    temperature=(float, "Sharpens the adversarial weights."),
    penalty=(str, "none, n3, dura or l2."),
    penalty_weight=(float, "The penalty's weight."),
    reciprocal=(bool, "Learn each relation's inverse apart."),
    relation_loss=(float, "Weight of predicting relations."),
    optimiser=(str, "adagrad, row-adagrad, adam or sgd."),
    learning_rate=(float, "The entities' learning rate."),
    relation_rate=(float, "The relations' rate, as a multiple."),
    decay=(bool, "Lower the rate linearly to zero."),
    batch_size=(int, "Facts in a step."),
    run_length=(int, "Batch facts in runs of one relation."),
    patience=(int, "Checks without a gain before stopping."),
)


@_takes_advanced
@_takes_text
@reads_files
@_takes_choices
def train(
    data: Data,
    output: NewFolder,
    names: NameFiles = None,
    descriptions: DescriptionFile = None,
    types: TypeFile = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in DIR.")] = False,
    device: Device = "auto",
    as_json: Json = False,
    *,
    choices: Values,
    reading: Values,
    language: Values,
    advanced: Values,
) -> None:
    """Train a model on your facts. Options left out follow from the model and the graph."""
    from tercet.training.team import is_launched

    files = {"names": names or None, "descriptions": descriptions, "types": types}
    options: Values = choices | reading | language | advanced | files
    options["distributed"] = is_launched()
    try:
        trained = tercet.train(
            data, output=output, resume=resume, device=device, progress=True, **options
        )
    except tercet.Interrupted as stop:
        trained, output = stop.model, stop.folder
    if as_json:
        print_json({"model": trained.name, "settings": trained.settings, **trained.training})
    else:
        _print_run(trained)
    notice(f"Saved in {output}")
    if trained.training.get("interrupted"):
        notice("That model is unfinished. The same command with --resume continues the run.")
        raise Exit(_INTERRUPTED)


@_takes_advanced
@_takes_text
@reads_files
@_takes_choices
def tune(
    data: Data,
    output: NewFolder,
    minutes: Annotated[float, Option(help="The time budget.")] = 10,
    trials: Annotated[int | None, Option(help="Stop sooner, at this many trials in all.")] = None,
    names: NameFiles = None,
    descriptions: DescriptionFile = None,
    types: TypeFile = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    choices: Values,
    reading: Values,
    language: Values,
    advanced: Values,
) -> None:
    """Search for better settings, and keep the best model. Run it again to continue."""
    files = {"names": names or None, "descriptions": descriptions, "types": types}
    options: Values = choices | reading | language | advanced | files
    found = tercet.tune(
        data, output, minutes=minutes, trials=trials, device=device, progress=True, **options
    )
    if as_json:
        rows = found.trials.astype(object).where(found.trials.notna(), None).to_dict("records")
        print_json(
            {"options": found.options, "valid": found.model.training["valid"], "trials": rows}
        )
    else:
        print(f"The best of {len(found.trials):,} trials. Trial 0 has the defaults.")
        print_frame(found.trials.head(_TRIALS_SHOWN), as_json=False)
        print("\nThese facts chose the winner, so measure it on others with tercet evaluate.")
    notice(f"Saved the best model in {output}. To reuse its options: --settings {output}")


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
    if run.get("newcomers"):
        print(f"Entities known by their text alone: {run['newcomers']:,}")
    if run["dropped"]:
        print(f"Rows dropped: {counts(run['dropped'])}")
    if run["valid"]:
        print()
        print_metrics(run["valid"], "Validation")


def models(as_json: Json = False) -> None:
    """List the models that train can use."""
    print_frame(tercet.models(), as_json)
