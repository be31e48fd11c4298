"""`tercet lm` and `tercet extract`: language models that know a graph, and facts from text."""

from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Option, Typer

import tercet
from tercet.cli.options import (
    DescriptionFile,
    Device,
    Json,
    ModelFolder,
    NameFiles,
    NewFolder,
    Seed,
    TableFile,
    Top,
    Values,
    option_group,
    reads_files,
    reads_rows,
)
from tercet.cli.output import give_rows, notice, print_frame, print_json, print_table

app = Typer(
    no_args_is_help=True, help="Teach a pretrained encoder your text and graph, and use it."
)

_Folder = Annotated[
    str, Argument(metavar="DIR", help="A folder written by tercet lm, or an encoder's hub name.")
]
_Sentences = Annotated[
    list[Path],
    Argument(
        metavar="FILES",
        help="Rows of text, mention and types; or of text, head, tail and relation.",
    ),
]
_Graph = Annotated[
    Path | None, Option(metavar="DATA", help="A file of facts, a folder of splits, or a model.")
]
_Text = Annotated[Path | None, Option(metavar="FILE", help="Prose: a document on each line.")]
_Labelled = Annotated[
    Path | None,
    Option(
        "--sentences", metavar="FILE", help="Rows of text, head, tail and relation to learn from."
    ),
]
_Start = Annotated[
    str | None,
    Option(
        "--start",
        "--backbone",
        help="A folder written by tercet lm, or an encoder's hub name or folder.",
    ),
]
_EPOCHS = int, "Run exactly so many."
_FIGURES = ("rows", "accuracy", "micro_f1", "macro_f1")

_runs = option_group(
    "run",
    "Training",
    seed=(int, "The same seed gives the same model. The default is 0."),
    batch_size=(int, "Texts in a step: 16."),
    learning_rate=(float, "The backbone's learning rate."),
    resume=(bool, "Continue the run in DIR."),
    device=(str, "cpu, cuda or cuda:N. The default takes CUDA when present."),
)


@app.command()
@reads_files
@_runs
@option_group(
    "options",
    None,
    method=(
        str,
        "bert, bert-wwm, ernie-baidu (the default), ernie2, spanbert, glm, kepler, ernie-thu, "
        "knowbert or k-bert.",
    ),
    backbone=(str, "A BERT-like model's hub name or folder."),
    entities=(Path, "The model, or file of vectors, that ernie-thu and knowbert inject."),
    pairs=(list[Path], "Rows of first, second and label: a task for ernie2. Can be repeated."),
    steps=(int, "Run exactly so many."),
    max_tokens=(int, "Tokens in a passage: 64."),
)
def pretrain(
    output: NewFolder,
    text: _Text = None,
    graph: _Graph = None,
    names: NameFiles = None,
    descriptions: DescriptionFile = None,
    as_json: Json = False,
    *,
    options: Values,
    run: Values,
    reading: Values,
) -> None:
    """Continue an encoder's pretraining on your text and graph."""
    options = {name: value for name, value in options.items() if value != []} | run | reading
    model = tercet.pretrain_lm(
        text,
        graph,
        names=names or None,
        descriptions=descriptions,
        output=output,
        progress=True,
        **options,
    )
    _report(model, f"{model.training['sentences']:,} sentences", output, as_json)


@app.command()
@reads_rows
@_runs
@option_group(
    "options",
    None,
    valid=(Path, "Rows to measure on."),
    holdout=(float, "Without --valid, the share of the texts to measure on: 0.1."),
    epochs=_EPOCHS,
)
def finetune(
    files: _Sentences,
    output: NewFolder,
    start: _Start = None,
    as_json: Json = False,
    *,
    options: Values,
    run: Values,
    reading: Values,
) -> None:
    """Learn entity typing or relation classification, whichever the files hold."""
    model = tercet.finetune_lm(
        files, start, output=output, progress=True, **options | run | reading
    )
    _report(model, f"{model.training['rows']:,} rows", output, as_json)


@app.command()
@reads_rows
@_runs
@option_group("options", None, epochs=_EPOCHS)
def reader(
    graph: Annotated[Path, Argument(metavar="GRAPH", help="A model, or a file of facts.")],
    output: NewFolder,
    text: _Text = None,
    descriptions: DescriptionFile = None,
    sentences: _Labelled = None,
    names: NameFiles = None,
    start: _Start = None,
    as_json: Json = False,
    *,
    options: Values,
    run: Values,
    reading: Values,
) -> None:
    """Learn to read a graph's relations from text, for tercet extract."""
    files: Values = {"descriptions": descriptions, "sentences": sentences, "names": names or None}
    model = tercet.learn_reader(
        graph, text, start=start, output=output, progress=True, **files | options | run | reading
    )
    _report(model, f"{model.training['rows']:,} sentences", output, as_json)


