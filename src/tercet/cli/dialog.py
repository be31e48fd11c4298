"""`tercet chat` and `tercet dialog`: talking with a graph, and tuning the model that talks."""

import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import tercet
from tercet.cli.network_options import reserved
from tercet.cli.options import (
    Device,
    Json,
    ModelFolder,
    NewFolder,
    Predict,
    Seed,
    Values,
    option_group,
    reads_rows,
)
from tercet.cli.output import harmless, notice, print_json, print_table, report_written
from tercet.cli.questions import Questions

if TYPE_CHECKING:
    from tercet import Reply

app = Typer(no_args_is_help=True, help="Tune the ratings and the research loop of tercet chat.")

_Rated = Annotated[
    list[Path], Argument(metavar="FILES", help="Rows of a context, a response and its ratings.")
]
_Tuning = Annotated[Path, Argument(metavar="DIR", help="A folder written by tercet dialog train.")]
_UNCHECKED = "No safety rating is trained, so replies are not checked for safety."


chat_options = option_group(
    "options",
    "Chat",
    backbone=(str, "The causal model: a hub name or folder, or the endpoint's name for it."),
    tuning=(Path, "A folder written by tercet dialog train."),
    endpoint=(str, "An OpenAI-compatible address. Messages and facts are sent there."),
    documents=(list[Path], "A text file to look things up in. Can be repeated."),
    candidates=(int, "How many drafts to sample: 4."),
    encoding=(str, "The documents' text encoding, if it is not UTF-8."),
)


@chat_options
def chat(
    folder: ModelFolder,
    research: Annotated[bool, Option("--research", help="Show the draft and queries.")] = False,
    predict: Predict = True,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: Annotated[
        bool, Option("--json", help="Print a list of all replies at the end.")
    ] = False,
    *,
    options: Values,
) -> None:
    """Talk with a model that checks its facts. Each line is a message; Ctrl-D or /quit ends."""
    talk = tercet.load(folder, device=device).chat(
        predict=predict, seed=seed, device=device, **options
    )
    if not talk.checks_safety:
        notice(_UNCHECKED)
    replies = []
    for message in _messages():
        try:
            reply = talk.say(message)
        except tercet.TercetError as fault:
            if not sys.stdin.isatty():
                raise
            notice(f"Error: {fault}")
            continue
        replies.append(reply.to_dict())
        if not as_json:
            _print_reply(reply, research)
    if as_json:
        print_json(replies)


@app.command()
@reads_rows
@option_group(
    "options",
    None,
    start=(Path, "A tuning whose other skills are kept."),
    backbone=(str, "The causal model: a hub name or a folder."),
    holdout=(float, "The share of dialogues to measure on: 0.1."),
    epochs=(int, "Run exactly so many."),
)
def train(
    files: _Rated,
    output: NewFolder,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: Json = False,
    *,
    options: Values,
    reading: Values,
) -> None:
    """Fine-tune each rating that the files have, and the research loop on their turns."""
    with reserved(output):
        tuned = tercet.train_dialog(
            files, seed=seed, device=device, progress=True, **options, **reading
        )
        tuned.save(output)
    if as_json:
        print_json(tuned.training)
    else:
        _print_figures([row for record in tuned.training.values() for row in record["valid"]])
    notice(f"Saved in {output}")


@app.command()
@reads_rows
def evaluate(
    folder: _Tuning,
    files: _Rated,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Compare the tuned ratings with those in the files."""
    rows = tercet.load_dialog(folder, device=device).evaluate(files, progress=True, **reading)
    if as_json:
        print_json(rows)
    else:
        _print_figures(rows)


@app.command()
@reads_rows
def examples(
    folder: ModelFolder,
    questions: Questions,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A new .jsonl file.")],
    count: Annotated[int, Option(help="How many questions to use.")] = 300,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Write correct and incorrect turns of the research loop, from questions with answers."""
    from tercet.storage.files import written_whole

    if output.suffix != ".jsonl":
        raise tercet.SettingError(f"The turns are JSON Lines. Name the file {output.stem}.jsonl.")
    with written_whole(output) as draft:
        model = tercet.load(folder, device="cpu")
        turns = model.research_examples(questions, count, seed=seed, **reading)
        turns.to_json(draft, orient="records", lines=True, force_ascii=False)
    report_written(len(turns), "turns", output, as_json)


def _messages() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    with suppress(EOFError):
        while True:
            if sys.stdin.isatty():
                print("> ", end="", file=sys.stderr, flush=True)
            if (message := input().strip()) in ("/quit", "/exit"):
                return
            if message:
                yield message


def _print_reply(reply: "Reply", research: bool) -> None:
    lines = [f"    | {line}" for line in reply.research[:-1]] if research else []
    lines.append(str(reply))
    lines += [f"    [{n}] {c['text']} ({c['source']})" for n, c in enumerate(reply.citations, 1)]
    if not reply.citations and reply.text == reply.draft:
        lines.append("    (The language model's own words. No source checks them.)")
    print("\n".join(map(harmless, lines)), flush=True)


def _print_figures(rows: list[dict[str, Any]]) -> None:
    columns = dict.fromkeys(
        name for row in rows for name, value in row.items() if value is not None
    )
    if rows:
        print_table([columns | {name: row.get(name) for name in columns} for row in rows])
