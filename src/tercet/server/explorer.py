"""The explorer's files. They are read once, so no request names a path on disk."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import PurePath

from fastapi import Response

from tercet.server.replies import HEADERS

_KINDS = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def explorer_files() -> Iterator[tuple[str, Response]]:
    """Each one's address and response."""
    headers = HEADERS | {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"}
    for file in files("tercet.server").joinpath("static").iterdir():
        if kind := _KINDS.get(PurePath(file.name).suffix):
            address = "/" if file.name == "index.html" else f"/static/{file.name}"
            yield address, Response(file.read_bytes(), headers=headers, media_type=kind)
