"""Commands that show a model in a browser."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import tercet
from tercet.cli.dialog import chat_options
from tercet.cli.options import Device, Json, ModelFolder, Values, reads_files
from tercet.cli.output import notice, print_json


@chat_options
def serve(
    folder: ModelFolder,
    host: Annotated[str, Option(help="Any but a loopback address needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(help="0 takes a free one.")] = 8000,
    token: Annotated[
        str | None, Option(envvar="TERCET_TOKEN", help="A secret that every request must carry.")
    ] = None,
    decisions: Annotated[
        Path | None, Option(metavar="FILE", help="Keep review decisions here, and not in DIR.")
    ] = None,
    device: Device = "auto",
    as_json: Json = False,
    *,
    options: Values,
) -> None:
    """Explore a model in the browser, and answer over HTTP."""

    def announce(address: str) -> None:
        notice(f"Ready at {address} Ctrl-C stops it.")
        if as_json:
            print_json({"url": address})
            sys.stdout.flush()

    notice("Loading the model and warming up.")
    place: Values = {"host": host, "port": port, "token": token, "decisions": decisions}
    place["chat"] = options
    tercet.serve(folder, device=device, on_ready=announce, **place)


@reads_files
def report(
    folder: ModelFolder,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The page to write.")
    ] = Path("report.html"),
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Measure on these facts, not the validation ones.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Write over an existing file.")] = False,
    device: Device = "auto",
    as_json: Json = False,
    *,
    reading: Values,
) -> None:
    """Write one HTML page on a model: its data, learning, metrics, reliability and rules."""
    tercet.report(folder, output, test=test, replace=replace, device=device, **reading)
    notice(f"Wrote {output}")
    if as_json:
        print_json({"report": str(output)})
