"""`tercet ask` and `tercet qa`: questions in words."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import tercet
from tercet.cli.network_options import reserved
from tercet.cli.options import (
    Device,
    Json,
    ModelFolder,
    Predict,
    Seed,
    Values,
    option_group,
    reads_rows,
)
from tercet.cli.output import harmless, notice, print_json, print_table

if TYPE_CHECKING:
    from tercet import Answer

app = Typer(no_args_is_help=True, help="Learn from questions with answers, and measure on them.")

Questions = Annotated[
    list[Path],
    Argument(
        metavar="QUESTIONS", help="Files with rows of a question and its answers, parted by |."
    ),
]
_Meanings = Annotated[
    str | None,
    Option(metavar="NAME", help="The encoder that compares words with relations, or none."),
]


def ask(
    folder: ModelFolder,
    question: Annotated[str, Argument(metavar="QUESTION", help="[Brackets] may mark its entity.")],
    choice: Annotated[
        list[str] | None, Option(metavar="TEXT", help="For a multiple-choice model. Repeat it.")
    ] = None,
    top: Annotated[int | None, Option(help="How many answers, or paths for each choice.")] = None,
    predict: Predict = True,
    meanings: _Meanings = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Answer a question from the graph, and show the facts that lead to each answer."""
    sizes = {} if top is None else {"top": top}
    if choice or _holds_choices(folder):
        _refuse_for_choices(predict, meanings)
        answer = tercet.load_choices(folder, device=device).ask(question, choice or [], **sizes)
    else:
        answer = _load(folder, device, meanings).ask(question, predict=predict, **sizes)
    if as_json:
        print_json(answer.to_dict())
    else:
        _print_answer(answer)


@app.command()
@reads_rows
@option_group(
    "choosing",
    "Multiple choice",
    method=(str, "relation-network, kagnet, graph-reasoning, pg, mhgrn or text."),
    valid=(Path, "Questions to stop on. Without it, a tenth is held out."),
    text=(Path, "Prose that serves as evidence, for graph-reasoning."),
    backbone=(str, "The text encoder: a hub name or a folder."),
    generator=(str, "The causal model for pg."),
    epochs=(int, "Run exactly so many."),
)
def train(
    source: Annotated[
        Path, Argument(metavar="DIR", help="A model's folder or, for multiple choice, any graph.")
    ],
    questions: Questions,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Save here. Without it, DIR itself learns."),
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: Json = False,
    *,
    choosing: Values,
    reading: Values,
) -> None:
    """Learn how questions are worded or, if they have choices, learn to pick among those."""
    from tercet.api.questions.choosing import has_choices

    if has_choices(questions, **reading):
        if output is None or output.resolve() == source.resolve():
            raise tercet.SettingError("A multiple-choice model needs a folder of its own: -o DIR.")
        with reserved(output):
            options: Values = (
                choosing | reading | {"seed": seed, "device": device, "progress": True}
            )
            (chooser := tercet.train_choices(source, questions, **options)).save(output)
        record = chooser.training
    elif choosing:
        raise tercet.SettingError(f"--{min(choosing)} is only for questions that have choices.")
    else:
        with reserved(output := output or source):
            model = tercet.load(source, device=device)
            model = model.learn_questions(questions, seed=seed, progress=True, **reading)
            model.save(output)
        record = model.question_training
    if as_json:
        print_json(record)
    else:
        shown = "questions", "used", "epochs", "valid_accuracy", "seconds"
        print_table([{name: record[name] for name in shown if name in record}])
    notice(f"Saved in {output}")


@app.command()
@reads_rows
def evaluate(
    folder: ModelFolder,
    questions: Questions,
    predict: Predict = True,
    meanings: _Meanings = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Measure the answers to questions that the model has not learned from."""
    if _holds_choices(folder):
        _refuse_for_choices(predict, meanings)
        chooser = tercet.load_choices(folder, device=device)
        figures = chooser.evaluate(questions, progress=True, **reading)
    else:
        model = _load(folder, device, meanings)
        figures = model.evaluate_questions(questions, predict=predict, **reading)
    if as_json:
        print_json(figures)
    else:
        print_table([figures])


@app.command()
def aliases(
    folder: ModelFolder,
    file: Annotated[
        Path, Argument(metavar="FILE", help="Rows of a label and another name for it.")
    ],
    encoding: Annotated[str, Option(help="The text encoding, if it is not UTF-8.")] = "utf-8",
) -> None:
    """Teach a model further names that questions may use for its entities."""
    with reserved(folder):
        tercet.load(folder, device="cpu").with_aliases(file, encoding=encoding).save(folder)
    notice(f"Saved in {folder}")


def _holds_choices(folder: Path) -> bool:
    from tercet.api.kinds import kind_in

    return kind_in(folder) == "choices"


def _refuse_for_choices(predict: bool, meanings: str | None) -> None:
    if not predict or meanings is not None:
        raise tercet.SettingError("--no-predict and --meanings have no effect with choices.")


def _load(folder: Path, device: str, meanings: str | None) -> "tercet.Model":
    model = tercet.load(folder, device=device)
    if meanings is None:
        return model
    return model.with_meanings(None if meanings.lower() == "none" else meanings)


def _print_answer(answer: "Answer") -> None:
    lines = [answer.text, *[""] * bool(answer.evidence)]
    for row in answer.evidence:
        is_sure = "paths" not in row and not row["predicted"]
        lines.append(row["answer"] + ("" if is_sure else f"  {row['probability']:.2f}"))
        lines += [f"    {sentence}" for sentence in row.get("sentences", ())]
        for path in row.get("paths", ()):
            mark = "Generated, not from the graph: " * (path["kind"] == "generated")
            lines.append(f"    {path['weight']:.2f}  {mark}{path['text']}")
    print("\n".join(map(harmless, lines)))
    for topic in answer.topics:
        if len(labels := topic["entities"]) > 1:
            notice(
                f"{topic['name']!r} may mean {', '.join(labels)}. Put one in [brackets] to choose."
            )