@app.command()
@reads_rows
def predict(
    folder: _Folder,
    files: _Sentences,
    output: TableFile = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Give each row its types or its relation."""
    give_rows(
        lambda: tercet.load_lm(folder, device=device).predict(files, progress=True, **reading),
        output,
        as_json,
    )


@app.command()
@reads_rows
def evaluate(
    folder: _Folder,
    files: _Sentences,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Compare a fine-tuned model's labels with those in the files."""
    figures = tercet.load_lm(folder, device=device).evaluate(files, progress=True, **reading)
    if as_json:
        print_json(figures)
    else:
        _print_figures(figures)


@app.command()
def fill(
    folder: _Folder,
    text: Annotated[
        str,
        Argument(metavar="TEXT", help="A sentence with one gap: ___ or MASK in square brackets."),
    ],
    top: Top = 10,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """The likeliest words for a gap."""
    print_frame(tercet.load_lm(folder, device=device).fill(text, top), as_json)


@app.command()
@reads_files
def probe(
    folder: _Folder,
    facts: Annotated[
        Path, Argument(metavar="FACTS", help="A file of facts, or a folder with a test file.")
    ],
    graph: _Graph = None,
    names: NameFiles = None,
    descriptions: DescriptionFile = None,
    templates: Annotated[
        Path | None, Option(metavar="FILE", help="Rows of a relation and its sentence.")
    ] = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Put facts as sentences with a gap, and measure how well the model fills them."""
    files: Values = {
        "graph": graph,
        "names": names or None,
        "descriptions": descriptions,
        "templates": templates,
    }
    found = tercet.load_lm(folder, device=device).probe(facts, progress=True, **files | reading)
    if as_json:
        print_json(found)
        return
    rows = {
        "all": found,
        "tail in the head's description": found.get("stated"),
        "the others": found.get("unstated"),
        "counting baseline": found["baseline"],
    }
    shown = "facts", "mrr", "hits_at_1", "hits_at_3", "hits_at_10"
    print_table(
        [{"": title} | {n: row.get(n) for n in shown} for title, row in rows.items() if row]
    )
    print(f"Candidates for a gap, on average: {found['candidates']:,.0f}")
    if found["overlap"]:
        print(f"Facts that the graph has, which may flatter these figures: {found['overlap']:,}")


@reads_rows
def extract(
    folder: ModelFolder,
    text: Annotated[
        Path | None, Argument(metavar="[TEXT]", help="Prose: a document on each line.")
    ] = None,
    descriptions: DescriptionFile = None,
    reader: Annotated[
        Path | None, Option(metavar="DIR", help="From tercet lm reader, or tercet lm finetune.")
    ] = None,
    sentences: _Labelled = None,
    start: _Start = None,
    least: Annotated[float, Option(help="Leave out facts with a lower score.")] = 0.5,
    output: TableFile = None,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Find new facts in text, each with its sentence. tercet update takes its -o file."""
    options: Values = {
        "descriptions": descriptions,
        "reader": reader,
        "sentences": sentences,
        "start": start,
        "least": least,
    }
    give_rows(
        lambda: tercet.extract(
            folder, text, seed=seed, device=device, progress=True, **options | reading
        ),
        output,
        as_json,
    )


def _report(model: "tercet.LanguageModel", data: str, output: Path, as_json: bool) -> None:
    run = model.training
    if as_json:
        print_json({"model": model.name, **run})
    else:
        print(f"Trained on {data} for {run['steps']:,} steps in {run['seconds']:.1f} s")
        if losses := run["losses"]:
            first, last = (fmean(part[: len(losses) // 10 + 1]) for part in (losses, losses[::-1]))
            print(f"The loss went from {first:.2f} to {last:.2f}")
        if "linked" in run:
            print(f"Sentences that name an entity: {run['linked']:.0%}")
        if run.get("valid"):
            print("\nValidation")
            _print_figures(run["valid"])
    notice(f"Saved in {output}")


def _print_figures(figures: Values) -> None:
    print_table([{name: figures[name] for name in _FIGURES}])
    if unknown := figures["unknown_labels"]:
        notice(
            f"Labels that the model has never seen, counted as misses: {', '.join(unknown[:10])}"
        )
