"""Who may ask, and how much they may send."""

import secrets
from collections.abc import Container

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from tercet.server.replies import refusal

MOST_BODY_BYTES = 1 << 20

_LOCAL_NAMES = ("localhost", "127.0.0.1", "[::1]")


class Guard:
    """Without a token, the Host must be this machine: a page whose own name has been pointed here
    could else read the answers. The `public` paths hold no data, and need no token."""

    def __init__(self, app: ASGIApp, token: str | None, host: str, public: Container[str]) -> None:
        self._app, self._public, self._names = app, public, {*_LOCAL_NAMES, host}
        self._credential = token and f"bearer {token}".encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = scope["type"] == "http" and self._fault(Headers(scope=scope), scope["path"])
        await (refusal(*fault) if fault else self._app)(scope, receive, send)

    def _fault(self, headers: Headers, path: str) -> tuple[int, str] | None:
        host, is_public = headers.get("host", "").lower(), path in self._public
        name, _, port = host.rpartition(":")
        if not self._credential and (name if port.isdigit() else host) not in self._names:
            return 403, "This server answers as localhost only. For another name, give it a token."
        is_foreign = "origin" in headers and headers["origin"].partition("://")[2] != host
        # A browser sends no Origin for an image or a link.
        is_linked = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_public
        if is_foreign or is_linked:
            return 403, "Pages of other sites may not use this server."
        if self._credential and not is_public:
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if not secrets.compare_digest(f"{scheme.lower()} {token}".encode(), self._credential):
                return 401, "Give the server's token, in the header Authorization: Bearer TOKEN."
        if "transfer-encoding" in headers:
            return 411, "Send the body with a Content-Length."
        if int(headers.get("content-length", 0)) > MOST_BODY_BYTES:
            return 413, f"A body may have {MOST_BODY_BYTES:,} bytes. Send it in parts."
        return None
