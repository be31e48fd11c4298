"""The `tercet` command."""

import gc
import io
import sys
from typing import Annotated

from typer import Exit, Option, Typer

import tercet
from tercet.cli import (
    aligning,
    data,
    dialog,
    graphs,
    keeping,
    language,
    nodes,
    questions,
    reasoning,
    showing,
    training,
    using,
)
from tercet.cli.output import notice

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (
    training.demo,
    data.inspect,
    data.split,
    training.train,
    training.tune,
    keeping.update,
    using.evaluate,
    using.predict,
    using.score,
    reasoning.explain,
    reasoning.discover,
    reasoning.audit,
    reasoning.classify,
    reasoning.rules,
    showing.serve,
    showing.report,
    questions.ask,
    dialog.chat,
    language.extract,
    using.similar,
    using.search,
    keeping.export,
    training.models,
    aligning.align,
):
    app.command()(command)
app.add_typer(questions.app, name="qa")
app.add_typer(dialog.app, name="dialog")
app.add_typer(language.app, name="lm")
app.add_typer(nodes.app, name="nodes")
app.add_typer(graphs.app, name="graphs")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tercet {tercet.__version__}")
        raise Exit


@app.callback()
def _about(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the facts missing from a knowledge graph."""


def main() -> None:
    # Importing PyTorch makes a million objects that live until exit. Searching them for cycles,
    # again and again and once more at shutdown, would take a quarter of a short command's time.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="tercet")
    except tercet.TercetError as fault:
        notice(f"Error: {fault}")
        sys.exit(2)
    except MemoryError:
        notice("Error: There is not enough free memory for this data.")
        sys.exit(2)
    finally:
        gc.freeze()
